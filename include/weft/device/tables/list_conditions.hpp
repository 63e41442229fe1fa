// The conditions under which a row of instance_tables.hpp applies.
#pragma once

#include <weft/grid/resolve.hpp>

namespace weft::detail {

// What a call's types say.
struct ListFacts {
  OperandFacts operands;
  bool any_alignment;  // the host cannot see the matrices
  bool bare;           // one product, with no tensors in its epilogue
  bool elementwise_product = false;
  bool grouped = false;
  Target target = Target::automatic;  // whose list it is
  Capabilities target_has{};          // nvcc cannot evaluate capabilities_of in the conditions.
};

struct ListConditions {
  ListFacts facts;

  static constexpr bool always = true;
  static constexpr int least_shared_bytes = capabilities_of(Target::sm120).shared_bytes;

  // The elements of A.
  bool half = facts.operands.element_bytes == 2;
  bool fp32 = facts.operands.element_bytes == 4;
  bool fp64 = facts.operands.element_bytes == 8;
  bool up_to_half = !fp32 && !fp64;
  bool fp8 = facts.operands.fp8;
  bool int8 = facts.operands.element_bytes == 1 && !fp8;

  // The format of B. A quantised one is packed too.
  bool packed = facts.operands.b_packed;
  bool quantised = facts.operands.code_bits > 0;
  bool int4 = facts.operands.code_bits == 4;
  bool few_scales = facts.operands.quantisation.group_size % 128 == 0;

  // What becomes of scales: there are none, or they are a 16-bit B's, or they go with fp8.
  bool scaled_fp8 = fp8 && (quantised || facts.operands.block_scaled);  // nvcc cannot evaluate scales_fp8() here.
  bool scaled_half = quantised && !scaled_fp8;
  bool unscaled = !scaled_half && !scaled_fp8;

  // Plain operands have no element-wise operation and no descriptor.
  bool a_plain = facts.operands.a_plain;
  bool plain = a_plain && (facts.operands.b_plain || packed);

  // Whether the warp-specialised loop can copy them, by TMA or by its producer's threads.
  bool a_copied = a_plain || facts.operands.a_by_producers;
  bool copied = a_copied && (facts.operands.b_plain || facts.operands.b_by_producers || packed);

  // The layouts. The matrix instructions transpose only 16-bit elements.
  bool a_k_major = facts.operands.a_k_major;
  bool b_k_major = facts.operands.b_k_major;
  bool k_major = a_k_major && b_k_major;
  bool readable = half || k_major;
  bool c_row_major = facts.operands.c_row_major;

  // The call.
  bool zipped = facts.operands.b_ranges > 1;
  int span = facts.operands.column_span;
  bool bare = facts.bare;
  bool may_narrow = facts.elementwise_product;
  bool lean_int4 = int4 && few_scales && bare && a_plain && !zipped;  // It needs the fewest registers.
  bool may_be_aligned = !facts.any_alignment;

  // The target. Hopper's kernels for a quantised B need a producer to copy A.
  bool has_tma = facts.target_has.tma;
  bool has_wgmma = facts.target_has.wgmma;
  bool by_wgmma = has_wgmma && (!scaled_half || a_copied);
  bool by_mma_sync = !for_amd && !by_wgmma;
  bool roomy = facts.target_has.shared_bytes > least_shared_bytes;  // 160 or 227 KB, and not 64 or 99

  // That of the list's kernels which use neither wgmma nor multicast. Lists share those where they can.
  Target plain_target = has_wgmma ? Target::sm90_plain : has_tma ? facts.target : fp8 ? fp8_target : oldest_target;
};

}  // namespace weft::detail
