// A shared library that launches kernels in each way but the selector's. It is compiled twice.
#include <weft/quantised.hpp>

#include "test/process/ones.hpp"

static __global__ void copy_first(const weft::bf16* from, weft::bf16* to) { *to = *from; }

constexpr weft::Quantisation int4_groups{};

extern "C" int run() {
  return check([](auto ones, auto c) {
    void* scratch = nullptr;
    constexpr std::size_t bytes = 1 << 16;
    if (cudaMalloc(&scratch, 2 * bytes) != cudaSuccess)
      return weft::Status(weft::StatusCode::runtime_error, "no memory");
    const std::span buffer(static_cast<std::byte*>(scratch), bytes);
    const auto codes = weft::row_major(static_cast<std::int8_t*>(scratch) + bytes, side, side);
    const weft::Status steps[] = {
        weft::launch(copy_first, {}, ones.data, static_cast<weft::bf16*>(scratch)), weft::pack(ones, buffer).status(),
        weft::pack(weft::quantised<int4_groups>(codes, weft::row_major(ones.data, 1, side)), buffer).status()};
    for (const weft::Status& status : steps) {
      if (!status.ok()) return status;
    }
    return weft::gemm<config>(ones, ones, c);
  });
}
