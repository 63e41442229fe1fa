// A planted fault is a kernel with a switch. Under every seed it must pass with the switch off, and fail with it on.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <span>
#include <string>

#include "test/harness/kernel.hpp"

namespace weft::detail {

inline constexpr std::uint64_t seeds = 16;

template <class T>
emulator::Range range_of(const T* data, std::int64_t count) {
  return std::as_bytes(std::span(data, static_cast<std::size_t>(count)));
}

inline void expect_fault(const Status& status, const std::string& pattern) {
  EXPECT_EQ(status.code(), StatusCode::runtime_error) << "seed " << emulator::settings().seed;
  EXPECT_THAT(status.message(), testing::ContainsRegex(pattern)) << "seed " << emulator::settings().seed;
}

// The kernel's member `fault` is the switch, which is off at its zero value.
template <class Function>
void expect_caught(Function kernel, const std::string& pattern, int cluster = 1) {
  Function sound = kernel;
  sound.fault = {};
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    emulator::settings().seed = seed;
    expect_fault(run(kernel, cluster, cluster), pattern);
    EXPECT_TRUE(succeeds(run(sound, cluster, cluster))) << "seed " << seed;
  }
}

}  // namespace weft::detail
