// A call on the null stream. It is compiled once for each meaning of that.
#include "test/process/ones.hpp"

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define WEFT_CHECK check_per_thread
constexpr bool per_thread = true;
#else
#define WEFT_CHECK check_legacy
constexpr bool per_thread = false;
#endif

// While the thread's own stream is being captured, a launch on it joins the graph, and one on the legacy stream fails.
int WEFT_CHECK() {
  return check([](auto ones, auto c) {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed);
    const weft::Status joined = weft::gemm<config>(ones, ones, c);
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
    cudaGetLastError();
    if (joined.ok() != per_thread) {
      return weft::Status(weft::StatusCode::runtime_error, "the other file's stream was used: " + joined.message());
    }
    return weft::gemm<config>(ones, ones, c);
  });
}
