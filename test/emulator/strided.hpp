// The bank conflicts of one warp whose lanes are a fixed number of bytes apart.
#pragma once

#include <cstdint>

#include "test/emulator/planted.hpp"

namespace weft::detail {

template <int Bytes>
__global__ void load_strided(int stride) {
  load_shared<Bytes>(shared_at<char>(stride * lane_index()));
}

inline std::int64_t conflicts(void (*kernel)(int), int stride) {
  emulator::counters() = {};
  EXPECT_TRUE(succeeds(launch(kernel, {.threads = warp_size, .shared_bytes = 256 * warp_size}, stride)));
  return emulator::counters().bank_conflicts;
}

}  // namespace weft::detail
