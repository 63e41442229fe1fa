// Chooses the back end. Each declares the same functions. cuda/ documents them, and hip/ those that only AMD has.
#pragma once

#include <weft/arch/math.hpp>
#include <weft/arch/reread.hpp>
#include <weft/arch/types.hpp>

#if defined(WEFT_EMULATE)
#include <weft/arch/emulated/backend.hpp>
#elif defined(__HIP__)
#include <weft/arch/hip/absent.hpp>
#include <weft/arch/hip/barrier.hpp>
#include <weft/arch/hip/execution.hpp>
#include <weft/arch/hip/memory.hpp>
#include <weft/arch/hip/mfma.hpp>
#include <weft/arch/hip/runtime.hpp>
#elif defined(__CUDACC__)
#include <weft/arch/cuda/absent.hpp>
#include <weft/arch/cuda/barrier.hpp>
#include <weft/arch/cuda/execution.hpp>
#include <weft/arch/cuda/memory.hpp>
#include <weft/arch/cuda/mma.hpp>
#include <weft/arch/cuda/runtime.hpp>
#include <weft/arch/cuda/tma.hpp>
#include <weft/arch/cuda/wgmma.hpp>
#else
#error "Weft's kernels need nvcc, a HIP compiler, or -DWEFT_EMULATE=sm90 (or another target) to run on the CPU"
#endif

namespace weft {
namespace detail {

// What the code of this compilation pass may use.
inline constexpr Capabilities pass_has = capabilities_of(pass_target);

}  // namespace detail

// The target that this file's architecture flags ask for: sm90 if they name it, and else the vendor's oldest.
static constexpr Target default_target = detail::builds_for(Target::sm90) ? Target::sm90 : detail::oldest_target;

}  // namespace weft
