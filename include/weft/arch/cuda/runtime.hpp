// The host's side of CUDA: which kernels a build holds, and how they are loaded and launched.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <initializer_list>

#include <weft/arch/stream.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/status.hpp>

namespace weft {
namespace detail {

namespace {

// Whether the architecture flags ask for a target. The host pass cannot tell sm_90 from sm_90a, so load_kernel has
// the last word. Every build that does not ask for sm90 alone gets the sm80 kernels.
constexpr bool builds_for(Target target) {
#if defined(__CUDA_ARCH_LIST__)
  for (const int arch : {__CUDA_ARCH_LIST__}) {
    if ((arch == 900) == (target == Target::sm90)) return true;
  }
  return false;
#else
  return target != Target::automatic;
#endif
}

}  // namespace

// Whether this compilation pass can hold a target's instructions.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || !defined(__CUDA_ARCH__)
#define WEFT_PASS_HOLDS(target) true
#else
#define WEFT_PASS_HOLDS(target) (__CUDA_ARCH__ >= 800 && (target) == Target::sm80)
#endif

// A pass that cannot hold the body leaves a stub, which the host knows by its limit of one thread.
template <class Body, class Unit>
__global__ __launch_bounds__(WEFT_PASS_HOLDS(Body::target) ? Body::threads : 1,
                             Body::resident_blocks) void entry(const __grid_constant__
                                                               typename Body::Arguments arguments) {
  if constexpr (WEFT_PASS_HOLDS(Body::target)) Body::run(arguments);
}

#undef WEFT_PASS_HOLDS

// Body has: target, threads, resident_blocks, shared_bytes, Arguments, and a device function run(const Arguments&).
template <class Body, class Unit>
Kernel kernel_of() {
  return {reinterpret_cast<const void*>(&entry<Body, Unit>), Body::target, Body::threads, Body::shared_bytes};
}

// `action` completes "could not ...".
inline Status status_of(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return {};
  static_cast<void>(cudaGetLastError());  // It is reported here, so the caller's next check must not see it again.
  return {StatusCode::runtime_error, text("could not ", action, ": ", cudaGetErrorString(error))};
}

inline Result<int> current_device() {
  int ordinal = 0;
  if (Status status = status_of(cudaGetDevice(&ordinal), "find a GPU"); !status.ok()) return status;
  return ordinal;
}

inline Result<DeviceInfo> device_info(int ordinal) {
  cudaError_t error = cudaSuccess;
  const auto read = [&](cudaDeviceAttr attribute) {
    int value = 0;
    if (error == cudaSuccess) error = cudaDeviceGetAttribute(&value, attribute, ordinal);
    return value;
  };
  const DeviceInfo info{ordinal, 10 * read(cudaDevAttrComputeCapabilityMajor) + read(cudaDevAttrComputeCapabilityMinor),
                        read(cudaDevAttrMultiProcessorCount), read(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
  if (Status status = status_of(error, "read the GPU's properties"); !status.ok()) return status;
  return info;
}

class LaunchConfig {
 public:
  LaunchConfig(const Launch& launch, bool early) {
    config_.gridDim = dim3(static_cast<unsigned>(launch.blocks));
    config_.blockDim = dim3(static_cast<unsigned>(launch.threads));
    config_.dynamicSmemBytes = static_cast<std::size_t>(launch.shared_bytes);
    config_.stream = launch.stream;
    config_.attrs = attributes_;
    if (early) add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed = 1;
    if (launch.cluster > 1) {
      add(cudaLaunchAttributeClusterDimension).clusterDim = {static_cast<unsigned>(launch.cluster), 1, 1};
    }
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  [[nodiscard]] const cudaLaunchConfig_t* get() const { return &config_; }

 private:
  cudaLaunchAttributeValue& add(cudaLaunchAttributeID id) {
    attributes_[config_.numAttrs].id = id;
    return attributes_[config_.numAttrs++].val;
  }

  cudaLaunchAttribute attributes_[2]{};
  cudaLaunchConfig_t config_{};
};

inline cudaError_t allow_shared_bytes(const void* function, int bytes) {
  return cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

// Readies a kernel for the current device. The caller has checked that the device has the kernel's target and enough
// shared memory.
inline Result<LoadedKernel> load_kernel(const Kernel& kernel, const DeviceInfo& device) {
  cudaFuncAttributes attributes{};
  cudaError_t error = cudaFuncGetAttributes(&attributes, kernel.function);
  const bool no_image = error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
                        error == cudaErrorUnsupportedPtxVersion;
  if (no_image || (error == cudaSuccess && attributes.maxThreadsPerBlock < kernel.threads)) {
    if (no_image) static_cast<void>(cudaGetLastError());
    const std::string arch = text(device.capability, device.capability == 90 ? "a" : "");
    return unsupported("this file was compiled without the kernel's code for this GPU: add -gencode=arch=compute_",
                       arch, ",code=sm_", arch);
  }
  if (error == cudaSuccess) error = allow_shared_bytes(kernel.function, kernel.shared_bytes);

  LoadedKernel loaded{kernel, attributes.ptxVersion >= 90};
  int blocks = 0;
  if (error == cudaSuccess) {
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, kernel.threads,
                                                          static_cast<std::size_t>(kernel.shared_bytes));
  }
  loaded.resident_clusters[1] = blocks * device.multiprocessors;
  for (int size = 2; size <= max_cluster_blocks && kernel.target == Target::sm90 && error == cudaSuccess; ++size) {
    const LaunchConfig config({size, kernel.threads, kernel.shared_bytes, nullptr, size}, false);
    error = cudaOccupancyMaxActiveClusters(&loaded.resident_clusters[size], kernel.function, config.get());
  }
  if (Status status = status_of(error, "load a kernel"); !status.ok()) return status;
  return loaded;
}

// `arguments` points to the body's Arguments, which are copied.
inline Status launch_kernel(const LoadedKernel& loaded, int blocks, int cluster, Stream stream, const void* arguments) {
  const Kernel& kernel = loaded.kernel;
  const LaunchConfig config({blocks, kernel.threads, kernel.shared_bytes, stream, cluster}, loaded.waits_for_previous);
  void* pointers[] = {const_cast<void*>(arguments)};
  cudaError_t error = cudaLaunchKernelExC(config.get(), kernel.function, pointers);
  // A new context, as after cudaDeviceReset, has forgotten the allowance.
  if (error == cudaErrorInvalidValue && allow_shared_bytes(kernel.function, kernel.shared_bytes) == cudaSuccess) {
    static_cast<void>(cudaGetLastError());
    error = cudaLaunchKernelExC(config.get(), kernel.function, pointers);
  }
  return status_of(error, "launch a kernel");
}

// The driver's function is looked up at run time and declared here, so a build needs neither -lcuda nor cuda.h.
inline Status encode_tensor_map(TensorMap& map, const TensorMapSpec& spec) {
  using Encode = int (*)(TensorMap*, int type, std::uint32_t rank, const void* data, const std::int64_t* extents,
                         const std::int64_t* strides, const int* box, const int* steps, int interleave, int swizzle,
                         int l2_promotion, int fill);
  static const Encode encode = [] {
    void* function = nullptr;
    static_cast<void>(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault));
    return reinterpret_cast<Encode>(function);
  }();
  if (encode == nullptr) return unsupported("TMA needs a driver for CUDA 12.0 or later");

  const std::int64_t extents[] = {spec.inner, spec.outer, spec.planes};
  const std::int64_t strides[] = {spec.stride_bytes, spec.planes == 1 ? spec.stride_bytes : spec.plane_stride_bytes};
  const int box[] = {spec.box_inner, spec.box_outer, 1};
  const int steps[] = {1, 1, 1};
  const int unsigned_type = spec.element_bytes / 2;  // 0, 1 and 2 are uint8, uint16 and uint32
  const int line_bytes = spec.box_inner * spec.element_bytes;
  const int swizzle = !spec.swizzled ? 0 : line_bytes == 128 ? 3 : line_bytes / 32;
  constexpr int promote_to_256_bytes = 3;
  const int error =
      encode(&map, unsigned_type, 3, spec.data, extents, strides, box, steps, 0, swizzle, promote_to_256_bytes, 0);
  if (error != 0) return {StatusCode::runtime_error, text("could not encode a tensor map: driver error ", error)};
  return {};
}

}  // namespace detail

// kernel<<<...>>>(arguments...) in a form that the emulator's compilers can parse too.
template <class... Parameters, class... Arguments>
Status launch(void (*kernel)(Parameters...), const Launch& how, const Arguments&... arguments) {
  cudaError_t error = detail::allow_shared_bytes(reinterpret_cast<const void*>(kernel), how.shared_bytes);
  if (error == cudaSuccess) error = cudaLaunchKernelEx(detail::LaunchConfig(how, false).get(), kernel, arguments...);
  return detail::status_of(error, "launch a kernel");
}

}  // namespace weft
