// The shared-memory plan: where each region of a kernel lies in its one dynamic allocation.
#pragma once

#include <weft/core/array.hpp>
#include <weft/core/elements.hpp>
#include <weft/core/integers.hpp>

namespace weft {

// A set of a kernel's phases, one bit each. What a phase means is up to the kernel.
using Phases = unsigned;
inline constexpr Phases all_phases = ~0U;

template <class T>
struct Region {
  int count = 0;
  int alignment = alignof(T);  // in bytes
  Phases phases = all_phases;  // those in which the region is live
};

// Where one region went, in bytes.
struct Placement {
  int offset = 0;
  int bytes = 0;
  int alignment = 1;
  Phases phases = 0;
};

template <class... Ts>
struct Plan {
  Array<Placement, sizeof...(Ts)> regions{};
  int bytes = 0;
};

// Puts each region, in the order given, at the lowest offset where it meets no region that is live together with it.
template <class... Ts>
WEFT_HOST_DEVICE constexpr Plan<Ts...> make_plan(Region<Ts>... regions) {
  Plan<Ts...> plan{{Placement{0, regions.count * detail::bytes_of<Ts>,
                              detail::max(regions.alignment, static_cast<int>(alignof(Ts))), regions.phases}...}};
  for (int i = 0; i < plan.regions.size; ++i) {
    Placement& next = plan.regions[i];
    for (int earlier = 0; earlier < i;) {
      const Placement& other = plan.regions[earlier];
      const int end = detail::min(next.offset + next.bytes, other.offset + other.bytes);
      const bool collides = (next.phases & other.phases) != 0 && detail::max(next.offset, other.offset) < end;
      if (collides) next.offset = detail::round_up(other.offset + other.bytes, next.alignment);
      earlier = collides ? 0 : earlier + 1;
    }
    plan.bytes = detail::max(plan.bytes, next.offset + next.bytes);
  }
  return plan;
}

// static_assert cannot print numbers, but the compiler's trace prints these arguments.
template <int NeededBytes, int AvailableBytes>
struct FitsSharedMemory {
  static_assert(NeededBytes <= AvailableBytes,
                "the plan needs more shared memory than the target has: use fewer stages or a smaller tile");
  static constexpr bool value = true;
};

// Elements of shared memory that know how many they are. A view that is asked for more than it has gives fewer.
template <class T>
class SharedView {
 public:
  SharedView() = default;
  WEFT_HOST_DEVICE constexpr SharedView(T* data, int size, int stride = 1)
      : data_(data), size_(size), stride_(stride) {}

  WEFT_HOST_DEVICE constexpr T* data() const { return data_; }
  WEFT_HOST_DEVICE constexpr int size() const { return size_; }
  WEFT_HOST_DEVICE constexpr int stride() const { return stride_; }
  WEFT_HOST_DEVICE constexpr T& operator[](int i) const { return data_[i * stride_]; }

  // Up to `count` elements: first, first + step, and so on. The step may be negative, but not 0.
  WEFT_HOST_DEVICE constexpr SharedView slice(int first, int count, int step = 1) const {
    if (first < 0 || first >= size_ || count <= 0 || step == 0) return {data_, 0};
    const int available = (step > 0 ? size_ - 1 - first : -first) / step + 1;
    return {&(*this)[first], detail::min(count, available), available > 1 ? stride_ * step : 1};
  }

 private:
  T* data_ = nullptr;
  int size_ = 0;
  int stride_ = 1;
};

}  // namespace weft
