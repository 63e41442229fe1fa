// The constants of the cost model. script/fit writes their values, from sweeps on an H100. It fits them to rank
// instances, so they are not quite the hardware's own. Other GPUs, AMD's too, use them for want of their own.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// Times are in microseconds, and rates are for each microsecond.
// clang-format off
struct Costs {
  // Of one multiprocessor: multiply-adds of 16 bits, codes that it converts, and bytes.
  double wgmma_rate = 3.513e+06;
  double mma_rate = 7.842e+05;
  double wgmma_conversion_rate = 4.206e+04;
  double mma_conversion_rate = 6.263e+04;
  double shared_rate = 3.48e+05;
  double request_rate = 1.083e+05;  // that it asks the L2 for
  double thread_load_rate = 1.131e+05;
  double store_rate = 1.389e+05;
  double exchange_rate = 2.704e+04;  // of partial accumulators

  // Bytes, for the whole GPU.
  double memory_rate = 5.592e+06;
  double workspace_rate = 1.031e+06;
  double l2_rate = 6.868e+08;  // as far as the L2's work is not hidden
  double cached_bytes = 2.99e+07;  // of A and C, that the L2 keeps from call to call

  // Latencies.
  double launch = 0.2308;
  double queueing = 0.456;  // of the next kernel's blocks, if these leave them no multiprocessors
  double competing = 0.4875;  // with the next kernel's blocks, on all multiprocessors
  double lone_blocks = 0.2645;  // which start later than clusters do
  double multicast = 0.5396;
  double queued_multicast = 0.2113;  // whose barrier is not hidden
  double load = 0.967;
  double k_block = 0.1444;
  double next_tile = 1.349;
  double staging = 0.7297;  // of C
  double unused_accumulators = 1.037;  // of a narrowed tile, for every 2^15
  double cluster_barrier = 0.5572;
  double second_kernel = 1.209;

  // What each of these adds, as a share.
  double folding = 0.3562;  // to one warpgroup's products
  double few_warps = 1.706;  // to one warp's conversion
  double direct = 0.1817;  // to wgmma and to conversion
  double unaligned = 1.985;  // to a K block, for each step down from vectors to pairs to elements
  double cold = 0.3373;  // to the requests for B, which is not in the L2
  double busy_chip = 0.2594;  // to a load's latency
  double lockstep = 0.03555;  // to a K block, for each doubling of the blocks that multicast
  double direct_lockstep = 0.1775;  // to that, where B is direct
  double large_cluster = 0.08473;  // to a K block, if a cluster has over 4 blocks
  double crowding = 0.2444;  // to the blocks of a multiprocessor that has room for more
  double transposing = 0.9095;  // to a store that several warps make together
  double reread = 0.8879;  // to B's bytes from memory, for each doubling of its readers
  double scattered = 0.3138;  // to those, unless neighbours or a direct feed read long runs together

  // What rows that are aligned to only 64 bytes add.
  double misaligned_request = 0.1955;
  double misaligned_l2 = 16.82;
  double misaligned_store = 0.8511;

  // The power with which the main loop's time and memory's are added: 1 for no overlap.
  double overlap = 3.478;
};
// clang-format on

}  // namespace weft::detail
