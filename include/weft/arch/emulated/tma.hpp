// The tensor memory accelerator. There is no cache, so prefetches only check their operands and hints do nothing.
#pragma once

#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/emulator/tma.hpp>

namespace weft::detail {

inline void prefetch_tensor_map(const TensorMap& map) { emulation::decode_tensor_map(&map); }

template <class Corner = BoxCorner>
void tma_load(void* to, const TensorMap& map, const Corner& at, Barrier* barrier, Reuse /*reuse*/) {
  emulation::tma_load(to, emulation::locate_box(&map, at), barrier, 1U << emulation::own_rank());
}

template <class Corner = BoxCorner>
void tma_multicast(void* to, const TensorMap& map, const Corner& at, Barrier* barrier, Reuse /*reuse*/,
                   std::uint16_t blocks) {
  emulation::require_sm90a("multicast");
  emulation::tma_load(to, emulation::locate_box(&map, at), barrier, blocks);
}

inline void tma_prefetch(const TensorMap& map, BoxCorner at) { emulation::locate_box(&map, at); }

template <class Corner = BoxCorner>
void tma_store(const TensorMap& map, const Corner& at, const void* from, Reuse /*reuse*/) {
  emulation::tma_store(emulation::locate_box(&map, at), from);
}

inline void rewrite_tensor_map(TensorMap* to, const TensorMap& pattern, const MatrixPlace& matrix) {
  emulation::require_sm90a("rewriting a tensor map");
  emulation::rewrite_tensor_map(to, &pattern, matrix);
}

inline void acquire_tensor_map(const TensorMap& map) { emulation::this_lane().acquired_maps.push_back(&map); }

template <int Pending>
void wait_tma_stores() {
  emulation::wait_tma_stores(Pending);
}

}  // namespace weft::detail
