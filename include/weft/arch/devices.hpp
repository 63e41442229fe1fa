// Which GPUs run which targets.
#pragma once

#include <string>

#include <weft/arch/kernel.hpp>
#include <weft/arch/targets.hpp>
#include <weft/core/interface/status.hpp>

namespace weft::detail {

// Such as sm_90 or gfx942.
inline std::string architecture_name(const DeviceInfo& device) {
  if (!for_amd) return text("sm_", device.capability);
  std::string digits;
  for (int rest = device.capability; rest > 0; rest /= 16) digits.insert(digits.begin(), "0123456789abcdef"[rest % 16]);
  return text("gfx", digits);
}

inline bool is_amd_gpu(const DeviceInfo& device, Target target) {
  return device.capability == amd_capability_of(target);
}

// Of an NVIDIA GPU.
inline Target best_target_for(const DeviceInfo& device) {
  return device.capability == 90 ? Target::sm90 : plain_target_for(device.capability);
}

inline Status check_target(Target target, const DeviceInfo& device) {
  const int capability = device.capability;
  const auto refusal = [&](const auto&... why) {
    return unsupported("this GPU is ", architecture_name(device), ", but ", why...);
  };
  if (for_amd) {
    if (!is_amd_gpu(device, Target::gfx90a) && !is_amd_gpu(device, Target::gfx942) &&
        !is_amd_gpu(device, Target::gfx950))
      return refusal("Weft needs gfx90a, gfx942 or gfx950");
    const int needed = amd_capability_of(target);
    if (capability >= needed) return {};
    return refusal("the kernel's target is ", architecture_name({.capability = needed}), ": use Target::gfx90a");
  }
  if (capability < 80) return refusal("Weft needs sm_80 or later");
  if (has_instructions_of(best_target_for(device), target)) return {};
  if (capabilities_of(target).wgmma) {
    return refusal("the kernel's target is sm90: use Target::sm80 with -gencode=arch=compute_", capability, ",code=sm_",
                   capability);
  }
  return refusal("the kernel's target needs ", capabilities_of(target).tma ? "sm_90" : "sm_89", " or later");
}

// For a kernel of this target. AMD's GPUs each multiply one encoding.
inline Status check_fp8(const DeviceInfo& device, Target target = fp8_target) {
  const bool fnuz = capabilities_of(target).fnuz;
  if (for_amd ? is_amd_gpu(device, fnuz ? Target::gfx942 : Target::gfx950)
              : capabilities_of(best_target_for(device)).fp8)
    return {};
  return unsupported("this GPU is ", architecture_name(device), ", but ",
                     fnuz      ? "e4m3_fnuz and e5m2_fnuz need gfx942"
                     : for_amd ? "e4m3 and e5m2 need gfx950"
                               : "e4m3 and e5m2 need sm_89 or later");
}

}  // namespace weft::detail
