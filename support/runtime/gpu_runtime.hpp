// The calls to CUDA's or HIP's runtime that the tests and the profiler make, under one set of names.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "support/runtime/device.hpp"

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define WEFT_RUNTIME(name) hip##name
#else
#include <cuda_runtime.h>
#define WEFT_RUNTIME(name) cuda##name
#endif

namespace weft::support {
namespace gpu {

using Error = WEFT_RUNTIME(Error_t);
inline constexpr Error success = WEFT_RUNTIME(Success);
inline constexpr auto take_last_error = WEFT_RUNTIME(GetLastError);
inline constexpr auto describe_error = WEFT_RUNTIME(GetErrorString);

inline constexpr auto count_devices = WEFT_RUNTIME(GetDeviceCount);
inline constexpr auto get_device = WEFT_RUNTIME(GetDevice);
inline constexpr auto synchronize_device = WEFT_RUNTIME(DeviceSynchronize);

inline Error allocate(void** data, std::size_t bytes) { return WEFT_RUNTIME(Malloc)(data, bytes); }
inline constexpr auto release = WEFT_RUNTIME(Free);
using Direction = WEFT_RUNTIME(MemcpyKind);
inline constexpr Direction to_device = WEFT_RUNTIME(MemcpyHostToDevice);
inline constexpr Direction to_host = WEFT_RUNTIME(MemcpyDeviceToHost);
inline constexpr auto copy = WEFT_RUNTIME(Memcpy);
inline constexpr auto fill = WEFT_RUNTIME(Memset);
inline constexpr auto fill_async = WEFT_RUNTIME(MemsetAsync);

inline constexpr unsigned non_blocking = WEFT_RUNTIME(StreamNonBlocking);
inline constexpr auto create_stream = WEFT_RUNTIME(StreamCreateWithFlags);
inline constexpr auto destroy_stream = WEFT_RUNTIME(StreamDestroy);
inline constexpr auto synchronize_stream = WEFT_RUNTIME(StreamSynchronize);

using Event = WEFT_RUNTIME(Event_t);
inline Error create_event(Event* event) { return WEFT_RUNTIME(EventCreate)(event); }
inline constexpr auto destroy_event = WEFT_RUNTIME(EventDestroy);
inline constexpr auto record_event = WEFT_RUNTIME(EventRecord);
inline constexpr auto synchronize_event = WEFT_RUNTIME(EventSynchronize);
inline constexpr auto elapsed_milliseconds = WEFT_RUNTIME(EventElapsedTime);

using Graph = WEFT_RUNTIME(Graph_t);
inline constexpr auto capture_global = WEFT_RUNTIME(StreamCaptureModeGlobal);
inline constexpr auto capture_thread_local = WEFT_RUNTIME(StreamCaptureModeThreadLocal);
inline constexpr auto begin_capture = WEFT_RUNTIME(StreamBeginCapture);
inline constexpr auto end_capture = WEFT_RUNTIME(StreamEndCapture);
inline constexpr auto destroy_graph = WEFT_RUNTIME(GraphDestroy);

using Executable = WEFT_RUNTIME(GraphExec_t);
inline Error instantiate_graph(Executable* executable, Graph graph) {
  return WEFT_RUNTIME(GraphInstantiateWithFlags)(executable, graph, 0);
}
inline constexpr auto launch_graph = WEFT_RUNTIME(GraphLaunch);
inline constexpr auto destroy_executable = WEFT_RUNTIME(GraphExecDestroy);

// warm_graph makes the next launch as quick as later ones. It may run the graph: HIP 5.2 has no upload.
#ifdef __HIP__
using Properties = hipDeviceProp_t;
inline constexpr Error out_of_memory = hipErrorOutOfMemory;
inline constexpr auto warm_graph = hipGraphLaunch;
#else
using Properties = cudaDeviceProp;
inline constexpr Error out_of_memory = cudaErrorMemoryAllocation;
inline constexpr auto warm_graph = cudaGraphUpload;
#endif
inline constexpr auto get_properties = WEFT_RUNTIME(GetDeviceProperties);

}  // namespace gpu

// Throws unless a call to the runtime succeeded. `action` completes "could not ...".
inline void check(gpu::Error error, std::string_view action) {
  if (error == gpu::success) return;
  // The runtime would report the error once more, to whoever next asks for the last one.
  static_cast<void>(gpu::take_last_error());
  const std::string message = "could not " + std::string(action) + ": " + gpu::describe_error(error);
  if (error == gpu::out_of_memory) throw OutOfDeviceMemory(message);
  throw DeviceError(message);
}

inline gpu::Properties device_properties() {
  int device = 0;
  gpu::Properties properties{};
  check(gpu::get_device(&device), "find the current device");
  check(gpu::get_properties(&properties, device), "read the device's properties");
  return properties;
}

}  // namespace weft::support

#undef WEFT_RUNTIME
