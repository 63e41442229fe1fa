// As much of CUDA C++ as a kernel that is built from Weft's layers needs.
#pragma once

#include <weft/arch/emulated/execution.hpp>
#include <weft/emulator/machine.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,google-global-names-in-headers)
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__

using weft::detail::emulation::blockDim;
using weft::detail::emulation::blockIdx;
using weft::detail::emulation::gridDim;
using weft::detail::emulation::threadIdx;

inline void __syncthreads() { weft::sync_block(); }
inline void __syncwarp() { weft::sync_warp(); }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,google-global-names-in-headers)
