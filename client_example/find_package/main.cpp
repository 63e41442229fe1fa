// Lists Weft's instances for a linear layer, times each, and runs the best.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <vector>

#include "linear.hpp"

namespace {

constexpr int m = 256;
constexpr int n = 4096;
constexpr int k = 4096;

void require(bool ok, const char* cause) {
  if (ok) return;
  std::fprintf(stderr, "%s\n", cause);
  std::exit(EXIT_FAILURE);
}

void require(cudaError_t error) { require(error == cudaSuccess, cudaGetErrorString(error)); }

// It lives as long as the program.
template <class T>
T* on_device(const std::vector<T>& values) {
  T* data = nullptr;
  require(cudaMalloc(&data, values.size() * sizeof(T)));
  require(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return data;
}

// From -4 to 4, so that sums are exact.
std::vector<weft::bf16> small_integers(std::size_t count, unsigned seed) {
  std::vector<weft::bf16> values(count);
  for (weft::bf16& value : values) {
    seed = seed * 1664525 + 1013904223;
    value = weft::bf16(static_cast<float>((seed >> 16) % 9) - 4);
  }
  return values;
}

// Or infinity, if the instance does not take the problem. weft-profiler times far more carefully.
float microseconds(const Linear& layer, const weft::Config& instance, const weft::Options& options) {
  if (!layer.run(instance, options).ok()) return std::numeric_limits<float>::infinity();
  constexpr int calls = 20;
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  require(cudaEventCreate(&start));
  require(cudaEventCreate(&stop));
  require(cudaEventRecord(start));
  for (int i = 0; i < calls; ++i) require(layer.run(instance, options).ok(), "a call failed");
  require(cudaEventRecord(stop));
  require(cudaEventSynchronize(stop));
  float milliseconds = 0;
  require(cudaEventElapsedTime(&milliseconds, start, stop));
  require(cudaEventDestroy(start));
  require(cudaEventDestroy(stop));
  return milliseconds * 1000 / calls;
}

}  // namespace

int main() {
  if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
    std::printf("There is no CUDA GPU here to time the %zu instances on.\n", Linear{}.instances().size());
    return 77;
  }
  const auto x = small_integers(std::size_t{m} * k, 1);
  const auto weight = small_integers(std::size_t{n} * k, 2);
  std::vector<weft::bf16> y(std::size_t{m} * n);
  const Linear layer{weft::row_major<const weft::bf16>(on_device(x), m, k),
                     weft::col_major<const weft::bf16>(on_device(weight), k, n), weft::row_major(on_device(y), m, n)};
  const std::size_t bytes = layer.workspace_size();
  const weft::Options options{.workspace = {on_device(std::vector<std::byte>(bytes + 1)), bytes}};

  const std::vector<weft::Config> instances = layer.instances();
  std::vector<float> times;
  for (const weft::Config& instance : instances) {
    times.push_back(microseconds(layer, instance, options));
    std::printf("%8.1f us  %s\n", times.back(), weft::to_string(instance).c_str());
  }
  const weft::Config best = instances.begin()[std::ranges::min_element(times) - times.begin()];

  require(cudaMemset(layer.y.data, 0xFF, y.size() * sizeof y[0]));
  const weft::Status status = layer.run(best, options);
  require(status.ok(), status.message().c_str());
  require(cudaMemcpy(y.data(), layer.y.data, y.size() * sizeof y[0], cudaMemcpyDeviceToHost));
  for (std::size_t i = 0; i < y.size(); i += 101) {
    float sum = 0;
    for (std::size_t step = 0; step < k; ++step) sum += x[i / n * k + step] * weight[i % n * k + step];
    require(y[i] == weft::bf16(sum), "the result is wrong");
  }
  std::printf("The best is %s, and its result is right.\n", weft::to_string(best).c_str());
}
