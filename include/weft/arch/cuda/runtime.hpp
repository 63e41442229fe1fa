// The host's side of CUDA: which kernels a build holds, and how they are loaded and launched. ../kernel.hpp says why
// these are static.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <initializer_list>

#include <weft/arch/cuda/driver.hpp>
#include <weft/arch/cuda/execution.hpp>
#include <weft/arch/kernel.hpp>
#include <weft/core/interface/status.hpp>

namespace weft {
namespace detail {

// Whether the architecture flags ask for a target, unless WEFT_TARGET names the only one. The host pass cannot tell
// sm_90 from sm_90a, so either asks for sm90 and for sm90_plain, and load_kernel has the last word.
static constexpr bool builds_for(Target target) {
#if defined(WEFT_TARGET)
  return target == Target::WEFT_TARGET;
#elif defined(__CUDA_ARCH_LIST__)
  for (const int arch : {__CUDA_ARCH_LIST__}) {
    if (target == plain_target_for(arch / 10) || (target == Target::sm90 && arch == 900)) return true;
  }
  return false;
#else
  return target == Target::sm80 || target == Target::sm90;
#endif
}

// `action` completes "could not ...".
static inline Status status_of(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return {};
  static_cast<void>(cudaGetLastError());  // It is reported here, so the caller's next check must not see it again.
  return {StatusCode::runtime_error, text("could not ", action, ": ", cudaGetErrorString(error))};
}

static inline Result<int> current_device() {
  int ordinal = 0;
  if (Status status = status_of(cudaGetDevice(&ordinal), "find a GPU"); !status.ok()) return status;
  return ordinal;
}

// Of the whole GPU.
static inline Result<DeviceInfo> device_info(int ordinal) {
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

// The driver's functions are shared by all files, so they must be told which null stream this one means.
static inline Stream named(Stream stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return stream == nullptr ? cudaStreamPerThread : stream;
#else
  return stream;
#endif
}

// As much of the current device as a stream's kernels run on. That follows the stream's context, whichever is current.
static inline Result<DeviceInfo> device_of(Stream stream) {
  const Result<int> ordinal = current_device();
  if (!ordinal.ok()) return ordinal.status();
  const Result<DeviceInfo> whole = device_info(ordinal.value());
  if (!whole.ok()) return whole.status();
  if (driver().stream_context == nullptr || driver().context_id == nullptr) {
    return unsupported("Weft needs a driver for CUDA 12.0 or later");
  }

  DeviceInfo info = whole.value();
  unsigned long long id = 0;
  const auto find_context = [&] {
    const int error = driver().stream_context(named(stream), &info.context);
    return error != 0 ? error : driver().context_id(info.context, &id);
  };
  // A new thread has no current context, and nor has one that called cudaDeviceReset, until the runtime gives it one.
  if (find_context() != 0) {
    if (Status status = status_of(cudaSetDevice(info.ordinal), "find a GPU"); !status.ok()) return status;
    if (const int error = find_context(); error != 0) {
      return Status(StatusCode::runtime_error, text("could not find the stream's context: driver error ", error));
    }
  }
  info.context_id = id;

  DeviceResource part{};
  if (driver().context_resource != nullptr &&
      driver().context_resource(info.context, &part, DeviceResource::of_multiprocessors) == 0) {
    info.withheld_multiprocessors = info.multiprocessors - static_cast<int>(part.multiprocessors);
    info.multiprocessors = static_cast<int>(part.multiprocessors);
  }
  return info;
}

// The runtime answers for the current context, so this makes a device's current while it lives.
class ContextScope {
 public:
  explicit ContextScope(const DeviceInfo& device)
      : pushed_(device.context != nullptr && driver().push_context(device.context) == 0) {}
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    void* popped = nullptr;
    if (pushed_) driver().pop_context(&popped);
  }

 private:
  bool pushed_;
};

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

static inline cudaError_t allow_shared_bytes(const void* function, int bytes) {
  return cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

static inline Result<LoadedKernel> load_kernel(const Kernel& kernel, const DeviceInfo& device) {
  const ContextScope scope(device);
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
  std::size_t offset = 0;
  std::size_t bytes = 0;
  if (error == cudaSuccess) error = cudaFuncGetParamInfo(kernel.function, 0, &offset, &bytes);
  if (error == cudaSuccess && static_cast<int>(bytes) != kernel.argument_bytes) {
    return unsupported("the kernel's arguments have ", kernel.argument_bytes, " bytes on the host, but ", bytes,
                       " on the device. nvcc does that to a struct with a [[no_unique_address]] member");
  }
  if (error == cudaSuccess) error = allow_shared_bytes(kernel.function, kernel.shared_bytes);

  LoadedKernel loaded{kernel, attributes.ptxVersion >= 90};
  int blocks = 0;
  if (error == cudaSuccess) {
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, kernel.threads,
                                                          static_cast<std::size_t>(kernel.shared_bytes));
  }
  loaded.resident_clusters[1] = blocks * device.multiprocessors;
  int largest = 1;
  if (capabilities_of(kernel.target).clusters && error == cudaSuccess) {
    const LaunchConfig config({max_cluster_blocks, kernel.threads, kernel.shared_bytes}, false);
    error = cudaOccupancyMaxPotentialClusterSize(&largest, kernel.function, config.get());
  }
  for (int size = 2; size <= largest && size <= max_cluster_blocks && error == cudaSuccess; ++size) {
    const LaunchConfig config({size, kernel.threads, kernel.shared_bytes, nullptr, size}, false);
    error = cudaOccupancyMaxActiveClusters(&loaded.resident_clusters[size], kernel.function, config.get());
  }
  if (Status status = status_of(error, "load a kernel"); !status.ok()) return status;
  return loaded;
}

static inline Status launch_kernel(const LoadedKernel& loaded, int blocks, int cluster, Stream stream,
                                   const void* arguments) {
  const Kernel& kernel = loaded.kernel;
  const LaunchConfig config({blocks, kernel.threads, kernel.shared_bytes, stream, cluster}, loaded.waits_for_previous);
  void* pointers[] = {const_cast<void*>(arguments)};
  return status_of(cudaLaunchKernelExC(config.get(), kernel.function, pointers), "launch a kernel");
}

// Whether this compilation pass holds a body's code. One that is `exclusive` is left to the passes for its own target.
template <class Body>
static constexpr bool pass_holds() {
#if !defined(__CUDA_ARCH__)
  return true;
#else
  if constexpr (requires { requires Body::exclusive; }) return pass_target == Body::target;
  return __CUDA_ARCH__ >= 800 && has_instructions_of(pass_target, Body::target);
#endif
}

template <class Body>
static constexpr bool is_held = pass_holds<Body>();

// A pass that cannot hold the body leaves a stub, which the host knows by its limit of one thread.
template <class Body>
static __global__ __launch_bounds__(is_held<Body> ? Body::threads : 1,
                                    Body::resident_blocks) void entry(const __grid_constant__
                                                                      typename Body::Arguments arguments) {
  if constexpr (is_held<Body>) {
    Body::run(arguments);
  } else {
    __trap();
  }
}

// Body has: target, threads, resident_blocks, shared_bytes, Arguments, and a device function run(const Arguments&).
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

// kernel<<<...>>>(arguments...) in a form that the emulator's compilers can parse too.
template <class... Parameters, class... Arguments>
static Status launch(void (*kernel)(Parameters...), const Launch& how, const Arguments&... arguments) {
  cudaError_t error = detail::allow_shared_bytes(reinterpret_cast<const void*>(kernel), how.shared_bytes);
  if (error == cudaSuccess) error = cudaLaunchKernelEx(detail::LaunchConfig(how, false).get(), kernel, arguments...);
  return detail::status_of(error, "launch a kernel");
}

}  // namespace weft
