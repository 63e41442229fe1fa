// The emulator has run a kernel by the time its launch returns, so streams have nothing to order.
#include <cstring>
#include <new>
#include <string>

#include "support/runtime/device.hpp"

#define WEFT_QUOTE(text) #text
#define WEFT_QUOTE_EXPANDED(macro) WEFT_QUOTE(macro)

namespace weft::support {

bool has_device() { return true; }

std::string device_name() { return "emulated " WEFT_QUOTE_EXPANDED(WEFT_EMULATE); }

void copy_to_device(void* destination, const void* source, std::size_t bytes) {
  if (bytes > 0) std::memcpy(destination, source, bytes);
}

void copy_to_host(void* destination, const void* source, std::size_t bytes) {
  copy_to_device(destination, source, bytes);
}

void fill_bytes(void* destination, std::uint8_t value, std::size_t bytes) {
  if (bytes > 0) std::memset(destination, value, bytes);
}

void synchronize(Stream /*stream*/) {}

void synchronize_device() {}

std::byte* DeviceBuffer::allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  void* data = ::operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  if (data == nullptr) throw OutOfDeviceMemory("could not allocate " + std::to_string(bytes) + " bytes");
  return static_cast<std::byte*>(data);
}

void DeviceBuffer::Free::operator()(std::byte* data) const { ::operator delete(data, std::align_val_t{alignment}); }

DeviceStream::DeviceStream() = default;
DeviceStream::~DeviceStream() = default;

}  // namespace weft::support
