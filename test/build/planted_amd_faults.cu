// Kernels with the faults that check_amd_kernels.py looks for, and some without. They are compiled and never run.
// Assembly keeps the compiler from mending them.
#include <hip/hip_runtime.h>

#include <weft/core/interface/config.hpp>
#include <weft/formats/quantised/quantisation.hpp>

using weft::Staging;

// One wave, for which a K block is two MFMAs, and 16 bytes a lane of each operand.
constexpr weft::Config config_for(Staging a, Staging b, int alignment = 16) {
  return {.tile = {16, 16, 32}, .b_staging = b, .ring = 2, .warps = {1, 1, 1}, .a_staging = a, .alignment = alignment};
}

// The checker reads the config from this part of a kernel's name.
template <weft::Config config>
struct GridwiseGemm {};

using Shared = GridwiseGemm<config_for(Staging::shared, Staging::shared)>;
using DirectB = GridwiseGemm<config_for(Staging::shared, Staging::direct)>;
using DirectAB = GridwiseGemm<config_for(Staging::direct, Staging::direct)>;
using Unaligned = GridwiseGemm<config_for(Staging::shared, Staging::shared, 2)>;
using Large = GridwiseGemm<weft::Config{
    .tile = {64, 64, 16}, .b_staging = Staging::shared, .ring = 2, .warps = {1, 1, 1}, .a_staging = Staging::shared}>;

template <class Gemm, weft::Quantisation quantisation>
struct WithCodes {};
using Int4 = WithCodes<Shared, weft::Quantisation{weft::Codes::int4, 128}>;

template <class Gemm>
struct DescribedOperand {};

#define LOAD "buffer_load_dwordx4 v[0:3], v4, s[0:3], 0 offen\n s_waitcnt vmcnt(1)\n"
#define WRITE "ds_write_b128 v4, v[0:3]\n"
#define READ "ds_read2_b64 v[0:3], v4 offset1:1\n"
#define MFMA "v_mfma_f32_16x16x16f16 v[8:11], v[0:1], v[2:3], v[8:11]\n"
#define MULTIPLY MFMA MFMA
#define DRAIN "s_waitcnt vmcnt(0) lgkmcnt(0)\n"
#define REPEATED(count, code) ".rept " #count "\n" code ".endr\n"
#define AWAIT_READS "s_waitcnt lgkmcnt(0)\n"

// As in a real kernel, the loop over tiles has narrow loads, waits and writes to LDS, which are no faults there.
#define PLANT(name, Gemm, k_block)                                                            \
  template <class>                                                                            \
  __global__ void name(int tiles, int rounds) {                                               \
    _Pragma("unroll 1") for (int i = 0; i < tiles; ++i) {                                     \
      _Pragma("unroll 1") for (int k = 0; k < rounds; ++k) { asm volatile(k_block k_block); } \
      asm volatile("global_load_dword v0, v[4:5], off\n" DRAIN WRITE);                        \
    }                                                                                         \
  }                                                                                           \
  template __global__ void name<Gemm>(int, int)

PLANT(sound_shared, Shared, LOAD WRITE WRITE READ READ MULTIPLY);
PLANT(sound_direct_b, DirectB, LOAD WRITE READ MULTIPLY);
PLANT(sound_direct_a_and_b, DirectAB, LOAD MULTIPLY);
PLANT(sound_unaligned, Unaligned, "global_load_ushort v0, v[4:5], off\n" DRAIN MULTIPLY);
PLANT(sound_large, Large, AWAIT_READS "s_barrier\n" LOAD READ REPEATED(16, MFMA));
PLANT(sound_int4, Int4, LOAD MULTIPLY REPEATED(20, "v_mov_b32 v0, v1\n"));
PLANT(sound_described, DescribedOperand<Shared>, LOAD MULTIPLY);

PLANT(fetches_scalar, DescribedOperand<Shared>, LOAD "v_readlane_b32 s4, v5, 0\n" MULTIPLY);
PLANT(waits_for_reads, Large, "s_barrier\n" LOAD READ AWAIT_READS REPEATED(16, MFMA));
PLANT(converts_slowly, Int4, LOAD MULTIPLY REPEATED(30, "v_mov_b32 v0, v1\n"));
PLANT(never_multiplies, Shared, LOAD);
PLANT(multiplies_half, Shared, LOAD MFMA);
PLANT(never_loads, Shared, MULTIPLY);
PLANT(loads_8_bytes, Shared, LOAD "buffer_load_dwordx2 v[0:1], v4, s[0:3], 0 offen\n" MULTIPLY);
PLANT(loads_without_bounds, Shared, LOAD "global_load_dwordx4 v[0:3], v[4:5], off\n" MULTIPLY);
PLANT(drains, Shared, LOAD DRAIN MULTIPLY);
PLANT(writes_b, DirectB, LOAD WRITE WRITE READ MULTIPLY);
PLANT(reads_b, DirectB, LOAD WRITE READ READ MULTIPLY);
PLANT(reads_direct_a, DirectAB, LOAD READ MULTIPLY);
PLANT(permutes, DirectAB, LOAD "ds_bpermute_b32 v0, v4, v1\n" MULTIPLY);
PLANT(has_no_config, GridwiseGemm<weft::Config{.tile = {16}}>, LOAD MULTIPLY);

// The wait lies after the kernel's end, and still inside the loop.
template <class>
__global__ void drains_out_of_line() {
  asm volatile("1:\n" LOAD MULTIPLY "s_cbranch_scc0 3f\n 2:\n" LOAD MULTIPLY
               "s_cbranch_scc1 1b\n s_endpgm\n"
               "3:\n" DRAIN "s_branch 2b");
}
template __global__ void drains_out_of_line<Shared>();

extern "C" {

__global__ void uses_scratch(int* data) {
  volatile int values[16];
  values[data[0]] = 1;
  data[1] = values[data[2]];
}

__global__ __attribute__((amdgpu_num_vgpr(16))) void spills_vectors(volatile float* data) {
  float values[96];
#pragma unroll
  for (int i = 0; i < 96; ++i) values[i] = data[i];
#pragma unroll
  for (int i = 0; i < 96; ++i) data[i] = values[95 - i];
}

__global__ void spills_scalars() {
  int values[128];
#pragma unroll
  for (int& value : values) asm volatile("s_mov_b32 %0, 0" : "=s"(value));
#pragma unroll
  for (const int value : values) asm volatile("s_cmp_eq_u32 %0, 0" ::"s"(value));
}
}
