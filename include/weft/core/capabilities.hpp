// What each target's kernels may use. The library asks for a capability, and not for a target by its name.
#pragma once

#include <weft/core/interface/config.hpp>
#include <weft/core/qualifiers.hpp>

namespace weft {

struct Capabilities {
  int shared_bytes = 0;       // that a block can have on every GPU of the target
  int most_shared_bytes = 0;  // and on the best one that runs its kernels
  bool fp8 = false;
  bool tma = false;  // with the mbarriers that it reports to, and stmatrix
  bool clusters = false;
  bool multicast = false;  // PTX has it elsewhere too, but may then be far slower
  bool wgmma = false;      // with the trade of registers between warpgroups
  bool deep_mfma = false;  // It has MFMAs that take 16 bytes of each operand from a lane, and for fp8 32.
  bool fnuz = false;       // Its fp8 has that encoding, and not the Open Compute Project's.
};

WEFT_HOST_DEVICE constexpr Capabilities capabilities_of(Target target) {
  constexpr int kilobyte = 1024;
  if (detail::is_amd(target)) {
    const int bytes = (target == Target::gfx950 ? 160 : 64) * kilobyte;
    return {.shared_bytes = bytes,
            .most_shared_bytes = bytes,
            .fp8 = target != Target::gfx90a,
            .deep_mfma = target == Target::gfx950,
            .fnuz = target == Target::gfx942};
  }
  const bool hopper = target == Target::sm90;
  const bool large = hopper || target == Target::sm90_plain;
  const bool tma = large || target == Target::sm120;
  return {.shared_bytes = (large ? 227 : 99) * kilobyte,
          .most_shared_bytes = (target == Target::sm80 ? 163 : 227) * kilobyte,
          .fp8 = tma || target == Target::sm89,
          .tma = tma,
          .clusters = tma,
          .multicast = hopper,
          .wgmma = hopper};
}

namespace detail {

// The target that makes the most of an NVIDIA GPU, or of code for one, without its own special instructions.
WEFT_HOST_DEVICE constexpr Target plain_target_for(int compute_capability) {
  if (compute_capability < 90) return compute_capability == 89 ? Target::sm89 : Target::sm80;
  return compute_capability < 120 ? Target::sm90_plain : Target::sm120;
}

// Whether code that may use the instructions of `host` can also hold a kernel for `guest`.
WEFT_HOST_DEVICE constexpr bool has_instructions_of(Target host, Target guest) {
  const Capabilities has = capabilities_of(host);
  const Capabilities needs = capabilities_of(guest);
  return (has.fp8 || !needs.fp8) && (has.tma || !needs.tma) && (has.wgmma || !needs.wgmma);
}

}  // namespace detail
}  // namespace weft
