// From Operands to the arguments of weft::gemm.
#pragma once

#include <any>
#include <cstdint>
#include <type_traits>

#include <weft/convolution.hpp>
#include <weft/gemm.hpp>
#include <weft/quantised.hpp>

#include "support/operations/operation.hpp"

namespace weft::support {

template <class T, Storage storage>
using View = Matrix<T, storage == Storage::row ? Layout::row_major : Layout::col_major>;

template <class T, Storage storage, class Void>
View<T, storage> typed(const UntypedMatrix<Void>& matrix) {
  return {static_cast<T*>(matrix.data), matrix.rows, matrix.cols, matrix.leading_dimension};
}

inline Convolution typed(const ConvolutionShape& shape) {
  const auto& [images, channels, height, width] = shape;
  return {.images = images,
          .channels = channels,
          .input = {height.input, width.input},
          .filter = {height.filter, width.filter},
          .padding = {height.padding, width.padding},
          .stride = {height.stride, width.stride},
          .dilation = {height.dilation, width.dilation}};
}

template <class Input, Storage storage, Variant variant = Variant::plain>
auto a_of(const Operands& operands) {
  const auto a = typed<const Input, storage>(operands.a);
  if constexpr (variant == Variant::batched) {
    return batched(a, operands.count, operands.strides.a);
  } else if constexpr (variant == Variant::experts) {
    return grouped(a, operands.offsets);
  } else if constexpr (variant == Variant::conv) {
    return im2col<pixel_alignment_bytes / sizeof(Input)>(a.data, typed(operands.convolution));
  } else {
    return a;
  }
}

template <class Input, Codes codes, int GroupSize>
using ScaleOf = std::conditional_t<codes == Codes::e2m1, std::conditional_t<GroupSize == 32, e8m0, e4m3>,
                                   std::conditional_t<detail::is_half<Input>, Input, bf16>>;

// Here and below, there is one quantisation or none.
template <class Input, Quantisation... quantisation>
struct PackedType {
  using Type = PackedMatrix<Input>;
};
template <class Input, Quantisation quantisation>
struct PackedType<Input, quantisation> {
  using Type = QuantisedMatrix<ScaleOf<Input, quantisation.codes, quantisation.group_size>, quantisation>;
};

template <class Input, Quantisation quantisation>
auto typed(const QuantisedInput& b) {
  using Code = std::conditional_t<quantisation.codes == Codes::e4m3, e4m3,
                                  std::conditional_t<quantisation.codes == Codes::e2m1, std::uint8_t, std::int8_t>>;
  using Scale = ScaleOf<Input, quantisation.codes, quantisation.group_size>;
  const auto codes = typed<const Code, Storage::col>(b.codes);
  const auto scales = typed<const Scale, Storage::col>(b.scales);
  if constexpr (std::is_same_v<Scale, e4m3>) {
    return quantised<quantisation>(codes, scales, typed<const float, Storage::col>(b.global_scales));
  } else if constexpr (quantisation.zero_points) {
    return quantised<quantisation>(codes, scales, typed<const Code, Storage::col>(b.zero_points));
  } else {
    return quantised<quantisation>(codes, scales);
  }
}

template <class Input, Storage storage, Variant variant = Variant::plain, Quantisation... quantisation>
auto b_of(const Operands& operands) {
  if constexpr (variant == Variant::batched || variant == Variant::experts) {
    return batched(b_of<Input, storage, Variant::plain, quantisation...>(operands), operands.count, operands.strides.b);
  } else if constexpr (storage == Storage::packed) {
    return std::any_cast<typename PackedType<Input, quantisation...>::Type>(operands.packed_b);
  } else {
    return typed<const Input, storage>(operands.b);
  }
}

// The view with its block scales, if it has any.
template <bool HasScales, int Width, class Given>
auto with_scales(const Given& view, [[maybe_unused]] const InputMatrix& given) {
  if constexpr (!HasScales) {
    return view;
  } else if constexpr (const auto scales = typed<const float, Storage::col>(given); detail::is_batch<Given>) {
    return block_scaled<Width>(view, batched(scales, view.count));
  } else {
    return block_scaled<Width>(view, scales);
  }
}

template <class Output, Storage storage, Variant variant = Variant::plain>
auto c_of(const Operands& operands) {
  const auto c = typed<Output, storage>(operands.c);
  if constexpr (variant == Variant::batched) {
    return batched(c, operands.count, operands.strides.c);
  } else {
    return c;
  }
}

template <class Output, Variant variant>
auto epilogue_of(const Operands& operands) {
  if constexpr (variant == Variant::bias_gelu) {
    return chain(bias(static_cast<const Output*>(operands.bias), operands.c.cols), Gelu{});
  } else if constexpr (variant == Variant::swiglu) {
    return swiglu();
  } else if constexpr (variant == Variant::tensor_scales) {
    return tensor_scale(operands.a_scales, operands.b_scales);
  } else if constexpr (variant == Variant::vector_scales) {
    return chain(row_scales(operands.a_scales, operands.c.rows), column_scales(operands.b_scales, operands.c.cols));
  } else {
    return Identity{};
  }
}

}  // namespace weft::support
