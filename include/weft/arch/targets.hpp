// What the targets are like, and whose GPUs this translation unit is for.
#pragma once

#include <weft/core/config.hpp>
#include <weft/core/qualifiers.hpp>

namespace weft {
namespace detail {

// The target whose kernels run on all of the vendor's GPUs.
#if defined(WEFT_EMULATE)
inline constexpr Target oldest_target = is_amd(Target::WEFT_EMULATE) ? Target::gfx90a : Target::sm80;
#elif defined(__HIP__)
inline constexpr Target oldest_target = Target::gfx90a;
#else
inline constexpr Target oldest_target = Target::sm80;
#endif

inline constexpr bool for_amd = is_amd(oldest_target);

// The one target that multiplies the vendor's fp8.
inline constexpr Target fp8_target = for_amd ? Target::gfx942 : Target::sm90;

// The most dynamic shared memory that a block can have on the best GPU of a target.
WEFT_HOST_DEVICE constexpr int shared_capacity(Target target) {
  return (is_amd(target) ? 64 : target == Target::sm90 ? 227 : 163) * 1024;
}

// The same on the least GPU of a target: sm86 and sm89 have 99 KB.
WEFT_HOST_DEVICE constexpr int portable_shared_capacity(Target target) {
  return target == Target::sm80 ? 99 * 1024 : shared_capacity(target);
}

// What each resident block costs beyond its own allocation.
inline constexpr int shared_bytes_reserved = for_amd ? 0 : 1024;

}  // namespace detail

// On AMD, a warp is a wave.
inline constexpr int warp_size = detail::for_amd ? 64 : 32;

}  // namespace weft
