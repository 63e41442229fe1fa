// The constants of the cost model. script/fit writes their values, from sweeps on an H100. It fits them to rank
// instances, so they are not quite the hardware's own. Other GPUs, AMD's too, use them for want of their own.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// Times are in microseconds, and rates are for each microsecond.
// clang-format off
struct Costs {
  // Of one multiprocessor: multiply-adds of 16 bits, codes that it converts, and bytes.
  double wgmma_rate = 3.461e+06;
  double mma_rate = 7.831e+05;
  double wgmma_conversion_rate = 4.919e+04;
  double mma_conversion_rate = 7.71e+04;
  double shared_rate = 3.079e+05;
  double request_rate = 1.124e+05;  // that it asks the L2 for
  double thread_load_rate = 5.666e+04;
  double store_rate = 9.238e+04;
  double exchange_rate = 2.718e+04;  // of partial accumulators

  // Bytes, for the whole GPU.
  double memory_rate = 5.612e+06;
  double workspace_rate = 1.107e+06;
  double l2_rate = 8.118e+08;  // as far as the L2's work is not hidden
  double cached_bytes = 2.956e+07;  // of A and C, that the L2 keeps from call to call

  // Latencies.
  double launch = 0.282;
  double queueing = 0.4999;  // of the next kernel's blocks, if these leave them no multiprocessors
  double competing = 0.5127;  // with the next kernel's blocks, on all multiprocessors
  double lone_blocks = 0.2372;  // which start later than clusters do
  double multicast = 0.5167;
  double queued_multicast = 0.1895;  // whose barrier is not hidden
  double load = 0.8007;
  double k_block = 0.1374;
  double next_tile = 0.97;
  double staging = 0.7512;  // of C
  double unused_accumulators = 0.9782;  // of a narrowed tile, for every 2^15
  double cluster_barrier = 0.486;
  double second_kernel = 1.11;

  // What each of these adds, as a share.
  double folding = 0.2444;  // to one warpgroup's products
  double few_warps = 2.815;  // to one warp's conversion
  double one_block = 0.746;  // to conversion for mma.sync, where no other block fills its pauses
  double unpacked = 2.652;  // to mma.sync, for a direct B that is not packed
  double direct = 0.2055;  // to wgmma and to conversion
  double unaligned = 2.357;  // to a K block, for each step down from vectors to pairs to elements
  double cold = 0.3792;  // to the requests for B, which is not in the L2
  double busy_chip = 0.6146;  // to a load's latency
  double lockstep = 0.01153;  // to a K block, for each doubling of the blocks that multicast
  double direct_lockstep = 0.009084;  // to that, where a direct B comes straight from memory
  double large_cluster = 0.08104;  // to a K block, if a cluster has over 4 blocks
  double crowding = 0.3045;  // to the blocks of a multiprocessor that has room for more
  double transposing = 0.6179;  // to a store that several warps make together
  double reread = 0.9633;  // to B's bytes from memory, for each doubling of its readers
  double scattered = 0.2336;  // to those, unless neighbours or a direct feed read long runs together

  // What rows that are aligned to only 64 bytes add.
  double misaligned_request = 0.1645;
  double misaligned_l2 = 20.75;
  double misaligned_store = 0.5766;

  // The power with which the main loop's time and memory's are added: 1 for no overlap.
  double overlap = 3.832;
};
// clang-format on

}  // namespace weft::detail
