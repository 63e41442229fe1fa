// Memory and streams, alike on a GPU and on the emulator, where device memory is host memory.
// Failures throw DeviceError: these are tools for tests and the profiler, not part of the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include <weft/arch/targets.hpp>
#include <weft/device/call/options.hpp>

namespace weft::support {

#ifdef WEFT_EMULATE
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

// Real or emulated.
inline constexpr bool on_amd = detail::for_amd;

class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class OutOfDeviceMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

// Always true on the emulator.
bool has_device();
std::string device_name();

// Each of these three waits for all earlier work on the device, and has finished when it returns.
void copy_to_device(void* destination, const void* source, std::size_t bytes);
void copy_to_host(void* destination, const void* source, std::size_t bytes);
void fill_bytes(void* destination, std::uint8_t value, std::size_t bytes);

void synchronize(Stream stream);
void synchronize_device();

// Uninitialised device memory.
class DeviceBuffer {
 public:
  static constexpr std::size_t alignment = 256;

  DeviceBuffer() = default;
  explicit DeviceBuffer(std::size_t bytes) : data_(allocate(bytes)), size_(bytes) {}

  [[nodiscard]] std::byte* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return data_ ? size_ : 0; }
  [[nodiscard]] std::span<std::byte> bytes() const { return {data(), size()}; }

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data());
  }

 private:
  struct Free {
    void operator()(std::byte* data) const;
  };
  static std::byte* allocate(std::size_t bytes);

  std::unique_ptr<std::byte, Free> data_;
  std::size_t size_ = 0;
};

// A stream of its own, which does not synchronise with the default stream.
class DeviceStream {
 public:
  DeviceStream();
  DeviceStream(const DeviceStream&) = delete;
  DeviceStream& operator=(const DeviceStream&) = delete;
  ~DeviceStream();

  [[nodiscard]] Stream get() const { return stream_; }

 private:
  Stream stream_{};
};

}  // namespace weft::support
