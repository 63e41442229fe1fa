// The libraries that Weft is timed against. A build that lacks one declares it and never calls it.
#pragma once

#include <vector>

#include "profiler/measure/timing.hpp"
#include "profiler/workload/buffers.hpp"

namespace weft::profiler {

inline constexpr bool has_cublaslt = !support::emulated && !support::on_amd;

// The first eight algorithms that cuBLASLt's heuristic offers, with a workspace. They must not outlive the buffers.
std::vector<Call> cublaslt_algorithms(const Buffers& buffers, Stream stream);

// The same on the fp8 codes and their block scales.
std::vector<Call> cublaslt_block_algorithms(const Buffers& buffers, Stream stream);

#ifdef WEFT_WITH_CUTLASS
inline constexpr bool has_cutlass = true;
#else
inline constexpr bool has_cutlass = false;
#endif

// A cooperative and a ping-pong kernel, each in three orders of tiles.
std::vector<Call> cutlass_algorithms(const Buffers& buffers, Stream stream);

#ifdef WEFT_WITH_CUDNN
inline constexpr bool has_cudnn = true;
#else
inline constexpr bool has_cudnn = false;
#endif

// The first 64 engines that cuDNN's heuristic offers for a convolution.
std::vector<Call> cudnn_algorithms(const Buffers& buffers, Stream stream);

// cublasGemmGroupedBatchedEx with a group for each expert, and with one for each number of rows.
// It takes sizes from host memory, which a graph would read again at every replay, so time it with the queue timer.
std::vector<Call> cublas_grouped_algorithms(const Buffers& buffers, Stream stream);

}  // namespace weft::profiler
