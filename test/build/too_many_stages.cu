// Must not compile: eight stages of this tile need 384 KiB of shared memory.
#include <weft/gemm.hpp>

constexpr weft::Config config{.tile = {128, 256, 64}, .b_staging = weft::Staging::shared, .stages = 8};

weft::Status multiply(const weft::bf16* a, const weft::bf16* b, weft::bf16* c) {
  return weft::gemm<config>(weft::row_major(a, 512, 512), weft::col_major(b, 512, 512), weft::row_major(c, 512, 512));
}
