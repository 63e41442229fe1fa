// wgmma. The model keeps the addresses of the registers until wgmma_wait, so they must not be temporaries.
#pragma once

#include <cstdint>

#include <weft/arch/matrix_rules.hpp>
#include <weft/arch/types.hpp>
#include <weft/emulator/wgmma.hpp>

namespace weft::detail {

inline void wgmma_fence() { emulation::control_wgmmas(emulation::wgmma_fence); }
inline void wgmma_commit() { emulation::control_wgmmas(emulation::wgmma_commit); }

template <int Pending>
void wgmma_wait() {
  emulation::control_wgmmas(emulation::wgmma_wait, Pending);
}

// The host's compiler moves no use of a register across the model's calls, which have its address.
inline void pin_register(double& /*value*/) {}
inline void pin_register(float& /*value*/) {}
inline void pin_register(std::uint32_t& /*value*/) {}
inline void pin_register(std::int32_t& /*value*/) {}

template <class T, class U, bool TransposedA, bool TransposedB, int Size>
void wgmma(Array<AccumulatorOf<T>, Size>& d, std::uint64_t a, std::uint64_t b, bool accumulate) {
  check_wgmma<T, U, 2 * Size, (TransposedA || TransposedB)>();
  emulation::wgmma({reinterpret_cast<float*>(d.items),
                    2 * Size,
                    emulation::wgmma_product<T, U>,
                    accumulate,
                    nullptr,
                    {a, TransposedA},
                    {b, TransposedB}});
}

template <class T, class U, bool TransposedB, int Size>
void wgmma(Array<AccumulatorOf<T>, Size>& d, const Words<16>& a, std::uint64_t b, bool accumulate) {
  check_wgmma<T, U, 2 * Size, TransposedB>();
  emulation::wgmma({reinterpret_cast<float*>(d.items),
                    2 * Size,
                    emulation::wgmma_product<T, U>,
                    accumulate,
                    a.items,
                    {},
                    {b, TransposedB}});
}

}  // namespace weft::detail
