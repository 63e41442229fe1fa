// The tensor memory accelerator. There is no cache, so prefetches only check their operands and hints do nothing.
#pragma once

#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/emulator/tma.hpp>

namespace weft::detail {

inline void prefetch_tensor_map(const TensorMap& map) { emulation::decode_tensor_map(&map); }

inline void tma_load(void* to, const TensorMap& map, BoxCorner at, Barrier* barrier, Reuse /*reuse*/) {
  emulation::tma_load(to, &map, at, barrier, 1U << emulation::own_rank());
}

inline void tma_multicast(void* to, const TensorMap& map, BoxCorner at, Barrier* barrier, Reuse /*reuse*/,
                          std::uint16_t blocks) {
  emulation::tma_load(to, &map, at, barrier, blocks);
}

inline void tma_prefetch(const TensorMap& map, BoxCorner at) { emulation::locate_box(&map, at); }

inline void tma_store(const TensorMap& map, BoxCorner at, const void* from, Reuse /*reuse*/) {
  emulation::tma_store(&map, at, from);
}

template <int Pending>
void wait_tma_stores() {
  emulation::wait_tma_stores(Pending);
}

}  // namespace weft::detail
