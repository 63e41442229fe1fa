// The experts operation behind a C interface, for script/versus_torch.py. All of it is bf16, and B is column-major.
// Each function that can fail gives the cause, or null. The text lasts until the next failure.
#include <algorithm>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>

#include "profiler/workload/binding.hpp"
#include "profiler/workload/routing.hpp"

namespace {

using namespace weft;
using support::Element;
using support::Storage;

const support::Operation& experts_operation(bool packed) {
  const support::Signature signature{.b = packed ? Storage::packed : Storage::col,
                                     .variant = support::Variant::experts};
  if (const support::Operation* operation = support::find_operation(signature)) return *operation;
  throw std::runtime_error("the library was built without " + name_of(signature) + " in WEFT_OPERATIONS");
}

struct Layer {
  const support::Operation& operation;
  profiler::Binding binding;
  support::DeviceBuffer workspace{};
};

template <class Function>
const char* cause_of_failure(Function function) {
  static std::string cause;
  try {
    function();
    return nullptr;
  } catch (const std::exception& error) {
    cause = error.what();
    return cause.c_str();
  }
}

}  // namespace

extern "C" {

// Writes `experts` + 1 offsets, on the host.
const char* weft_route(std::int64_t m, std::int64_t experts, bool skewed, std::int32_t* offsets) {
  return cause_of_failure([&] {
    std::ranges::copy(route(m, experts, skewed ? profiler::Routing::skewed : profiler::Routing::even), offsets);
  });
}

// The first four pointers are to the device. The data must be ready, and outlive the layer.
const char* weft_open_layer(void* a, void* b, void* c, void* offsets, std::int64_t m, std::int64_t n, std::int64_t k,
                            std::int64_t experts, bool packed, void** layer) {
  return cause_of_failure([&] {
    const support::Operation& operation = experts_operation(packed);
    const support::Formula formula{.a = {a, Element::bf16, Storage::row, m, k},
                                   .b = {b, Element::bf16, Storage::col, k, n, experts},
                                   .c = {c, Element::bf16, Storage::row, m, n},
                                   .variant = support::Variant::experts,
                                   .offsets = {offsets, Element::int32, Storage::row, 1, experts + 1}};
    Layer opened{operation, {operation, formula, nullptr}};
    opened.workspace = support::DeviceBuffer(operation.workspace_size(opened.binding.operands(), {}));
    support::synchronize(nullptr);
    *layer = new Layer(std::move(opened));
  });
}

const char* weft_run_layer(const void* layer, void* stream) {
  return cause_of_failure([&] {
    const auto& [operation, binding, workspace] = *static_cast<const Layer*>(layer);
    const Options options{.stream = static_cast<Stream>(stream), .workspace = workspace.bytes()};
    profiler::throw_unless_ok(operation.gemm(binding.operands(), options));
  });
}

void weft_close_layer(void* layer) { delete static_cast<Layer*>(layer); }
}
