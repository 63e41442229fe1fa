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

// Calls function(a Constant) with the least width that covers `rows`, and tries the widest first. It is a fold because
// nvcc copies the function's code once more for every level of calls above it.
template <Widths widths, int... Place>
WEFT_DEVICE void with_width(int rows, Indices<Place...>, const auto& function) {
  const int needed = max(rows, 1);
  static_cast<void>(
      (... || (needed > Constant<widths.at(Place + 1)>::value && (function(Constant<widths.at(Place)>{}), true))));
}

// A copy would not do: wgmma keeps its registers until the wait.
template <int Count, class T, int Size>
WEFT_DEVICE Array<T, Count>& first_of(Array<T, Size>& accumulators) {
  return reinterpret_cast<Array<T, Count>&>(accumulators);
}

}  // namespace weft::detail
