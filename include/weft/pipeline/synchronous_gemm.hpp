// The block GEMM as a user's own pipeline gets it. It makes the fences and the waits that Weft's pipelines make for
// themselves, so when accumulate returns, the warp has finished with the stage and the slot.
#pragma once

#include <weft/block/block_gemm.hpp>

namespace weft::detail {

template <class Tiled, class Gemm>
class SynchronousGemm : public Gemm {
  static constexpr bool by_tma = Tiled::has_tma;

 public:
  static constexpr int lag = 0;

  using Gemm::Gemm;

  template <class A, class B>
  WEFT_DEVICE void accumulate(const A& a, const B& b) {
    // wgmma reads through the async proxy, and sees what a thread wrote only after that thread's fence.
    if constexpr (Tiled::Atom::asynchronous && !by_tma) {
      fence_async_proxy();
      sync_threads(multipliers_barrier, Tiled::threads);
    }
    Gemm::accumulate(a, b);
    if constexpr (Tiled::Atom::asynchronous) wgmma_wait<0>();
    // TMA could overtake loads from the stage that are still queued.
    if constexpr (by_tma) {
      fence_async_proxy();
      sync_warp();
    }
  }
};

}  // namespace weft::detail
