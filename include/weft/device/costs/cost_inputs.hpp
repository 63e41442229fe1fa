// All that the cost model knows of a launch. The profiler saves these beside the times that it measures, and
// script/fit reads them back in this order, so they are all of one type.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// clang-format off
#define WEFT_COST_INPUTS(input)                                                                                    \
  input(m) input(n) input(k)          /* of one product, but M of all groups together */                           \
  input(batches) input(distinct_bs)                                                                                \
  input(a_bytes) input(b_bytes) input(c_bytes) /* of an element */                                                 \
  input(a_alignment) input(b_alignment) input(c_alignment) /* in bytes, up to 128, of the rows of a tile */        \
  input(tile_m) input(tile_n) input(tile_k) input(swapped) input(widest)                                           \
  input(warps) input(depth) /* K blocks that B's stages or ring hold */                                            \
  input(wgmma) input(fma) input(tma) input(unaligned) input(direct_b) input(packed_b) input(quantised)             \
  input(fp4) input(promoted) input(block_scaled) input(follows_others)                                             \
  input(staged_c) input(transposed_c) input(awaited_bytes)                                                         \
  input(tiles_m) input(tiles_n) input(cluster_m) input(cluster_n) input(cluster_k) input(split_k)                  \
  input(iterations) input(k_blocks) input(partials_read) input(partials_written) /* of the busiest block */        \
  input(blocks) input(sharing) input(room) /* that run together, on the busiest multiprocessor, and that fit it */ \
  input(multiprocessors) input(realigned_bytes)
// clang-format on

struct CostInputs {
#define WEFT_DECLARE_INPUT(name) double name = 0;  // NOLINT(bugprone-macro-parentheses)
  WEFT_COST_INPUTS(WEFT_DECLARE_INPUT)
#undef WEFT_DECLARE_INPUT
};

}  // namespace weft::detail
