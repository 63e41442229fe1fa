// The constants of the cost model. script/fit writes their values, from sweeps on an H100. It fits them to rank
// instances, so they are not quite the hardware's own. Other GPUs, AMD's too, use them for want of their own.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// Times are in microseconds, and rates are for each microsecond.
// clang-format off
struct Costs {
  // Of one multiprocessor: multiply-adds of 16 bits, codes that it converts, and bytes.
  double wgmma_rate = 4.641e+06;
  double mma_rate = 1.408e+06;
  double wgmma_conversion_rate = 5.881e+04;
  double mma_conversion_rate = 7.631e+04;
  double shared_rate = 7.774e+05;
  double thread_load_rate = 3.794e+04;
  double store_rate = 1.393e+05;
  double exchange_rate = 2.586e+04;  // of partial accumulators

  // Bytes, for two multiprocessors that share a port, and for the whole GPU.
  double pair_rate = 1.479e+05;
  double memory_rate = 4.471e+06;
  double workspace_rate = 1.294e+06;
  double write_rate = 1.351e+07;  // of C's last tiles
  double l2_rate = 9.815e+07;  // as far as the L2's work is not hidden
  double cached_bytes = 5.814e+06;  // of A and C, that the L2 keeps from call to call

  // Latencies.
  double launch = 1.269;
  double load = 0.9733;
  double k_block = 0.1167;
  double next_tile = 1.892;
  double staging = 1.027;  // of C
  double multicast = 0.4514;
  double scaled_multicast = 0.7113;  // where B is quantised or has block scales
  double company = 0.6443;  // of the next kernel's blocks, on all multiprocessors
  double cluster_barrier = 0.6078;
  double warps_barrier = 0.01371;
  double second_kernel = 1.436;

  // What each of these adds, as a share.
  double folding = 0.3987;  // to one warpgroup's products
  double few_warps = 2.954;  // to one warp's conversion
  double direct = 0.1923;  // to wgmma and to conversion
  double unaligned = 3.53;  // to a K block, for each step down from vectors to pairs to elements
  double shared_power = 0.8996;  // of shared memory's time, to a K block, since the power limit lowers the clock
  double lockstep = 0.01622;  // to a K block, for each doubling of the blocks that multicast
  double crowding = 0.4227;  // to the blocks of a multiprocessor that has room for more
  double transposing = 0.1065;  // to a store that several warps make together
  double misaligned = 3.644;  // to the requests for rows that are aligned to only 64 bytes
  double reread = 0.6259;  // to an operand's bytes from memory, for each doubling of its readers
  double scattered = 0.1875;  // to B's, unless neighbours or a direct feed read long runs together

  // The power with which the main loop's time and memory's are added: 1 for no overlap.
  double overlap = 3.945;
};
// clang-format on

}  // namespace weft::detail
