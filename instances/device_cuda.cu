#include <cuda_runtime.h>

#include <string>

#include "instances/cuda_check.hpp"
#include "instances/device.hpp"

namespace weft::catalog {
namespace {

void wait_for_device() { check(cudaDeviceSynchronize(), "finish the device's work"); }

void copy(void* destination, const void* source, std::size_t bytes, cudaMemcpyKind kind) {
  wait_for_device();
  check(cudaMemcpy(destination, source, bytes, kind), "copy memory");
  // A copy from pageable memory returns once it is staged, before it has arrived.
  wait_for_device();
}

}  // namespace

bool has_device() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

std::string device_name() {
  int device = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device), "find the current device");
  check(cudaGetDeviceProperties(&properties, device), "read the device's properties");
  return properties.name;
}

void copy_to_device(void* destination, const void* source, std::size_t bytes) {
  copy(destination, source, bytes, cudaMemcpyHostToDevice);
}

void copy_to_host(void* destination, const void* source, std::size_t bytes) {
  copy(destination, source, bytes, cudaMemcpyDeviceToHost);
}

void fill_bytes(void* destination, std::uint8_t value, std::size_t bytes) {
  wait_for_device();
  check(cudaMemset(destination, value, bytes), "fill memory");
  wait_for_device();
}

void synchronize(Stream stream) { check(cudaStreamSynchronize(stream), "finish the stream's work"); }

std::byte* DeviceBuffer::allocate(std::size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes), "allocate " + std::to_string(bytes) + " bytes on the device");
  return static_cast<std::byte*>(data);
}

void DeviceBuffer::Free::operator()(std::byte* data) const { static_cast<void>(cudaFree(data)); }

DeviceStream::DeviceStream() { check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream"); }

DeviceStream::~DeviceStream() { static_cast<void>(cudaStreamDestroy(stream_)); }

}  // namespace weft::catalog
