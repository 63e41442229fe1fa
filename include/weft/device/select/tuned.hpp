// The entries of a tuning file, and how one finds its kernel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <weft/arch/devices.hpp>
#include <weft/core/interface/config.hpp>
#include <weft/device/call/options.hpp>

namespace weft {
namespace detail {

// Such as "sm_90 with 132 multiprocessors". Files hold this spelling, so it must never change.
inline std::string gpu_key(const DeviceInfo& device) {
  return text(architecture_name(device), " with ", device.multiprocessors + device.withheld_multiprocessors,
              " multiprocessors");
}

// How well a kernel stands for a config that some release saved, or 0 if it does not. What Weft derives, such as the
// stages, may change between releases, so that only decides among kernels that have the config's tile.
constexpr int likeness(const Config& saved, const Config& kernel) {
  const auto allows = []<class T>(const T& wanted, const T& found) { return wanted == T{} || wanted == found; };
  if (saved.tile != kernel.tile || saved.alignment != kernel.alignment || saved.fast_math != kernel.fast_math ||
      (saved.instruction == Instruction::split_float) != (kernel.instruction == Instruction::split_float) ||
      !allows(saved.b_staging, kernel.b_staging)) {
    return 0;
  }
  int score = 1;
  // From the weightiest.
  for (const bool same : {allows(saved.target, kernel.target), allows(saved.instruction, kernel.instruction),
                          allows(saved.a_staging, kernel.a_staging), allows(saved.main_loop, kernel.main_loop),
                          saved.scale_sums == kernel.scale_sums, allows(saved.warps, kernel.warps),
                          allows(saved.first_operand, kernel.first_operand),
                          saved.resident_blocks == kernel.resident_blocks, allows(saved.c_staging, kernel.c_staging),
                          allows(saved.ring, kernel.ring), allows(saved.stages, kernel.stages)}) {
    score = 2 * score + (same ? 1 : 0);
  }
  return score;
}

struct TunedEntry {
  std::string problem;
  Result<Config> config;  // a refusal if it names something that this release lacks
};

struct TunedInstances {
  std::string gpu;
  std::vector<TunedEntry> entries;  // sorted by problem
  std::uint64_t checksum = 0;

  [[nodiscard]] Status check(const DeviceInfo& device) const {
    if (entries.empty() || gpu == gpu_key(device)) return {};
    return unsupported("the tuning is for ", gpu, ", but this GPU is ", gpu_key(device));
  }

  // <algorithm> would cost every caller of gemm more time to compile than this search.
  [[nodiscard]] const TunedEntry* find(const std::string& problem) const {
    for (std::size_t first = 0, end = entries.size(); first < end;) {
      const std::size_t middle = (first + end) / 2;
      if (entries[middle].problem == problem) return &entries[middle];
      if (entries[middle].problem < problem) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return nullptr;
  }
};

}  // namespace detail

inline namespace v0_2 {

// For Options::tuning, from <weft/tuning.hpp>. It may serve many threads at once.
class Tuning {
 public:
  Tuning() = default;
  explicit Tuning(detail::TunedInstances instances) : instances_(std::move(instances)) {}

 private:
  friend const detail::TunedInstances& instances_in(const Tuning& tuning) { return tuning.instances_; }

  detail::TunedInstances instances_;
};

}  // namespace v0_2
}  // namespace weft
