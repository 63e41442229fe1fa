// Device memory inside guard bands, which read as NaN in every floating-point type and show any write.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "support/runtime/device.hpp"

namespace weft::test {

// From now on every allocation ends where its contents do, with no bands at its ends: compute-sanitizer sees only the
// accesses that leave an allocation.
void use_exact_allocations();

// For the harness's own kernels. It has no guards, is uninitialised, and is aligned to 256 bytes.
std::shared_ptr<std::byte> allocate_scratch(std::int64_t bytes);

// Equal runs of bytes with gaps between them, such as the rows of a batch of row-major matrices.
struct Runs {
  std::int64_t count = 0;
  std::int64_t length = 0;
  std::int64_t stride = 0;
  std::int64_t per_batch = 1;
  std::int64_t batch_gap = 0;  // after the last run of a batch, besides the gap that every run has

  WEFT_HOST_DEVICE std::int64_t start(std::int64_t run) const { return run * stride + run / per_batch * batch_gap; }
  WEFT_HOST_DEVICE std::int64_t end() const { return count == 0 ? 0 : start(count - 1) + length; }
};

// There is a band before the first run and after each. While any buffer lives, the emulator takes an access that lies
// in none of them as a fault. An empty buffer has a null pointer, and copies of a buffer share its memory.
class GuardedBuffer {
 public:
  static constexpr std::uint8_t garbage = 0xA5;

  GuardedBuffer() = default;
  // `offset` counts bytes from an address aligned to 256. The runs are uninitialised.
  GuardedBuffer(const Runs& runs, int offset);
  explicit GuardedBuffer(std::size_t bytes, int offset = 0, std::uint8_t value = garbage);
  explicit GuardedBuffer(std::span<const std::byte> contents);

  // From the start of the first run to the end of the last.
  [[nodiscard]] std::span<std::byte> bytes() const { return {data_, static_cast<std::size_t>(runs_.end())}; }
  [[nodiscard]] std::vector<std::span<const std::byte>> runs() const;

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  // Waits for the device, and copies all the bytes to the host. The test fails if a guard was overwritten.
  template <class T>
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(bytes().size() / sizeof(T));
    read_into(values.data(), values.size() * sizeof(T));
    return values;
  }

  [[nodiscard]] bool holds_only(std::uint8_t value) const;
  [[nodiscard]] testing::AssertionResult guards_intact() const;

 private:
  void read_into(void* destination, std::size_t count) const;

  std::shared_ptr<std::byte> memory_;
  std::byte* data_ = nullptr;
  Runs runs_{};
  std::int64_t band_ = 0;  // at each end
};

// A GuardedBuffer that knows the type of its elements.
template <class T>
class DeviceVector {
 public:
  explicit DeviceVector(const std::vector<T>& values) : buffer_(std::as_bytes(std::span(values))) {}
  explicit DeviceVector(int count, T value = T{})
      : DeviceVector(std::vector<T>(static_cast<std::size_t>(count), value)) {}

  [[nodiscard]] T* data() const { return buffer_.as<T>(); }
  [[nodiscard]] std::vector<T> read() const { return buffer_.read<T>(); }

 private:
  GuardedBuffer buffer_;
};

}  // namespace weft::test
