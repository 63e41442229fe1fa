// One value for each row, or for each column, of a register tile.
#pragma once

#include <cstdint>

#include <weft/block/named_barrier.hpp>
#include <weft/block/tiles/register_layout.hpp>
#include <weft/core/bits.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft {

// A thread holds the values of the rows or columns in which it has elements, so several threads hold each.
template <class T, class Axis>
struct RegisterVector {
  using Value = T;

  Array<T, Axis::size> values;

  WEFT_DEVICE static RegisterVector filled(T value) {
    RegisterVector result;
    WEFT_UNROLL
    for (int slot = 0; slot < Axis::size; ++slot) result.values[slot] = value;
    return result;
  }

  // Calls function(index, value) for each of this thread's values. It may take the value by reference.
  template <class Function>
  WEFT_DEVICE void visit(const Function& function) {
    const int first = Axis::first();
    WEFT_UNROLL
    for (int slot = 0; slot < Axis::size; ++slot) function(first + Axis::distance(slot), values[slot]);
  }

  // The vector of function(value, the others' values...).
  template <class Function, class... Others>
  WEFT_DEVICE auto map(const Function& function, const RegisterVector<Others, Axis>&... others) const {
    RegisterVector<decltype(function(values[0], others.values[0]...)), Axis> result;
    WEFT_UNROLL
    for (int slot = 0; slot < Axis::size; ++slot) result.values[slot] = function(values[slot], others.values[slot]...);
    return result;
  }
};

// The larger. Of a number and a NaN it gives the number.
struct Max {
  WEFT_HOST_DEVICE float operator()(float a, float b) const { return __builtin_fmaxf(a, b); }
  WEFT_HOST_DEVICE int operator()(int a, int b) const { return detail::max(a, b); }
};

namespace detail {

// Shared memory for a reduction: a row of it for each warp along Across.
template <class T, class Axis, class Across>
struct ReductionScratch {
  T values[Across::warps][Axis::extent];
};

// Combines what the lanes with the same slots have. They all end with the same bits if the operation commutes.
template <class T, class Axis, class Operation>
WEFT_DEVICE void combine_lanes(RegisterVector<T, Axis>& vector, const Operation& operation) {
  WEFT_UNROLL
  for (int bit = 1; bit < warp_size; bit *= 2) {
    if ((Axis::lane_bits & bit) != 0) continue;
    WEFT_UNROLL
    for (int slot = 0; slot < Axis::size; ++slot) {
      vector.values[slot] = operation(vector.values[slot], shuffle_xor(vector.values[slot], bit));
    }
  }
}

// The same for the warps along Across, in the order of their numbers.
template <class Across, class T, class Axis, class Operation, class Scratch>
WEFT_DEVICE void combine_warps(RegisterVector<T, Axis>& vector, const Operation& operation, Scratch& scratch,
                               const NamedBarrier& barrier) {
  if ((lane_index() & ~Axis::lane_bits) == 0) {
    vector.visit([&](int index, T value) {
      store_shared<4>(&scratch.values[Across::warp()][index], {bit_cast<std::uint32_t>(value)});
    });
  }
  barrier.sync();
  vector.visit([&](int index, T& value) {
    WEFT_UNROLL
    for (int warp = 0; warp < Across::warps; ++warp) {
      const auto partial = bit_cast<T>(load_shared<4>(&scratch.values[warp][index])[0]);
      value = warp == 0 ? partial : operation(value, partial);
    }
  });
  barrier.sync();
}

}  // namespace detail
}  // namespace weft
