// The constants of the cost model. script/fit writes their values, from sweeps on an H100. It fits them to rank
// instances, so they are not quite the hardware's own. Other GPUs, AMD's too, use them for want of their own.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// Times are in microseconds, and rates are for each microsecond.
// clang-format off
struct Costs {
  // Of one multiprocessor: multiply-adds of 16 bits, codes that it converts, and bytes.
  double wgmma_rate = 5.27e+06;
  double mma_rate = 1.461e+06;
  double wgmma_conversion_rate = 5.941e+04;
  double mma_conversion_rate = 8.428e+04;
  double shared_rate = 4.859e+05;
  double thread_load_rate = 3.735e+04;
  double store_rate = 1.793e+05;
  double exchange_rate = 2.576e+04;  // of partial accumulators

  // Bytes, for two multiprocessors that share a port, and for the whole GPU.
  double pair_rate = 1.471e+05;
  double memory_rate = 4.473e+06;
  double workspace_rate = 1.167e+06;
  double write_rate = 1.44e+07;  // of C's last tiles
  double l2_rate = 1.608e+08;  // as far as the L2's work is not hidden
  double cached_bytes = 9.331e+06;  // of A and C, that the L2 keeps from call to call

  // Latencies.
  double launch = 1.091;
  double load = 0.8573;
  double k_block = 0.1536;
  double next_tile = 2.223;
  double staging = 1.07;  // of C
  double multicast = 0.1553;
  double scaled_multicast = 0.5408;  // where B is quantised or has block scales
  double company = 0.5886;  // of the next kernel's blocks, on all multiprocessors
  double cluster_barrier = 0.5812;
  double warps_barrier = 0.01321;
  double second_kernel = 1.172;

  // What each of these adds, as a share.
  double folding = 0.3834;  // to one warpgroup's products
  double few_warps = 2.403;  // to one warp's conversion
  double direct = 0.3989;  // to wgmma and to conversion
  double unaligned = 3.389;  // to a K block, for each step down from vectors to pairs to elements
  double shared_power = 0.7412;  // of shared memory's time, to a K block, since the power limit lowers the clock
  double lockstep = 0.02341;  // to a K block, for each doubling of the blocks that multicast
  double crowding = 0.3309;  // to the blocks of a multiprocessor that has room for more
  double transposing = 0.08581;  // to a store that several warps make together
  double misaligned = 5.482;  // to the requests for rows that are aligned to only 64 bytes
  double reread = 0.6715;  // to an operand's bytes from memory, for each doubling of its readers
  double scattered = 0.1919;  // to B's, unless neighbours or a direct feed read long runs together

  // The power with which the main loop's time and memory's are added: 1 for no overlap.
  double overlap = 3.979;
};
// clang-format on

}  // namespace weft::detail
