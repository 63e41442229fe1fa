// The constants of the cost model. script/fit writes their values, from sweeps on an H100. It fits them to rank
// instances, so they are not quite the hardware's own. NVIDIA's other GPUs use them for want of their own.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// Times are in microseconds, and rates are for each microsecond.
// clang-format off
struct Costs {
  // Of one multiprocessor: multiply-adds of 16 bits, codes that it converts, and bytes.
  double wgmma_rate = 3.503e+06;
  double mma_rate = 6.411e+05;
  double wgmma_conversion_rate = 5.211e+04;
  double mma_conversion_rate = 7.737e+04;
  double shared_rate = 4.276e+05;
  double request_rate = 1.267e+05;  // that it asks the L2 for
  double thread_load_rate = 4.926e+04;
  double store_rate = 8.049e+04;
  double exchange_rate = 2.709e+04;  // of partial accumulators

  // Bytes, for the whole GPU.
  double memory_rate = 5.579e+06;
  double workspace_rate = 1.112e+06;
  double misaligned_rate = 4.033e+07;  // at which the L2 delivers what misaligned rows add
  double cached_bytes = 1.42e+07;  // of A and C, that the L2 keeps from call to call

  // Latencies.
  double launch = 1.061;  // of a block on every multiprocessor
  double competing = 0.1701;  // with the next kernel's blocks, on all multiprocessors
  double multicast = 0.1972;
  double queued_multicast = 0.3552;  // whose barrier is not hidden
  double large_cluster_start = 0.1039;  // of over 4 blocks
  double load = 0.9637;
  double k_block = 0.0997;
  double next_tile = 0.945;
  double staging = 0.7931;  // of C
  double unused_accumulators = 0.4112;  // of a narrowed tile, for every 2^15
  double cluster_barrier = 0.5577;
  double second_kernel = 1.441;

  // What each of these adds, as a share.
  double folding = 0.5156;  // to one warpgroup's products
  double few_warps = 3.254;  // to one warp's conversion
  double one_block = 0.5186;  // to conversion for mma.sync, where no other block fills its pauses
  double unpacked = 0.5257;  // to the loads of a direct B that is not packed
  double fp4 = 0.53;  // to conversion
  double direct = 0.2216;  // to wgmma and to conversion
  double unaligned = 1.153;  // to a K block, for each step down from vectors to pairs to elements
  double cold = 0.4813;  // to the requests for what is not in the L2
  double lockstep = 0.02231;  // to a K block, for each doubling of the blocks that multicast
  double large_cluster = 0.05034;  // to a K block, if a cluster has over 4 blocks
  double overhang = 0.1358;  // to the main loop, if the tiles cover twice as much as C
  double crowding = 0.2756;  // to the blocks of a multiprocessor that has room for more
  double transposing = 0.6296;  // to a store that several warps make together
  double reread = 1.228;  // to B's bytes from memory, for each doubling of its readers
  double scattered = 0.2144;  // to those, unless neighbours or a direct feed read long runs together

  // Of the requests for a B that neighbouring blocks share, the part that the L2 does not merge.
  double unmerged = 0.6809;

  // What rows that are aligned to only 64 bytes add.
  double misaligned_request = 0.125;
  double misaligned_store = 0.4523;
};
// clang-format on

}  // namespace weft::detail
