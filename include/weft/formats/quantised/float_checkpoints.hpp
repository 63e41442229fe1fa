// Layers in MXFP4, NVFP4 and block-scaled fp8, as tensors for pack. They lie in device memory, and each has k inputs
// and n outputs. docs/checkpoints.md says how they are stored.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/formats/quantised/tensors.hpp>

namespace weft {

// NVFP4's floats. The outputs are `count` equal parts, such as a gate and an up projection, and each part has one.
struct GlobalScales {
  const float* data;
  std::int64_t count;
  bool divide;
};

// For ModelOpt's weight_scale_2.
inline GlobalScales multiplied_by(const float* data, std::int64_t count = 1) { return {data, count, false}; }

// For the weight_global_scale of compressed-tensors.
inline GlobalScales divided_by(const float* data, std::int64_t count = 1) { return {data, count, true}; }

namespace detail {

// Checkpoints may hold scales of 8 bits as plain bytes.
template <class Scale, int GroupSize, class Given>
auto fp4_checkpoint(const std::uint8_t* codes, const Given* scales, std::int64_t k, std::int64_t n) {
  static_assert(std::is_same_v<Element<Given>, Scale> || std::is_same_v<Given, std::uint8_t>,
                "the scales of MXFP4 are e8m0 and those of NVFP4 are e4m3, or else their bits as std::uint8_t");
  const std::int64_t groups = ceil_div(max<std::int64_t>(k, 0), GroupSize);
  return QuantisedTensors<Scale, Quantisation{Codes::e2m1, GroupSize}>{
      .codes = fields_in_words<Layout::col_major>(codes, k, n, 4, Fields::Order::down_a_column_in_bytes),
      .scales = fields_of(col_major(scales, groups, n))};
}

}  // namespace detail

template <class Scale>
auto mxfp4(const std::uint8_t* blocks, const Scale* scales, std::int64_t k, std::int64_t n) {
  return detail::fp4_checkpoint<e8m0, 32>(blocks, scales, k, n);
}

template <class Scale>
auto nvfp4(const std::uint8_t* weight, const Scale* weight_scale, const GlobalScales& global, std::int64_t k,
           std::int64_t n) {
  auto tensors = detail::fp4_checkpoint<e4m3, 16>(weight, weight_scale, k, n);
  tensors.global_scales_divide = global.divide;
  if (global.count > 0 && n % global.count == 0) {
    tensors.global_scales = detail::repeated_fields(global.data, 1, n, detail::max<std::int64_t>(n / global.count, 1));
  } else {
    tensors.global_scales.view.refusal = detail::invalid_argument(
        "there are ", global.count, " global scales, but B's ", n, " columns must divide into that many equal parts");
  }
  return tensors;
}

// A scale is for 128 inputs of BlockN outputs.
template <int BlockN = 128, class Code, class Scale>
auto block_fp8(const Code* weight, const Scale* weight_scale_inv, std::int64_t k, std::int64_t n) {
  static_assert(std::is_same_v<detail::Element<Code>, e4m3>, "the weights of block-scaled fp8 are e4m3");
  static_assert(BlockN > 0, "a block has at least one output");
  constexpr int block_k = 128;
  const std::int64_t groups = detail::ceil_div(detail::max<std::int64_t>(k, 0), block_k);
  return detail::QuantisedTensors<detail::Element<Scale>, Quantisation{Codes::e4m3, block_k}>{
      .codes = detail::fields_of(col_major(weight, k, n)),
      .scales = detail::repeated_fields(weight_scale_inv, groups, n, BlockN)};
}

}  // namespace weft
