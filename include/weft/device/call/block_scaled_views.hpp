// From a block-scaled view to its operand, and the checks of its scales.
#pragma once

#include <cstdint>

#include <weft/device/call/problem.hpp>
#include <weft/device/call/views.hpp>
#include <weft/operand/block_scaled.hpp>

namespace weft::detail {

template <Role role, int Width, class T, Layout Order>
ScalesOperand<Width> scales_operand(const Matrix<T, Order>& scales) {
  const auto operand = operand_of<role>(scales);
  if constexpr (decltype(operand)::k_major) {
    return {operand.data, operand.outer, operand.inner, operand.stride, 1, true};
  } else {
    return {operand.data, operand.inner, operand.outer, 1, operand.stride, false};
  }
}

template <Role role, int Width, class View>
BatchedOperand<ScalesOperand<Width>> scales_operand(const Batch<View>& scales) {
  return {scales_operand<role, Width>(scales.first), scales.count, stride_of(scales)};
}

template <Role role, class View, class Scales, int Width>
auto operand_of(const BlockScaled<View, Scales, Width>& view) {
  auto matrix = operand_of<role>(view.matrix);
  const auto scales = scales_operand<role, Width>(view.scales);
  return BlockScaledOperand<decltype(matrix), decltype(transformed_as(matrix, scales)), Width>{
      matrix, transformed_as(matrix, scales), scales};
}

template <class View, class Scales, int Width>
AnyView erase(const BlockScaled<View, Scales, Width>& view) {
  return erase(view.matrix);
}

template <class View>
const std::int32_t* offsets_of(const View& a) {
  return a.offsets;
}

template <class View, class Scales, int Width>
const std::int32_t* offsets_of(const BlockScaled<View, Scales, Width>& a) {
  return a.matrix.offsets;
}

// Empty for an operand that has none.
template <class Operand>
StridedMemory scales_memory([[maybe_unused]] const Operand& operand) {
  if constexpr (IsBlockScaled<Operand>) {
    return normalised(operand.scales.memory());
  } else {
    return {};
  }
}

template <Role role, class Operand>
Status check_block_scales(const Operand& operand, const Problem& problem, const Options& options) {
  constexpr bool of_a = role == Role::a;
  const char* name = of_a ? "the matrix of A's scales" : "the matrix of B's scales";
  const auto& given = operand.first_scales;
  const AnyView view{.rows = of_a ? given.rows : given.blocks,
                     .cols = of_a ? given.blocks : given.rows,
                     .memory = operand.scales.memory(),
                     .batched = BatchedOrGrouped<Operand> && !IsGrouped<Operand>};
  const std::int64_t blocks = ceil_div(problem.given_k, scale_block_k);
  const std::int64_t rows =
      IsIndexed<Operand> ? operand.memory().outer : ceil_div(of_a ? problem.m : problem.n, Operand::block_width);
  if (given.rows != rows || given.blocks != blocks) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, ", but must be ", of_a ? rows : blocks, " x ",
                            of_a ? blocks : rows, " for blocks of ", scale_block_k, " along K and ",
                            Operand::block_width, " across");
  }
  const Status status = first_failure({check_view(name, view), check_batch_count(name, view, problem.products)});
  return status.ok() ? check_input(name, scales_memory(operand), problem, options) : status;
}

}  // namespace weft::detail
