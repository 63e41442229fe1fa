// Whose GPUs the model stands for. It is fixed at compile time, so that neither vendor's lanes pay for the other's.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/core/interface/config.hpp>

namespace weft::detail::emulation {

inline constexpr bool amd = is_amd(Target::WEFT_EMULATE);

inline constexpr int lanes_per_warp = amd ? 64 : 32;

// Some lanes of one warp, a bit each.
using LaneSet = std::conditional_t<amd, std::uint64_t, std::uint32_t>;

inline constexpr LaneSet all_lanes = ~LaneSet{0};

}  // namespace weft::detail::emulation
