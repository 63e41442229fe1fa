// What the targets are like, and whose GPUs this translation unit is for.
#pragma once

#include <weft/core/capabilities.hpp>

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

// The oldest target that multiplies any fp8.
inline constexpr Target fp8_target = for_amd ? Target::gfx942 : Target::sm89;

// The DeviceInfo::capability of the GPU after which one of AMD's targets is named.
constexpr int amd_capability_of(Target target) {
  return target == Target::gfx950 ? 0x950 : target == Target::gfx942 ? 0x942 : 0x90a;
}

// What each resident block costs beyond its own allocation.
inline constexpr int shared_bytes_reserved = for_amd ? 0 : 1024;

}  // namespace detail

// On AMD, a warp is a wave.
inline constexpr int warp_size = detail::for_amd ? 64 : 32;

}  // namespace weft
