#include <algorithm>
#include <chrono>
#include <memory>
#include <type_traits>

#include "instances/gpu_runtime.hpp"
#include "profiler/gpu.hpp"

namespace weft::profiler {
namespace {

namespace gpu = catalog::gpu;
using catalog::check;

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

// On an idle device the start event would fire while the host is still submitting the graph.
__global__ void keep_device_busy() {
  constexpr long long cycles = 50'000;
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

Shared<gpu::Event> make_event() {
  gpu::Event event = nullptr;
  check(gpu::create_event(&event), "create an event");
  return {event, gpu::destroy_event};
}

class GraphTimer final : public Timer {
 public:
  GraphTimer(Stream stream, int copies) : stream_(stream), copies_(copies) {}

  Burst device_burst(const Call& call, int calls) override {
    gpu::Executable executable = nullptr;
    check(gpu::instantiate_graph(&executable, capture(call, calls).get()), "instantiate a graph");
    const Shared<gpu::Executable> graph(executable, gpu::destroy_executable);
    check(gpu::warm_graph(executable, stream_), "warm a graph");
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

  [[nodiscard]] Shared<gpu::Graph> capture(const Call& call, int calls) const {
    gpu::Graph graph = nullptr;
    check(gpu::begin_capture(stream_, gpu::capture_thread_local), "begin to capture a graph");
    try {
      enqueue(call, calls);
    } catch (...) {
      // The stream is of no use to the next candidate until its capture has ended.
      if (gpu::end_capture(stream_, &graph) == gpu::success) static_cast<void>(gpu::destroy_graph(graph));
      static_cast<void>(gpu::take_last_error());
      throw;
    }
    check(gpu::end_capture(stream_, &graph), "capture a graph");
    return {graph, gpu::destroy_graph};
  }

  double time_us(gpu::Executable graph) const {
    keep_device_busy<<<1, 1, 0, stream_>>>();
    check(gpu::record_event(start_.get(), stream_), "record an event");
    check(gpu::launch_graph(graph, stream_), "launch a graph");
    check(gpu::record_event(stop_.get(), stream_), "record an event");
    check(gpu::synchronize_event(stop_.get()), "run a graph");
    float milliseconds = 0;
    check(gpu::elapsed_milliseconds(&milliseconds, start_.get(), stop_.get()), "read a time");
    return milliseconds * 1000.0;
  }

  Stream stream_;
  int copies_;
  Shared<gpu::Event> start_ = make_event();
  Shared<gpu::Event> stop_ = make_event();
};

}  // namespace

std::size_t bytes_that_evict_caches() {
  // Behind the L2, which is all that the runtime tells of, an MI300 has a cache of 256 MB.
  constexpr std::size_t at_least = catalog::on_amd ? std::size_t{1} << 30 : 0;
  return std::max(8 * static_cast<std::size_t>(catalog::device_properties().l2CacheSize), at_least);
}

std::unique_ptr<Timer> make_graph_timer(Stream stream, int copies_of_b) {
  return std::make_unique<GraphTimer>(stream, copies_of_b);
}

}  // namespace weft::profiler
