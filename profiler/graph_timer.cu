#include <cuda_runtime.h>

#include <chrono>
#include <memory>
#include <type_traits>

#include "instances/cuda_check.hpp"
#include "profiler/gpu.hpp"

namespace weft::profiler {
namespace {

using catalog::check;

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

// On an idle device the start event would fire while the host is still submitting the graph.
__global__ void keep_device_busy() {
  constexpr long long cycles = 50'000;
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

Shared<cudaEvent_t> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "create an event");
  return {event, cudaEventDestroy};
}

class GraphTimer final : public Timer {
 public:
  GraphTimer(Stream stream, int copies) : stream_(stream), copies_(copies) {}

  Burst device_burst(const Call& call, int calls) override {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, capture(call, calls).get()), "instantiate a graph");
    const Shared<cudaGraphExec_t> graph(executable, cudaGraphExecDestroy);
    check(cudaGraphUpload(executable, stream_), "upload a graph");
    return [this, graph, calls] { return time_us(graph.get()) / calls; };
  }

  Burst host_burst(const Call& call, int calls) override {
    return [this, call, calls] {
      const auto start = std::chrono::steady_clock::now();
      enqueue(call, calls);
      const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
      catalog::synchronize(stream_);
      return elapsed.count() / calls;
    };
  }

 private:
  void enqueue(const Call& call, int calls) const {
    for (int i = 0; i < calls; ++i) call(i % copies_);
  }

  [[nodiscard]] Shared<cudaGraph_t> capture(const Call& call, int calls) const {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "begin to capture a graph");
    try {
      enqueue(call, calls);
    } catch (...) {
      // The stream is of no use to the next candidate until its capture has ended.
      if (cudaStreamEndCapture(stream_, &graph) == cudaSuccess) static_cast<void>(cudaGraphDestroy(graph));
      static_cast<void>(cudaGetLastError());
      throw;
    }
    check(cudaStreamEndCapture(stream_, &graph), "capture a graph");
    return {graph, cudaGraphDestroy};
  }

  double time_us(cudaGraphExec_t graph) const {
    keep_device_busy<<<1, 1, 0, stream_>>>();
    check(cudaEventRecord(start_.get(), stream_), "record an event");
    check(cudaGraphLaunch(graph, stream_), "launch a graph");
    check(cudaEventRecord(stop_.get(), stream_), "record an event");
    check(cudaEventSynchronize(stop_.get()), "run a graph");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "read a time");
    return milliseconds * 1000.0;
  }

  Stream stream_;
  int copies_;
  Shared<cudaEvent_t> start_ = make_event();
  Shared<cudaEvent_t> stop_ = make_event();
};

}  // namespace

std::size_t l2_cache_bytes() {
  int device = 0;
  int bytes = 0;
  check(cudaGetDevice(&device), "find the current device");
  check(cudaDeviceGetAttribute(&bytes, cudaDevAttrL2CacheSize, device), "read the size of the L2 cache");
  return static_cast<std::size_t>(bytes);
}

std::unique_ptr<Timer> make_graph_timer(Stream stream, int copies_of_b) {
  return std::make_unique<GraphTimer>(stream, copies_of_b);
}

}  // namespace weft::profiler
