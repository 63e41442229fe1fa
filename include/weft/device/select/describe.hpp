// A Config's name.
#pragma once

#include <string>

#include <weft/core/interface/config.hpp>
#include <weft/core/interface/status.hpp>

namespace weft {

// Such as "sm90_128x256x64_wgmma_specialised_b-shared_w8x1x1_s4_cluster2x1x1". It is for people, and may change.
// What is automatic or usual is left out.
inline std::string to_string(const Config& config) {
  using detail::text;
  const auto shape = [](Shape s) { return text(s.m, "x", s.n, "x", s.k); };
  constexpr const char* targets[] = {"",      "sm80_",       "sm90_",  "gfx90a_", "gfx942_",
                                     "sm89_", "sm90_plain_", "sm120_", "gfx950_"};
  std::string name = targets[static_cast<int>(config.target)] + shape(config.tile);
  const auto add = [&](bool applies, const auto&... parts) { name += applies ? text("_", parts...) : ""; };

  add(config.instruction == Instruction::wgmma, "wgmma");
  add(config.instruction == Instruction::mma_sync, "mma");
  add(config.instruction == Instruction::mfma_16x16, "mfma16");
  add(config.instruction == Instruction::mfma_32x32, "mfma32");
  add(config.instruction == Instruction::fma, "fma");
  add(config.instruction == Instruction::split_float, "split-float");
  add(config.fast_math, "fast");
  add(config.scale_sums, "scale-sums");
  add(config.main_loop == MainLoop::warp_specialised, "specialised");
  add(config.main_loop == MainLoop::multistage, "multistage");
  add(config.a_staging == Staging::direct, "a-direct");
  add(config.b_staging == Staging::direct, "b-direct");
  add(config.b_staging == Staging::shared, "b-shared");
  add(config.c_staging == Staging::direct, "c-direct");
  add(config.first_operand == FirstOperand::b, "b-first");
  add(config.warps != Shape{}, "w", shape(config.warps));
  add(config.stages > 0, "s", config.stages);
  add(config.ring > 1, "r", config.ring);
  add(config.alignment != Config{}.alignment, "align", config.alignment);
  add(config.resident_blocks != 1, "resident", config.resident_blocks);
  add(config.cluster != Config{}.cluster, "cluster", shape(config.cluster));
  add(config.band > 0, "band", config.band);
  add(config.stream_k, "stream-k");
  add(config.split_k != 1, "split-k", config.split_k);
  return name;
}

}  // namespace weft
