// Chooses the back end. Each offers the same functions, which cuda/ documents.
#pragma once

#include <weft/arch/types.hpp>

#if defined(WEFT_EMULATE)
#include <weft/arch/emulated/backend.hpp>
#elif defined(__CUDACC__)
#include <weft/arch/cuda/barrier.hpp>
#include <weft/arch/cuda/execution.hpp>
#include <weft/arch/cuda/memory.hpp>
#include <weft/arch/cuda/mma.hpp>
#include <weft/arch/cuda/runtime.hpp>
#include <weft/arch/cuda/tma.hpp>
#include <weft/arch/cuda/wgmma.hpp>
#else
#error "Weft's kernels need nvcc, or -DWEFT_EMULATE=sm90 (or sm80) to run on the CPU"
#endif
