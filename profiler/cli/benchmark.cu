// weft-benchmark: the kernels that weft::gemm selects and its cost to the host, for comparing two commits.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <exception>
#include <iostream>
#include <string>

#include "profiler/cli/command_line.hpp"
#include "profiler/measure/device_timers.hpp"
#include "profiler/measure/problem.hpp"

namespace weft::profiler {
namespace {

enum class Clock : std::uint8_t { device, host };

// An iteration is a burst of calls, and reports the time of one.
void measure(benchmark::State& state, const support::Operation* operation, Extents shape, Clock clock) {
  Settings settings{.workload = {.signature = operation->signature()}};
  support::Signature& signature = settings.workload.signature;
  settings.workload.block_scales = signature.b == support::Storage::blocks;
  if (signature.b != support::Storage::row) signature.b = support::Storage::col;
  if (signature.variant == support::Variant::batched || is_grouped(signature.variant)) settings.workload.count = 8;
  try {
    const support::DeviceStream stream;
    Problem problem(settings, *operation, shape, stream.get());
    const auto timer = make_graph_timer(stream.get(), problem.copies_of_b());
    const Call call = problem.through_selector();
    const int calls = calls_per_burst(2000, timer->device_burst(call, 2)(), problem.copies_of_b());
    const Burst burst = clock == Clock::host ? timer->host_burst(call, 64) : timer->device_burst(call, calls);
    for ([[maybe_unused]] const auto iteration : state) state.SetIterationTime(burst() * 1e-6);
    if (problem.first_mismatch(Tolerance::strict)) state.SkipWithError("the result is wrong");
  } catch (const std::exception& error) {
    state.SkipWithError(error.what());
  }
}

void add(const support::Operation* operation, const Extents& shape, Clock clock) {
  const std::string name =
      (clock == Clock::host ? "host/" : "kernel/") + name_of(operation->signature()) + "/" + to_string(shape);
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns it
  benchmark::RegisterBenchmark(name.c_str(), measure, operation, shape, clock)
      ->UseManualTime()
      ->Iterations(25)
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace
}  // namespace weft::profiler

int main(int argc, char** argv) {
  using namespace weft;
  using namespace weft::profiler;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return usage_error;
  if (!support::has_device()) {
    std::cerr << "weft-benchmark: found no " << (support::on_amd ? "AMD" : "CUDA") << " GPU\n";
    return 1;
  }
  for (const support::Operation* operation : support::all_operations()) {
    if (operation->signature().variant == support::Variant::conv) continue;
    for (const std::int64_t m : {1, 16, 256, 4096}) add(operation, {m, 4096, 4096}, Clock::device);
    add(operation, {16, 4096, 4096}, Clock::host);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
