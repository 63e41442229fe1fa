// cuDNN's forward convolution, through the graph interface that PyTorch also uses.
#include <cudnn.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "profiler/peers/peers.hpp"

namespace weft::profiler {
namespace {

constexpr std::int64_t workspace_bytes = 256 << 20;
constexpr std::int64_t most_engines = 64;

using Integers = std::vector<std::int64_t>;

void check(cudnnStatus_t status, const char* action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuDNN could not ") + action + ": " + cudnnGetErrorString(status));
}

// One of cuDNN's descriptors. It keeps alive those that it has been given.
class Node {
 public:
  explicit Node(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t made = nullptr;
    check(cudnnBackendCreateDescriptor(type, &made), "make a descriptor");
    descriptor_.reset(made, cudnnBackendDestroyDescriptor);
  }

  [[nodiscard]] cudnnBackendDescriptor_t get() const { return descriptor_.get(); }

  template <class T>
  Node& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    check(cudnnBackendSetAttribute(get(), name, type, std::ssize(values), static_cast<const void*>(values.data())),
          "set an attribute");
    return *this;
  }
  Node& set(cudnnBackendAttributeName_t name, const Integers& values) { return set(name, CUDNN_TYPE_INT64, values); }
  Node& link(cudnnBackendAttributeName_t name, const Node& other) {
    linked_.push_back(other);
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::vector{other.get()});
  }

  [[nodiscard]] bool finalises() const { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }
  [[nodiscard]] Node finished() const {
    check(cudnnBackendFinalize(get()), "describe the convolution");
    return *this;
  }

 private:
  std::vector<Node> linked_;
  std::shared_ptr<void> descriptor_;
};

// The extents are (N, C, H, W), and the memory is NHWC.
Node tensor(std::int64_t id, support::Element element, const Integers& extents) {
  const cudnnDataType_t type = element == support::Element::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_HALF;
  const std::int64_t row = extents[3] * extents[1];
  return Node(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{type})
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, extents)
      .set(CUDNN_ATTR_TENSOR_STRIDES, {extents[2] * row, 1, row, extents[1]})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {32})
      .finished();
}

Node graph_of(const support::Formula& formula, cudnnHandle_t handle) {
  const auto& [images, channels, height, width] = formula.convolution;
  const std::int64_t filters = formula.c.cols;
  const Node convolution =
      Node(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
          .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, std::vector{CUDNN_DATA_FLOAT})
          .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, std::vector{CUDNN_CROSS_CORRELATION})
          .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
          .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {height.padding, width.padding})
          .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {height.padding, width.padding})
          .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {height.dilation, width.dilation})
          .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {height.stride, width.stride})
          .finished();
  const Node operation = Node(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
                             .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                                   tensor('x', formula.a.element, {images, channels, height.input, width.input}))
                             .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                                   tensor('w', formula.b.element, {filters, channels, height.filter, width.filter}))
                             .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                                   tensor('y', formula.c.element, {images, filters, height.output(), width.output()}))
                             .link(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, convolution)
                             .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, std::vector{1.0F})
                             .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, std::vector{0.0F})
                             .finished();
  return Node(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, std::vector{handle})
      .finished();
}

// In the order in which the heuristic offers them.
std::vector<Node> plans_for(const Node& graph, cudnnHandle_t handle) {
  const Node heuristic = Node(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                             .link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                             .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, std::vector{CUDNN_HEUR_MODE_A})
                             .finished();
  std::vector<Node> engines;
  std::vector<cudnnBackendDescriptor_t> descriptors;
  while (std::ssize(engines) < most_engines)
    descriptors.push_back(engines.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
  std::int64_t found = 0;
  check(cudnnBackendGetAttribute(heuristic.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                 most_engines, &found, static_cast<void*>(descriptors.data())),
        "choose engines");

  std::vector<Node> plans;
  for (const Node& engine : engines) {
    if (found-- <= 0) break;
    Node plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, std::vector{handle})
        .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine);
    if (!plan.finalises()) continue;
    std::int64_t bytes = 0;
    check(cudnnBackendGetAttribute(plan.get(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, nullptr,
                                   &bytes),
          "size a workspace");
    if (bytes <= workspace_bytes) plans.push_back(plan);
  }
  if (plans.empty()) throw std::runtime_error("cuDNN has no engine for this convolution");
  return plans;
}

}  // namespace

std::vector<Call> cudnn_algorithms(const Buffers& buffers, Stream stream) {
  cudnnHandle_t made = nullptr;
  check(cudnnCreate(&made), "start");
  const std::shared_ptr<cudnnContext> handle(made, cudnnDestroy);
  check(cudnnSetStream(made, stream), "take the stream");
  const auto workspace = std::make_shared<support::DeviceBuffer>(workspace_bytes);
  const Node graph = graph_of(buffers.formula(0), made);

  std::vector<Call> calls;
  for (const Node& plan : plans_for(graph, made)) {
    calls.emplace_back([&buffers, handle, workspace, graph, plan](int copy) {
      const support::Formula formula = buffers.formula(copy);
      const Node data = Node(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                            .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {'x', 'w', 'y'})
                            .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                                 std::vector<const void*>{formula.a.data, formula.b.data, formula.c.data})
                            .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, std::vector{workspace->data()})
                            .finished();
      check(cudnnBackendExecute(handle.get(), plan.get(), data.get()), "convolve");
    });
  }
  return calls;
}

}  // namespace weft::profiler
