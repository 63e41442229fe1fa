#include <string>

#include "support/runtime/device.hpp"
#include "support/runtime/gpu_runtime.hpp"

namespace weft::support {
namespace {

void copy(void* destination, const void* source, std::size_t bytes, gpu::Direction direction) {
  synchronize_device();
  check(gpu::copy(destination, source, bytes, direction), "copy memory");
  // A copy from pageable memory returns once it is staged, before it has arrived.
  synchronize_device();
}

}  // namespace

bool has_device() {
  int count = 0;
  return gpu::count_devices(&count) == gpu::success && count > 0;
}

std::string device_name() { return device_properties().name; }

void copy_to_device(void* destination, const void* source, std::size_t bytes) {
  copy(destination, source, bytes, gpu::to_device);
}

void copy_to_host(void* destination, const void* source, std::size_t bytes) {
  copy(destination, source, bytes, gpu::to_host);
}

void fill_bytes(void* destination, std::uint8_t value, std::size_t bytes) {
  synchronize_device();
  check(gpu::fill(destination, value, bytes), "fill memory");
  synchronize_device();
}

void synchronize(Stream stream) { check(gpu::synchronize_stream(stream), "finish the stream's work"); }

void synchronize_device() { check(gpu::synchronize_device(), "finish the device's work"); }

std::byte* DeviceBuffer::allocate(std::size_t bytes) {
  void* data = nullptr;
  check(gpu::allocate(&data, bytes), "allocate " + std::to_string(bytes) + " bytes on the device");
  return static_cast<std::byte*>(data);
}

void DeviceBuffer::Free::operator()(std::byte* data) const { static_cast<void>(gpu::release(data)); }

DeviceStream::DeviceStream() { check(gpu::create_stream(&stream_, gpu::non_blocking), "create a stream"); }

DeviceStream::~DeviceStream() { static_cast<void>(gpu::destroy_stream(stream_)); }

}  // namespace weft::support
