#include <algorithm>
#include <chrono>
#include <memory>
#include <type_traits>
#include <utility>

#include "profiler/measure/device_timers.hpp"
#include "support/runtime/gpu_runtime.hpp"

namespace weft::profiler {
namespace {

namespace gpu = support::gpu;
using support::check;

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

__global__ void keep_device_busy(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

constexpr int small_blocks = 16;
constexpr int small_threads = 256;
__device__ unsigned small_counts[small_blocks][small_threads];

__global__ void small_kernel() { ++small_counts[blockIdx.x][threadIdx.x]; }

Shared<gpu::Event> make_event() {
  gpu::Event event = nullptr;
  check(gpu::create_event(&event), "create an event");
  return {event, gpu::destroy_event};
}

class EventTimer : public Timer {
 public:
  EventTimer(Stream stream, int copies) : stream_(stream), copies_(copies) {}

  Burst host_burst(const Call& call, int calls) final {
    return [this, call, calls] {
      const auto start = std::chrono::steady_clock::now();
      enqueue(call, calls);
      const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
      support::synchronize(stream_);
      return elapsed.count() / calls;
    };
  }

 protected:
  void enqueue(const Call& call, int calls) const {
    for (int i = 0; i < calls; ++i) call(i % copies_);
  }

  // On an idle device the start event would fire while the host is still submitting, so the host gets a head start.
  template <class Submit>
  [[nodiscard]] double time_us(double head_start_us, const Submit& submit) const {
    constexpr double cycles_per_us = 2000;
    keep_device_busy<<<1, 1, 0, stream_>>>(static_cast<long long>(head_start_us * cycles_per_us));
    check(gpu::record_event(start_.get(), stream_), "record an event");
    submit();
    check(gpu::record_event(stop_.get(), stream_), "record an event");
    check(gpu::synchronize_event(stop_.get()), "run a burst");
    float milliseconds = 0;
    check(gpu::elapsed_milliseconds(&milliseconds, start_.get(), stop_.get()), "read a time");
    return milliseconds * 1000.0;
  }

  Stream stream_;

 private:
  int copies_;
  Shared<gpu::Event> start_ = make_event();
  Shared<gpu::Event> stop_ = make_event();
};

class GraphTimer final : public EventTimer {
 public:
  using EventTimer::EventTimer;

  Burst device_burst(const Call& call, int calls) override {
    gpu::Executable executable = nullptr;
    check(gpu::instantiate_graph(&executable, capture(call, calls).get()), "instantiate a graph");
    const Shared<gpu::Executable> graph(executable, gpu::destroy_executable);
    check(gpu::warm_graph(executable, stream_), "warm a graph");
    return [this, graph, calls] {
      return time_us(head_start_us, [&] { check(gpu::launch_graph(graph.get(), stream_), "launch a graph"); }) / calls;
    };
  }

 private:
  static constexpr double head_start_us = 25;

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
};

// All bursts have the same head start, because a device that has rested for longer may run at a higher clock.
class QueueTimer final : public EventTimer {
 public:
  using EventTimer::EventTimer;

  Burst device_burst(const Call& call, int calls) override {
    return [this, call, calls, first = true]() mutable {
      if (std::exchange(first, false)) allow_for(host_burst(call, calls), calls);
      return time_us(head_start_us_, [&] { enqueue(call, calls); }) / calls;
    };
  }

 private:
  void allow_for(const Burst& on_host, int calls) {
    head_start_us_ = std::max(head_start_us_, 2 * std::min(on_host(), on_host()) * calls);
  }

  double head_start_us_ = 100;
};

}  // namespace

std::size_t bytes_that_evict_caches() {
  // Behind the L2, which is all that the runtime tells of, an MI300 has a cache of 256 MB.
  constexpr std::size_t at_least = support::on_amd ? std::size_t{1} << 30 : 0;
  return std::max(8 * static_cast<std::size_t>(support::device_properties().l2CacheSize), at_least);
}

Call after_small_kernel(Call call, Stream stream) {
  return [call = std::move(call), stream](int copy) {
    small_kernel<<<small_blocks, small_threads, 0, stream>>>();
    call(copy);
  };
}

std::unique_ptr<Timer> make_graph_timer(Stream stream, int copies_of_b) {
  return std::make_unique<GraphTimer>(stream, copies_of_b);
}

std::unique_ptr<Timer> make_queue_timer(Stream stream, int copies_of_b) {
  return std::make_unique<QueueTimer>(stream, copies_of_b);
}

}  // namespace weft::profiler
