// The instances that a tuning file names. Files hold the spellings that are made here, so those must never change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include <weft/arch/devices.hpp>
#include <weft/core/config.hpp>

namespace weft {
namespace detail {

// As C++ spells it. What has its default value is left out, so that new members change no older config's code.
inline std::string code_of(const Config& config) {
  constexpr const char* stagings[] = {"", "Staging::shared", "Staging::direct"};
  constexpr const char* targets[] = {"", "Target::sm80", "Target::sm90", "Target::gfx90a", "Target::gfx942"};
  constexpr const char* instructions[] = {"",
                                          "Instruction::mma_sync",
                                          "Instruction::wgmma",
                                          "Instruction::mfma_16x16",
                                          "Instruction::mfma_32x32",
                                          "Instruction::fma"};
  constexpr const char* main_loops[] = {"", "MainLoop::multistage", "MainLoop::warp_specialised"};
  constexpr const char* first_operands[] = {"", "FirstOperand::a", "FirstOperand::b"};
  constexpr Config usual;

  const auto braced = [](Shape s) { return text("{", s.m, ", ", s.n, ", ", s.k, "}"); };
  std::string code = "weft::Config{.tile = " + braced(config.tile);
  const auto add = [&](const char* member, bool differs, const std::string& value) {
    if (differs) code += text(", .", member, " = ", value);
  };
  const auto name = [&](const char* member, const char* value) { add(member, *value != 0, text("weft::", value)); };
  name("b_staging", stagings[static_cast<int>(config.b_staging)]);
  add("stages", config.stages != usual.stages, text(config.stages));
  add("ring", config.ring != usual.ring, text(config.ring));
  name("target", targets[static_cast<int>(config.target)]);
  add("warps", config.warps != usual.warps, braced(config.warps));
  name("a_staging", stagings[static_cast<int>(config.a_staging)]);
  name("c_staging", stagings[static_cast<int>(config.c_staging)]);
  name("instruction", instructions[static_cast<int>(config.instruction)]);
  name("main_loop", main_loops[static_cast<int>(config.main_loop)]);
  name("first_operand", first_operands[static_cast<int>(config.first_operand)]);
  add("alignment", config.alignment != usual.alignment, text(config.alignment));
  add("resident_blocks", config.resident_blocks != usual.resident_blocks, text(config.resident_blocks));
  add("cluster", config.cluster != usual.cluster, braced(config.cluster));
  add("band", config.band != usual.band, text(config.band));
  add("stream_k", config.stream_k, "true");
  add("realign", config.realign, "true");
  add("fast_math", config.fast_math, "true");
  add("scale_sums", config.scale_sums, "true");
  return code + "}";
}

// Such as "sm_90 with 132 multiprocessors".
inline std::string gpu_key(const DeviceInfo& device) {
  return text(architecture_name(device), " with ", device.multiprocessors, " multiprocessors");
}

// A tuning file's entries as one text, which is quick both to compile and to search.
struct TunedInstances {
  std::string gpu;
  std::string lines;  // "\n<problem>: <config>" for each
  std::uint64_t checksum = 0;

  [[nodiscard]] Status check(const DeviceInfo& device) const {
    if (lines.empty() || gpu == gpu_key(device)) return {};
    return unsupported("the tuning is for ", gpu, ", but this GPU is ", gpu_key(device));
  }

  // The code of a config, or nothing.
  [[nodiscard]] std::string find(const std::string& problem) const {
    const std::string head = "\n" + problem + ": ";
    const std::size_t at = lines.find(head);
    return at == std::string::npos ? "" : lines.substr(at + head.size(), lines.find('\n', at + 1) - at - head.size());
  }
};

}  // namespace detail

// For Options::tuning, from <weft/tuning.hpp>. It may serve many threads at once.
class Tuning {
 public:
  Tuning() = default;
  explicit Tuning(detail::TunedInstances instances) : instances_(std::move(instances)) {}

 private:
  friend const detail::TunedInstances& instances_in(const Tuning& tuning) { return tuning.instances_; }

  detail::TunedInstances instances_;
};

}  // namespace weft
