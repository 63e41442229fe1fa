// Random numbers that are the same with every standard library, so that a seed replays anywhere.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "support/runtime/scramble.hpp"

namespace weft::test {

using support::scramble;

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(scramble(seed)) {}

  std::uint64_t bits() { return scramble(state_ += support::splitmix_step); }

  // Both ends are included.
  template <class Integer = int>
  Integer between(std::int64_t low, std::int64_t high) {
    return static_cast<Integer>(low + static_cast<std::int64_t>(bits() % (static_cast<std::uint64_t>(high - low) + 1)));
  }

  bool one_in(int count) { return between(1, count) == 1; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[bits() % choices.size()];
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

 private:
  std::uint64_t state_;
};

}  // namespace weft::test
