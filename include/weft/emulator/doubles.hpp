// Both vendors' matrix instructions for double. Each sum is a chain of fused multiply-adds, in the order of K.
#pragma once

#include <weft/emulator/scheduler.hpp>

namespace weft::detail::emulation {

struct DoubleOperands {
  double* d;
  const double* a;
  const double* b;
};

// 16 x 8 x 8. Lane 4 r + q has columns q and q + 4 of A's rows r and r + 8, and those rows of B's column r. It has
// columns 2 q and 2 q + 1 of D's rows r and r + 8.
inline void perform_mma_of_doubles(Warp& warp) {
  const auto of = [&](int lane) -> const DoubleOperands& { return operands_of<DoubleOperands>(warp.lanes[lane]); };
  for (int lane = 0; lane < lanes_per_warp; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const int column = lane % 4 * 2 + i % 2;
      double& sum = of(lane).d[i];
      for (int k = 0; k < 8; ++k) {
        sum = __builtin_fma(of(lane / 4 * 4 + k % 4).a[k / 4 * 2 + i / 2], of(column * 4 + k % 4).b[k / 4], sum);
      }
    }
  }
}

// 16 x 16 x 4. A[i][k] is in lane i + 16 k, B[k][j] in lane j + 16 k, and D[i][j] is value i / 4 of lane j + 16 (i %
// 4).
inline void perform_mfma_of_doubles(Warp& warp) {
  const auto of = [&](int lane) -> const DoubleOperands& { return operands_of<DoubleOperands>(warp.lanes[lane]); };
  for (int lane = 0; lane < lanes_per_warp; ++lane) {
    for (int i = 0; i < 4; ++i) {
      double& sum = of(lane).d[i];
      for (int k = 0; k < lanes_per_warp / 16; ++k) {
        sum = __builtin_fma(*of(4 * i + lane / 16 + 16 * k).a, *of(lane % 16 + 16 * k).b, sum);
      }
    }
  }
}

inline constexpr WarpInstruction double_mma{"mma.sync", &perform_mma_of_doubles};
inline constexpr WarpInstruction double_mfma{
    .name = "MFMA", .perform = &perform_mfma_of_doubles, .orders_memory = false};

WEFT_MODEL void mma_sync_of_doubles(double* d, const double* a, const double* b) {
  require_nvidia(double_mma.name);
  DoubleOperands operands{d, a, b};
  converge(double_mma, &operands);
}

WEFT_MODEL void mfma_of_doubles(double* d, double a, double b) {
  require_amd(double_mfma.name);
  DoubleOperands operands{d, &a, &b};
  converge(double_mfma, &operands);
}

}  // namespace weft::detail::emulation
