// Kernels with the faults that check_kernels.py looks for, and two without. They are compiled and never run.

__device__ __forceinline__ void wait_for_previous_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

extern "C" {

__global__ void sound(float* data, int count) {
  if (count == 0) return;
  asm volatile("prefetch.global.L2 [%0];" ::"l"(data));
  wait_for_previous_kernel();
  for (int i = 0; i < count; ++i) data[i] += data[i + count];
}

__global__ void sound_from_the_first_turn(volatile float* data) {
#pragma unroll 1
  for (long long turn = 0;; ++turn) {
    if (turn == 0) wait_for_previous_kernel();
    if (data[turn] == 0) return;
  }
}

__global__ void waits_from_the_second_turn(volatile float* data) {
#pragma unroll 1
  for (long long turn = 0;; ++turn) {
    if (turn != 0) wait_for_previous_kernel();
    if (data[turn] == 0) return;
  }
}

__global__ void loads_early(volatile float* data) {
  const float early = data[0];
  wait_for_previous_kernel();
  data[1] = early;
}

__global__ void may_skip_the_wait(float* data, int count) {
  for (int i = 0; i < count; ++i) wait_for_previous_kernel();
  data[0] = 1;
}

__global__ void __maxnreg__(24) spills(volatile float* data) {
  wait_for_previous_kernel();
  float values[48];
#pragma unroll
  for (int i = 0; i < 48; ++i) values[i] = data[i];
#pragma unroll
  for (int i = 0; i < 48; ++i) data[i] = values[47 - i];
}

// The accumulator is read while the first product may still be writing it.
__global__ void serialises(float* data, unsigned long long matrix) {
  wait_for_previous_kernel();
  float sums[4] = {};
  asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, 1, 1, 1, 0, 0;"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "l"(matrix));
    sums[0] *= 3;
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
  data[0] = sums[0] + sums[1] + sums[2] + sums[3];
}
}
