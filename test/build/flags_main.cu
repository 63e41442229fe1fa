// However it was compiled, a call must give the right answer or a refusal that names the flag to use.
#include <cuda_runtime.h>

#include <cstddef>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "support/runtime/device.hpp"
#include "support/runtime/gpu_runtime.hpp"
#include "test/build/flags.hpp"

namespace weft::test {

std::vector<CompiledCall>& compiled_calls() {
  static std::vector<CompiledCall> calls;
  return calls;
}

namespace {

constexpr int skipped = 77;
constexpr std::size_t n = 384;
constexpr std::size_t k = 320;

float input(std::size_t index) { return static_cast<float>(index * index % 7) - 2; }

support::DeviceBuffer inputs(std::size_t count) {
  std::vector<bf16> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = bf16(input(i));
  support::DeviceBuffer buffer(count * sizeof(bf16));
  support::copy_to_device(buffer.data(), values.data(), buffer.size());
  return buffer;
}

bool is_right(const support::DeviceBuffer& c) {
  std::vector<float> values(c.size() / sizeof(float));
  support::copy_to_host(values.data(), c.data(), c.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    float sum = 0;
    for (std::size_t j = 0; j < k; ++j) sum += input(i / n * k + j) * input(i % n * k + j);
    if (values[i] != sum) return false;
  }
  return true;
}

bool is_hopper() {
  int major = 0;
  support::check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), "read the architecture");
  return major == 9;
}

bool passes(const CompiledCall& call, std::size_t m) {
  const support::DeviceBuffer a = inputs(m * k);
  const support::DeviceBuffer b = inputs(n * k);
  const support::DeviceBuffer c(m * n * sizeof(float));
  support::fill_bytes(c.data(), 0xFF, c.size());

  const Status status = call.run({a.as<bf16>(), b.as<bf16>(), c.as<float>(), static_cast<std::int64_t>(m), n, k});
  const std::string& message = status.message();
  const bool names_flag = message.find("-arch") != std::string::npos || message.find("-gencode") != std::string::npos;
  const bool must_run = call.built_for_hopper && is_hopper();
  const bool passed = status.ok() ? is_right(c) : names_flag && !must_run;
  std::cout << (passed ? "ok     " : "FAILED ") << call.name << ", m = " << m << ": "
            << (status.ok() ? "ran" : "refused: " + message) << '\n'
            << std::flush;
  return passed;
}

int run_all() {
  if (!support::has_device()) {
    std::cout << "There is no CUDA GPU here.\n";
    return skipped;
  }
  bool passed = !compiled_calls().empty();
  for (const CompiledCall& call : compiled_calls()) {
    for (const std::size_t m : {3, 512}) passed = passes(call, m) && passed;
  }
  return passed ? 0 : 1;
}

}  // namespace
}  // namespace weft::test

int main() {
  try {
    return weft::test::run_all();
  } catch (const std::exception& error) {
    std::cerr << "FAILED: " << error.what() << '\n';
    return 1;
  }
}
