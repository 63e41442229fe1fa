// The widths of wgmma among which one kernel chooses at run time. A narrower instruction uses the first of the widest
// one's accumulators, so they all share their registers.
#pragma once

#include <weft/core/array.hpp>
#include <weft/core/integers.hpp>

namespace weft::detail {

// Each width takes time to compile. So they are dense only above `sparse`, up to which another kernel takes over.
struct Widths {
  static constexpr int sparse_step = 32;

  int widest = 0;
  int step = 0;  // 0 if there is no other
  int sparse = 0;

  WEFT_HOST_DEVICE constexpr int least_dense() const { return step == 0 ? widest : sparse / step * step + step; }
  WEFT_HOST_DEVICE constexpr bool has(int width) const {
    if (step == 0 || width <= 0 || width >= widest) return width == widest;
    return width % (width >= least_dense() ? step : sparse_step) == 0;
  }

  // The next narrower one, or 0.
  WEFT_HOST_DEVICE constexpr int below(int width) const {
    int next = width - 1;
    while (next > 0 && !has(next)) --next;
    return next;
  }

  // The one that comes so many places after the widest.
  WEFT_HOST_DEVICE constexpr int at(int place) const { return place == 0 ? widest : below(at(place - 1)); }

  WEFT_HOST_DEVICE constexpr int count() const {
    int found = 0;
    for (int width = widest; width > 0; width = below(width)) ++found;
    return found;
  }
};

// Calls function(a Constant) with the least width that covers `rows`. The widest is found by a single comparison.
template <Widths widths, int First = 0, int End = widths.count(), class Function>
WEFT_DEVICE void with_width([[maybe_unused]] int rows, const Function& function) {
  if constexpr (First + 1 == End) {
    function(Constant<widths.at(First)>{});
  } else {
    constexpr int middle = First == 0 ? 1 : (First + End) / 2;
    constexpr int bound = widths.at(middle);
    if (rows > bound) {
      with_width<widths, First, middle>(rows, function);
    } else {
      with_width<widths, middle, End>(rows, function);
    }
  }
}

// A copy would not do: wgmma keeps its registers until the wait.
template <int Count, class T, int Size>
WEFT_DEVICE Array<T, Count>& first_of(Array<T, Size>& accumulators) {
  return reinterpret_cast<Array<T, Count>&>(accumulators);
}

}  // namespace weft::detail
