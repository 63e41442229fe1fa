// Quantises activations to fp8, with a scale for each 128 elements of a row. weft::block_scaled makes an A of them.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/device/call/overlap.hpp>
#include <weft/gemm.hpp>
#include <weft/kernel/launch.hpp>
#include <weft/thread/block_scale.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft {
namespace detail {

// Neighbouring lanes share a block.
template <class From, class To>
struct QuantiseBlocksKernel {
  static constexpr int threads = 256;
  static constexpr int width = 8;
  static constexpr int lanes = scale_block_k / width;
  static constexpr KernelTraits traits{.threads = threads, .starts_early = true};
  struct Shared {};

  StridedOperand<const From, true> x;
  StridedOperand<To, true> codes;
  ScalesOperand<1> scales;
  Divisor blocks;  // in a row
  ScaleRounding rounding;

  WEFT_DEVICE void operator()(Shared&) const {
    wait_for_previous_kernel();
    release_next_kernel();
    const int lane = thread_index() % lanes;
    const auto [row, block] = divide(std::int64_t{block_index()} * (threads / lanes) + thread_index() / lanes, blocks);
    const std::int64_t vector = block * lanes + lane;
    Array<float, width> values =
        values_of<float>(x.takes_vectors(16) ? load(window<16>(x, row, vector)) : load(window<0>(x, row, vector)));
    float largest = 0;
    WEFT_UNROLL
    for (int i = 0; i < width; ++i) largest = Max{}(largest, values[i] < 0 ? -values[i] : values[i]);
    WEFT_UNROLL
    for (int bit = 1; bit < lanes; bit *= 2) largest = Max{}(largest, shuffle_xor(largest, bit));

    const float scale = block_scale<To>(largest, rounding);
    const float reciprocal = 1 / scale;
    WEFT_UNROLL
    for (int i = 0; i < width; ++i) values[i] *= reciprocal;
    if (codes.takes_vectors(width)) {
      store(window<width>(codes, row, vector), fragment_of<To>(values));
    } else {
      store(window<0>(codes, row, vector), fragment_of<To>(values));
    }
    store_global<4>(const_cast<float*>(scales.data), row * scales.row_stride + block * scales.block_stride,
                    lane == 0 && row < scales.rows, {bit_cast<std::uint32_t>(scale)});
  }

 private:
  template <int Alignment, class Operand>
  WEFT_DEVICE static auto window(const Operand& operand, std::int64_t row, std::int64_t vector) {
    return vector_window<width>(operand.template in_memory_order<Alignment>(), row, vector);
  }
};

inline Status check_quantise_blocks(const AnyView& x, const AnyView& codes, const AnyView& scales) {
  Status status = first_failure(
      {check_view("x", x), check_view("the matrix of codes", codes), check_view("the matrix of scales", scales)});
  if (!status.ok()) return status;
  const std::int64_t blocks = ceil_div(x.cols, scale_block_k);
  if (codes.rows != x.rows || codes.cols != x.cols || scales.rows != x.rows || scales.cols != blocks) {
    return invalid_argument("x is ", x.rows, " x ", x.cols, ", so its codes must be the same and its scales ", x.rows,
                            " x ", blocks, ", but they are ", codes.rows, " x ", codes.cols, " and ", scales.rows,
                            " x ", scales.cols);
  }
  const auto meet = [](const AnyView& one, const AnyView& other) {
    return overlap(normalised(one.memory), normalised(other.memory));
  };
  return meet(x, codes) || meet(x, scales) || meet(codes, scales)
             ? invalid_argument("x, its codes and its scales must not overlap each other")
             : Status{};
}

}  // namespace detail

// Enqueues the quantisation of x, which is m x k, to codes of the same extents and m x ceil(k / 128) scales.
template <class From, class To, Layout Order>
static Status quantise_blocks(const Matrix<From, Layout::row_major>& x, const Matrix<To, Layout::row_major>& codes,
                              const Matrix<float, Order>& scales, Stream stream = nullptr,
                              ScaleRounding rounding = ScaleRounding::none) {
  using Value = std::remove_const_t<From>;
  static_assert(detail::is_half<Value> || std::is_same_v<Value, float>, "x is bf16, f16 or float");
  static_assert(detail::is_fp8<To>, "the codes are fp8, and not const");
  Status status = detail::check_quantise_blocks(detail::erase(x), detail::erase(codes), detail::erase(scales));
  if (!status.ok() || x.rows == 0 || x.cols == 0) return status;
  using Kernel = detail::QuantiseBlocksKernel<Value, To>;
  return launch<Kernel>(
      {.blocks = detail::ceil_div(scales.rows * scales.cols, Kernel::threads / Kernel::lanes), .stream = stream},
      detail::operand_of<detail::Role::a>(x), detail::operand_of<detail::Role::c>(codes),
      detail::scales_operand<detail::Role::a, 1>(scales), detail::Divisor(scales.cols), rounding);
}

}  // namespace weft
