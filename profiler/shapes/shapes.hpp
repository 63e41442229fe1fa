// Problem sizes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::profiler {

// Of one run. A sweep of so many takes hours.
inline constexpr std::size_t most_shapes = 10'000;
inline std::string too_many_shapes() { return "a run takes at most " + std::to_string(most_shapes) + " shapes"; }

struct Extents {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;

  [[nodiscard]] double multiply_adds() const {
    return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  }

  friend bool operator==(const Extents&, const Extents&) = default;
};

struct Suite {
  std::string name;
  std::vector<Extents> shapes;
};

inline std::string to_string(const Extents& shape) {
  return std::to_string(shape.m) + "x" + std::to_string(shape.n) + "x" + std::to_string(shape.k);
}

}  // namespace weft::profiler
