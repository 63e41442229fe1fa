// An epilogue's reductions: to one value for each row of C, for each column, or for all of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <weft/epilogue/fusion/ready_made.hpp>
#include <weft/fusions/reduction_kernel.hpp>
#include <weft/fusions/subtile_reducer.hpp>

namespace weft {
namespace detail {

template <class Extra, class Operation>
struct ReducedTensor : Extra {
  using Number = typename Extra::Number;
  static_assert(std::is_same_v<Number, std::int32_t> || std::is_same_v<typename Extra::Value, float> ||
                    is_half<typename Extra::Value>,
                "the result of a reduction is float, bf16, f16 or int32");
  static constexpr TensorTraits traits{
      .written = true,
      .reduces = true,
      .sums_rows = Extra::by_row && !std::is_same_v<Operation, Max> && !std::is_integral_v<Number>};

  template <class At>
  using Partials = SubtilePartials<Number, At, Extra::by_row, Extra::by_column>;

  Operation operation;
  Number identity;
  PartialsLayout<Extra::by_row, Extra::by_column> layout{};
  Number* partials = nullptr;

  // Takes the workspace from `address` on, and says how many bytes.
  std::size_t place(std::uintptr_t address, const ReducedExtents& extents) {
    layout = {extents};
    partials = reinterpret_cast<Number*>(address);  // NOLINT(performance-no-int-to-ptr): there may be no workspace yet
    return static_cast<std::size_t>(layout.most()) * sizeof(Number);
  }

  [[nodiscard]] CombinePartials<Extra, Number, Operation> combination(Shape subtile) const {
    constexpr std::int64_t most_blocks = 1 << 16;
    CombinePartials<Extra, Number, Operation> kernel{*this, layout, partials, operation, identity, subtile, 0};
    kernel.blocks = static_cast<int>(min(ceil_div(kernel.elements(), kernel.results) * this->batches, most_blocks));
    return kernel;
  }

  template <class At>
  WEFT_DEVICE Partials<At> start(const At&) const {
    return {decltype(Partials<At>::values)::filled(identity)};
  }

  template <class At>
  WEFT_DEVICE SubtileReducer<Partials<At>, At, Operation, Number> open(const At& at, Partials<At>& state) const {
    return {state, at, operation, identity};
  }

  template <class At>
  WEFT_DEVICE void close(const At& at, Partials<At>& state) const {
    using Subtile = typename At::Layout;
    static_assert(Subtile::rows >= least_subtile.m && Subtile::columns >= least_subtile.n);
    const std::int64_t across = divide(at.column(), Constant<Subtile::columns>{}).quotient;
    const std::int64_t band = layout.first_band(at.batch(), at.corner.member.first_row, Subtile::rows) +
                              divide(at.corner.row, Constant<Subtile::rows>{}).quotient;
    const std::int64_t first =
        Extra::by_row ? layout.of_row(at.batch(), at.row(), across)
                      : band * layout.per_band(Subtile::columns) + (Extra::by_column ? at.column() : across);
    state.total(at, operation, [&](int index, Number total, bool wanted) {
      store_global<4>(partials, first + index, wanted, {bit_cast<std::uint32_t>(total)});
    });
  }
};

template <class T>
using ReducedAs = std::conditional_t<std::is_integral_v<T>, T, float>;

template <class Number, class Operation>
constexpr Number identity_of() {
  static_assert(std::is_same_v<Operation, Add> || std::is_same_v<Operation, Max>,
                "a reduction by anything but Add or Max needs one more argument: the value that changes no result");
  using Limits = std::numeric_limits<Number>;
  return std::is_same_v<Operation, Add> ? 0 : Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
}

template <class T, class Extra, class Operation>
ReducedTensor<Extra, Operation> reduced(const Extra& result, const Operation& operation, ReducedAs<T> identity) {
  static_assert(!std::is_const_v<T>, "the result of a reduction must not be const");
  return {result, operation, identity};
}

}  // namespace detail

// These are for on_tiles, whose function calls reduce(tile) on them. The operation must commute. Unless one is batched,
// it takes in all the products of a call.
template <class T, class Operation>
auto row_reduction(T* results, std::int64_t rows, const Operation& operation,
                   detail::ReducedAs<T> identity = detail::identity_of<detail::ReducedAs<T>, Operation>()) {
  return detail::reduced<T>(per_row(results, rows), operation, identity);
}

template <class T, class Operation>
auto column_reduction(T* results, std::int64_t cols, const Operation& operation,
                      detail::ReducedAs<T> identity = detail::identity_of<detail::ReducedAs<T>, Operation>()) {
  return detail::reduced<T>(per_column(results, cols), operation, identity);
}

template <class T, class Operation>
auto reduction(T* result, const Operation& operation,
               detail::ReducedAs<T> identity = detail::identity_of<detail::ReducedAs<T>, Operation>()) {
  return detail::reduced<T>(scalar(result), operation, identity);
}

}  // namespace weft
