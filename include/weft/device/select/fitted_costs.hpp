// The constants of the cost model. script/fit writes their values, from sweeps on an H100. It fits them to rank
// instances, so they are not quite the hardware's own. Other GPUs, AMD's too, use them for want of their own.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// Times are in microseconds, and rates are for each microsecond.
// clang-format off
struct Costs {
  // Of one multiprocessor: multiply-adds of 16 bits, codes that it converts, and bytes.
  double wgmma_rate = 3.482e+06;
  double mma_rate = 6.44e+05;
  double wgmma_conversion_rate = 5.335e+04;
  double mma_conversion_rate = 8.112e+04;
  double shared_rate = 4.36e+05;
  double request_rate = 1.268e+05;  // that it asks the L2 for
  double thread_load_rate = 4.977e+04;
  double store_rate = 7.933e+04;
  double exchange_rate = 2.731e+04;  // of partial accumulators

  // Bytes, for the whole GPU.
  double memory_rate = 5.592e+06;
  double workspace_rate = 1.12e+06;
  double misaligned_rate = 4.058e+07;  // at which the L2 delivers what misaligned rows add
  double cached_bytes = 1.42e+07;  // of A and C, that the L2 keeps from call to call

  // Latencies.
  double launch = 1.072;  // of a block on every multiprocessor
  double competing = 0.16;  // with the next kernel's blocks, on all multiprocessors
  double multicast = 0.2011;
  double queued_multicast = 0.3567;  // whose barrier is not hidden
  double large_cluster_start = 0.1073;  // of over 4 blocks
  double load = 0.9637;
  double k_block = 0.09983;
  double next_tile = 1.053;
  double staging = 0.7866;  // of C
  double unused_accumulators = 0.4088;  // of a narrowed tile, for every 2^15
  double cluster_barrier = 0.5474;
  double second_kernel = 1.426;

  // What each of these adds, as a share.
  double folding = 0.5052;  // to one warpgroup's products
  double few_warps = 3.426;  // to one warp's conversion
  double unpacked = 0.5429;  // to the loads of a direct B that is not packed
  double direct = 0.2207;  // to wgmma and to conversion
  double unaligned = 1.149;  // to a K block, for each step down from vectors to pairs to elements
  double cold = 0.4792;  // to the requests for what is not in the L2
  double lockstep = 0.02116;  // to a K block, for each doubling of the blocks that multicast
  double large_cluster = 0.05106;  // to a K block, if a cluster has over 4 blocks
  double overhang = 0.1316;  // to the main loop, if the tiles cover twice as much as C
  double crowding = 0.2721;  // to the blocks of a multiprocessor that has room for more
  double transposing = 0.6201;  // to a store that several warps make together
  double reread = 1.228;  // to B's bytes from memory, for each doubling of its readers
  double scattered = 0.2209;  // to those, unless neighbours or a direct feed read long runs together

  // Of the requests for a B that neighbouring blocks share, the part that the L2 does not merge.
  double unmerged = 0.6799;

  // What rows that are aligned to only 64 bytes add.
  double misaligned_request = 0.1286;
  double misaligned_store = 0.446;
};
// clang-format on

}  // namespace weft::detail
