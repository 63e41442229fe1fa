// What the examples need besides Weft: device memory, inputs and a check. On the emulator, device memory is the host's.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

// HIP's calls are CUDA's with another prefix.
#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#define NO_GPU "There is no AMD GPU here. Build with -DWEFT_EMULATE=gfx942 to run on the CPU.\n"
#elif !defined(WEFT_EMULATE)
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#define NO_GPU "There is no CUDA GPU here. Build with -DWEFT_EMULATE=sm90 to run on the CPU.\n"
#endif

namespace example {

// The exit code by which test runners know a skipped test.
inline constexpr int skipped = 77;

#ifdef WEFT_EMULATE

inline bool find_device() {
  std::puts("Running on the CPU emulator.");
  return true;
}

inline void* allocate(std::size_t bytes) { return std::malloc(bytes); }
inline void release(void* data) { std::free(data); }
inline void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }

#else

inline bool find_device() {
  int count = 0;
  if (GPU(GetDeviceCount)(&count) == GPU(Success) && count > 0) return true;
  std::fputs(NO_GPU, stdout);
  return false;
}

inline void require(GPU(Error_t) error) {
  if (error == GPU(Success)) return;
  std::fprintf(stderr, "The GPU failed: %s\n", GPU(GetErrorString)(error));
  std::exit(EXIT_FAILURE);
}

inline void* allocate(std::size_t bytes) {
  void* data = nullptr;
  require(GPU(Malloc)(&data, bytes));
  return data;
}
inline void release(void* data) { static_cast<void>(GPU(Free)(data)); }

// Waits for the default stream.
inline void copy(void* to, const void* from, std::size_t bytes) {
  require(GPU(Memcpy)(to, from, bytes, GPU(MemcpyDefault)));
}

#endif

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::vector<T> values) : given_(std::move(values)), data_(static_cast<T*>(allocate(bytes()))) {
    example::copy(data_, given_.data(), bytes());
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { release(data_); }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] float given(std::int64_t i) const { return static_cast<float>(given_[static_cast<std::size_t>(i)]); }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(given_.size());
    example::copy(values.data(), data_, bytes());
    return values;
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return given_.size() * sizeof(T); }

  std::vector<T> given_;
  T* data_;
};

// From -4 to 4. Sums of products of these are exact in float, so a result has one right value.
template <class T>
std::vector<T> small_integers(std::int64_t count, std::uint32_t seed) {
  std::vector<T> values(static_cast<std::size_t>(count));
  for (T& value : values) {
    seed = seed * 1664525 + 1013904223;
    value = T(static_cast<float>((seed >> 16) % 9) - 4);
  }
  return values;
}

// Row i of x times row j of y, where rows have k elements.
template <class T>
float dot(const DeviceArray<T>& x, std::int64_t i, const DeviceArray<T>& y, std::int64_t j, std::int64_t k) {
  float sum = 0;
  for (std::int64_t step = 0; step < k; ++step) sum += x.given(i * k + step) * y.given(j * k + step);
  return sum;
}

// Prints whether the call succeeded and left expected(row, column) in the row-major y, and gives the exit code.
// An element may be off by `tolerance` times 1 more than its magnitude.
template <class Status, class T, class Expected>
int verdict(const Status& status, const DeviceArray<T>& y, std::int64_t columns, const Expected& expected,
            float tolerance = 0) {
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", status.message().c_str());
    return EXIT_FAILURE;
  }
  long long i = 0;
  for (const float got : y.to_host()) {
    const auto wanted = static_cast<float>(T(static_cast<float>(expected(i / columns, i % columns))));
    if (!(std::fabs(got - wanted) <= tolerance * (std::fabs(wanted) + 1))) {
      std::fprintf(stderr, "Wrong at row %lld, column %lld: %g, not %g\n", i / columns, i % columns, got, wanted);
      return EXIT_FAILURE;
    }
    ++i;
  }
  std::printf("All %lld elements are right.\n", i);
  return EXIT_SUCCESS;
}

}  // namespace example
