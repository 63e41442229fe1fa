#pragma once

#include <cuda_runtime.h>

#include <string>
#include <string_view>

#include "instances/device.hpp"

namespace weft::catalog {

// Throws unless a call to the CUDA runtime succeeded. `action` completes "could not ...".
inline void check(cudaError_t error, std::string_view action) {
  if (error == cudaSuccess) return;
  // The runtime would report the error once more, to whoever next asks for the last one.
  static_cast<void>(cudaGetLastError());
  const std::string message = "could not " + std::string(action) + ": " + cudaGetErrorString(error);
  if (error == cudaErrorMemoryAllocation) throw OutOfDeviceMemory(message);
  throw DeviceError(message);
}

}  // namespace weft::catalog
