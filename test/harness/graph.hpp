// A captured graph, for tests on a GPU.
#pragma once

#include <functional>

#include "support/runtime/device.hpp"
#include "support/runtime/gpu_runtime.hpp"
#include "test/harness/status.hpp"

namespace weft::test {

using support::check;
namespace gpu = support::gpu;

// What `enqueue` puts in the stream. The global mode fails the capture if any thread makes a call that it forbids.
class Graph {
 public:
  Graph(Stream stream, const std::function<Status()>& enqueue) : stream_(stream) {
    check(gpu::begin_capture(stream, gpu::capture_global), "begin a capture");
    EXPECT_TRUE(succeeds(enqueue()));
    gpu::Graph graph = nullptr;
    check(gpu::end_capture(stream, &graph), "end a capture");
    check(gpu::instantiate_graph(&executable_, graph), "instantiate a graph");
    check(gpu::destroy_graph(graph), "destroy a graph");
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { static_cast<void>(gpu::destroy_executable(executable_)); }

  void replay() const {
    support::synchronize(nullptr);
    check(gpu::launch_graph(executable_, stream_), "launch a graph");
  }

 private:
  Stream stream_;
  gpu::Executable executable_ = nullptr;
};

}  // namespace weft::test
