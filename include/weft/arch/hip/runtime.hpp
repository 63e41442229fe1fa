// The host's side of HIP: which kernels a build holds, and how they are loaded and launched. ../kernel.hpp says why
// these are static.
#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdlib>
#include <vector>

#include <weft/arch/devices.hpp>
#include <weft/arch/kernel.hpp>
#include <weft/core/integers.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/core/per_thread.hpp>

namespace weft {
namespace detail {

// The host pass does not see --offload-arch, so the selector has the kernels that every CDNA GPU runs, and gfx950's.
constexpr bool builds_for(Target target) { return target == Target::gfx90a || target == Target::gfx950; }

static inline Status status_of(hipError_t error, const char* action) {
  if (error == hipSuccess) return {};
  static_cast<void>(hipGetLastError());  // It is reported here, so the caller's next check must not see it again.
  return {StatusCode::runtime_error, text("could not ", action, ": ", hipGetErrorString(error))};
}

// Some versions of the runtime name a current device even if there is none.
static inline Result<int> current_device() {
  int count = 0;
  int ordinal = 0;
  hipError_t error = hipGetDeviceCount(&count);
  if (error == hipSuccess) error = count > 0 ? hipGetDevice(&ordinal) : hipErrorNoDevice;
  if (Status status = status_of(error, "find a GPU"); !status.ok()) return status;
  return ordinal;
}

// Only the whole, slow, set of properties holds the architecture's name, so each host thread asks once.
static inline Result<DeviceInfo> device_info(int ordinal) {
  auto* known = per_thread<std::vector<DeviceInfo>>();
  if (known != nullptr) {
    for (const DeviceInfo& info : *known) {
      if (info.ordinal == ordinal) return info;
    }
  }
  hipDeviceProp_t properties{};
  if (Status status = status_of(hipGetDeviceProperties(&properties, ordinal), "read the GPU's properties");
      !status.ok()) {
    return status;
  }
  const auto capability = static_cast<int>(std::strtol(properties.gcnArchName + 3, nullptr, 16));  // after "gfx"
  const int multiprocessors = properties.multiProcessorCount;
  const int per_die = capability == 0x942 ? 38 : capability == 0x950 ? 32 : multiprocessors;
  const DeviceInfo info{ordinal, capability, multiprocessors, static_cast<int>(properties.sharedMemPerBlock),
                        ceil_div(multiprocessors, per_die)};
  if (known != nullptr) known->push_back(info);
  return info;
}

static inline Result<DeviceInfo> device_of(Stream /*stream*/) {
  const Result<int> ordinal = current_device();
  return ordinal.ok() ? device_info(ordinal.value()) : ordinal.status();
}

static inline Result<LoadedKernel> load_kernel(const Kernel& kernel, const DeviceInfo& device) {
  hipFuncAttributes attributes{};
  hipError_t error = hipFuncGetAttributes(&attributes, kernel.function);
  const bool no_image = error == hipErrorNoBinaryForGpu || error == hipErrorInvalidDeviceFunction;
  if (no_image || (error == hipSuccess && attributes.maxThreadsPerBlock < kernel.threads)) {
    if (no_image) static_cast<void>(hipGetLastError());
    return unsupported("this file was compiled without the kernel's code for this GPU: add --offload-arch=",
                       architecture_name(device));
  }
  int blocks = 0;
  if (error == hipSuccess) {
    error = hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, kernel.threads,
                                                         static_cast<std::size_t>(kernel.shared_bytes));
  }
  if (Status status = status_of(error, "load a kernel"); !status.ok()) return status;
  LoadedKernel loaded{kernel};
  loaded.resident_clusters[1] = max(blocks, 1) * device.multiprocessors;
  return loaded;
}

static inline Status launch_function(const void* function, const Launch& how, void** arguments) {
  if (how.cluster != 1) return unsupported("AMD's GPUs have no clusters, but the launch asks for one of ", how.cluster);
  return status_of(
      hipLaunchKernel(function, dim3(static_cast<unsigned>(how.blocks)), dim3(static_cast<unsigned>(how.threads)),
                      arguments, static_cast<std::size_t>(how.shared_bytes), how.stream),
      "launch a kernel");
}

static inline Status launch_kernel(const LoadedKernel& loaded, int blocks, int cluster, Stream stream,
                                   const void* arguments) {
  const Kernel& kernel = loaded.kernel;
  void* pointers[] = {const_cast<void*>(arguments)};
  return launch_function(kernel.function, {blocks, kernel.threads, kernel.shared_bytes, stream, cluster}, pointers);
}

// Whether this compilation pass can hold a body's instructions. A generic code object has no fp8, since gfx942 and
// gfx950 encode that differently.
template <class Body>
constexpr bool pass_holds() {
  [[maybe_unused]] constexpr bool fnuz = Body::target == Target::gfx942 && requires { requires Body::fp8; };
#if !defined(__HIP_DEVICE_COMPILE__)
  return true;
#elif defined(__gfx950__)
  return !fnuz;
#elif defined(__gfx942__)
  return Body::target != Target::gfx950;
#elif defined(__gfx9_4_generic__)
  return Body::target != Target::gfx950 && !fnuz;
#elif defined(__gfx90a__)
  return Body::target == Target::gfx90a;
#else
  return false;
#endif
}

// On each of a multiprocessor's four SIMDs.
constexpr int waves_per_simd(int threads, int blocks) { return min(ceil_div(threads * blocks, 4 * warp_size), 8); }

// The compiler cannot see dynamic shared memory, and would spare registers for blocks that it has no room for.
template <class Body>
inline constexpr int most_blocks =
    max(capabilities_of(Body::target).most_shared_bytes / max(Body::shared_bytes, 2048), Body::resident_blocks);

// A pass that cannot hold the body leaves a stub, which the host knows by its limit of one thread.
template <class Body>
inline constexpr int thread_limit = pass_holds<Body>() ? Body::threads : 1;

template <class Body>
static __global__ __attribute__((amdgpu_flat_work_group_size(thread_limit<Body>, thread_limit<Body>),
                                 amdgpu_waves_per_eu(waves_per_simd(Body::threads, Body::resident_blocks),
                                                     waves_per_simd(Body::threads, most_blocks<Body>)))) void
entry(typename Body::Arguments) {
  if constexpr (pass_holds<Body>()) {
    // Naming the parameter would let the compiler copy it to scratch memory.
    Body::run(*(const typename Body::Arguments*)__builtin_amdgcn_kernarg_segment_ptr());  // NOLINT: changes spaces
  } else {
    __builtin_trap();
  }
}

template <class Body>
static Kernel kernel_of() {
  return {.function = reinterpret_cast<const void*>(&entry<Body>),
          .target = Body::target,
          .threads = Body::threads,
          .shared_bytes = Body::shared_bytes,
          .argument_bytes = sizeof(typename Body::Arguments),
          .load = &load_kernel,
          .launch = &launch_kernel};
}

}  // namespace detail

template <class... Parameters, class... Arguments>
static Status launch(void (*kernel)(Parameters...), const Launch& how, const Arguments&... arguments) {
  if (Result<int> device = detail::current_device(); !device.ok()) return device.status();
  return [&](Parameters... converted) {
    void* pointers[] = {static_cast<void*>(&converted)..., nullptr};
    return detail::launch_function(reinterpret_cast<const void*>(kernel), how, pointers);
  }(arguments...);
}

}  // namespace weft
