// The host's side of HIP: which kernels a build holds, and how they are loaded and launched.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdlib>
#include <vector>

#include <weft/arch/devices.hpp>
#include <weft/arch/stream.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/integers.hpp>
#include <weft/core/status.hpp>

namespace weft {
namespace detail {

// The host pass does not see --offload-arch, so the front door has the kernels that every CDNA GPU runs.
constexpr bool builds_for(Target target) { return target == Target::gfx90a; }

// Whether this compilation pass can hold a target's instructions. One that cannot leaves a stub, which is never
// launched: a GPU that runs a target loads only code for itself.
#if defined(__gfx942__) || defined(__gfx950__) || !defined(__HIP_DEVICE_COMPILE__)
#define WEFT_PASS_HOLDS(target) true
#elif defined(__gfx90a__)
#define WEFT_PASS_HOLDS(target) ((target) == Target::gfx90a)
#else
#define WEFT_PASS_HOLDS(target) false
#endif

// On each of a multiprocessor's four SIMDs.
template <class Body>
constexpr int waves_per_simd(int blocks) {
  return min(ceil_div(Body::threads * blocks, 4 * warp_size), 8);
}

// The compiler cannot see dynamic shared memory, and would spare registers for blocks that it has no room for.
template <class Body>
inline constexpr int most_blocks =
    max(shared_capacity(Body::target) / max(Body::shared_bytes, 2048), Body::resident_blocks);

template <class Body, class Unit>
__global__ __attribute__((amdgpu_flat_work_group_size(Body::threads, Body::threads),
                          amdgpu_waves_per_eu(waves_per_simd<Body>(Body::resident_blocks),
                                              waves_per_simd<Body>(most_blocks<Body>)))) void
entry(typename Body::Arguments) {
  // Naming the parameter would let the compiler copy it to scratch memory.
  if constexpr (WEFT_PASS_HOLDS(Body::target)) {
    Body::run(*(const typename Body::Arguments*)__builtin_amdgcn_kernarg_segment_ptr());  // NOLINT: changes spaces
  }
}

#undef WEFT_PASS_HOLDS

template <class Body, class Unit>
Kernel kernel_of() {
  return {reinterpret_cast<const void*>(&entry<Body, Unit>), Body::target, Body::threads, Body::shared_bytes};
}

inline Status status_of(hipError_t error, const char* action) {
  if (error == hipSuccess) return {};
  static_cast<void>(hipGetLastError());  // It is reported here, so the caller's next check must not see it again.
  return {StatusCode::runtime_error, text("could not ", action, ": ", hipGetErrorString(error))};
}

// Some versions of the runtime name a current device even if there is none.
inline Result<int> current_device() {
  int count = 0;
  int ordinal = 0;
  hipError_t error = hipGetDeviceCount(&count);
  if (error == hipSuccess) error = count > 0 ? hipGetDevice(&ordinal) : hipErrorNoDevice;
  if (Status status = status_of(error, "find a GPU"); !status.ok()) return status;
  return ordinal;
}

// Only the whole, slow, set of properties holds the architecture's name, so each host thread asks once.
inline Result<DeviceInfo> device_info(int ordinal) {
  thread_local std::vector<DeviceInfo> known;
  for (const DeviceInfo& info : known) {
    if (info.ordinal == ordinal) return info;
  }
  hipDeviceProp_t properties{};
  if (Status status = status_of(hipGetDeviceProperties(&properties, ordinal), "read the GPU's properties");
      !status.ok()) {
    return status;
  }
  const auto capability = static_cast<int>(std::strtol(properties.gcnArchName + 3, nullptr, 16));  // after "gfx"
  const int multiprocessors = properties.multiProcessorCount;
  const int per_die = capability == 0x942 ? 38 : capability == 0x950 ? 32 : multiprocessors;
  return known.emplace_back(DeviceInfo{ordinal, capability, multiprocessors,
                                       static_cast<int>(properties.sharedMemPerBlock),
                                       ceil_div(multiprocessors, per_die)});
}

inline Result<LoadedKernel> load_kernel(const Kernel& kernel, const DeviceInfo& device) {
  int blocks = 0;
  const hipError_t error = hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, kernel.threads,
                                                                        static_cast<std::size_t>(kernel.shared_bytes));
  if (error == hipErrorNoBinaryForGpu || error == hipErrorInvalidDeviceFunction) {
    static_cast<void>(hipGetLastError());
    return unsupported("this file was compiled without the kernel's code for this GPU: add --offload-arch=",
                       architecture_name(device));
  }
  if (Status status = status_of(error, "load a kernel"); !status.ok()) return status;
  LoadedKernel loaded{kernel};
  loaded.resident_clusters[1] = max(blocks, 1) * device.multiprocessors;
  return loaded;
}

inline Status launch_function(const void* function, const Launch& how, void** arguments) {
  if (how.cluster != 1) return unsupported("AMD's GPUs have no clusters, but the launch asks for one of ", how.cluster);
  return status_of(
      hipLaunchKernel(function, dim3(static_cast<unsigned>(how.blocks)), dim3(static_cast<unsigned>(how.threads)),
                      arguments, static_cast<std::size_t>(how.shared_bytes), how.stream),
      "launch a kernel");
}

inline Status launch_kernel(const LoadedKernel& loaded, int blocks, int cluster, Stream stream, const void* arguments) {
  const Kernel& kernel = loaded.kernel;
  void* pointers[] = {const_cast<void*>(arguments)};
  return launch_function(kernel.function, {blocks, kernel.threads, kernel.shared_bytes, stream, cluster}, pointers);
}

}  // namespace detail

template <class... Parameters, class... Arguments>
Status launch(void (*kernel)(Parameters...), const Launch& how, const Arguments&... arguments) {
  if (Result<int> device = detail::current_device(); !device.ok()) return device.status();
  return [&](Parameters... converted) {
    void* pointers[] = {static_cast<void*>(&converted)..., nullptr};
    return detail::launch_function(reinterpret_cast<const void*>(kernel), how, pointers);
  }(arguments...);
}

}  // namespace weft
