// A view on its way from launch to the member of a kernel that is made from it.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include <weft/device/call/views.hpp>
#include <weft/operand/check_needs.hpp>

namespace weft::detail {

struct LaunchContext {
  bool has_tma;   // the GPU, which then has clusters too
  Status status;  // the first refusal
};

// It is still the view, for a member that wants just that.
template <class View>
struct ViewArgument : View {
  LaunchContext* context;
  int position;  // among the kernel's members, from 1

  // Its operand, as a batch. If the view is refused or empty, that has no matrices, and `count` is 0.
  template <Role role>
  auto operand(Needs needs, std::int64_t& count) const {
    const View& view = *this;
    using Given = decltype(operand_of<role>(view));
    std::conditional_t<BatchedOrGrouped<Given>, Given, BatchedOperand<Given>> result{};
    const AnyView erased = erase(view);
    const std::string name = text("argument ", position);
    Status status = check_view(name.c_str(), erased);
    if (status.ok()) status = check_operand("this kernel", name.c_str(), normalised(erased.memory), needs);
    count = status.ok() && !erased.memory.empty() ? erased.memory.batches : 0;
    refuse(status);
    return count > 0 ? moved(result, normalised(erased.memory)) : result;
  }

  void refuse(const Status& status) const {
    if (context->status.ok()) context->status = status;
  }
};

template <class>
inline constexpr bool is_view = false;
template <class T, Layout Order>
inline constexpr bool is_view<Matrix<T, Order>> = true;
template <class T>
inline constexpr bool is_view<PackedMatrix<T>> = true;
template <class View>
inline constexpr bool is_view<Batch<View>> = is_view<View>;
template <class View>
inline constexpr bool is_view<Result<View>> = is_view<View>;

template <class T>
decltype(auto) argument_of(const T& given, LaunchContext& context, int position) {
  if constexpr (is_view<T>) {
    return ViewArgument<T>{given, &context, position};
  } else {
    return (given);
  }
}

// The product of a batch that `at` names. Tiles may lie beyond a matrix, but there is nothing beyond a batch.
WEFT_DEVICE Member member_of(std::int64_t batch, std::int64_t count) {
  if (static_cast<std::uint64_t>(batch) >= static_cast<std::uint64_t>(count)) {
    trap("the tile is in a matrix that its batch does not have, or in an empty one");
  }
  return {.index = batch};
}

}  // namespace weft::detail
