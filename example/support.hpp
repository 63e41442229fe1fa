// What the examples need besides Weft: device memory, inputs and a check. On the emulator, device memory is the host's.
#pragma once

#include <chrono>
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

inline constexpr bool has_gpu = false;

inline bool find_device() {
  std::puts("Running on the CPU emulator.");
  return true;
}

inline void* allocate(std::size_t bytes) { return std::malloc(bytes); }
inline void release(void* data) { std::free(data); }
inline void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
inline void wait_for_device() {}

#else

inline constexpr bool has_gpu = true;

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

inline void wait_for_device() { require(GPU(DeviceSynchronize)()); }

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

// Close to normally distributed, with a variance of 1: each is a sum of four uniform numbers.
template <class T>
std::vector<T> normal(std::int64_t count, std::uint64_t seed) {
  std::vector<T> values(static_cast<std::size_t>(count));
  for (T& value : values) {
    float sum = 0;
    for (int i = 0; i < 4; ++i) {
      seed = seed * 6364136223846793005 + 1442695040888963407;
      sum += static_cast<float>(seed >> 40) * 0x1p-24F - 0.5F;
    }
    value = T(sum * std::sqrt(3.0F));
  }
  return values;
}

// Prints the mean time of calls that follow one another, after some to warm up.
template <class Call>
void print_time(const Call& call, double operations) {
  constexpr int calls = 20;
  std::chrono::duration<double> time{};
  for (int round = 0; round < 2; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) static_cast<void>(call());
    wait_for_device();
    time = (std::chrono::steady_clock::now() - start) / calls;
  }
  std::printf("  %.1f us, %.0f TFLOP/s\n", time.count() * 1e6, operations / time.count() / 1e12);
}

// Row i of x times row j of y, where rows have k elements.
template <class T>
float dot(const DeviceArray<T>& x, std::int64_t i, const DeviceArray<T>& y, std::int64_t j, std::int64_t k) {
  float sum = 0;
  for (std::int64_t step = 0; step < k; ++step) sum += x.given(i * k + step) * y.given(j * k + step);
  return sum;
}

// Prints whether the call succeeded and left expected(row, column) in the row-major y, and gives the exit code.
// An element may be off by `tolerance` times 1 more than its magnitude. Only every `stride`th is checked.
template <class Status, class T, class Expected>
int verdict(const Status& status, const DeviceArray<T>& y, std::int64_t columns, const Expected& expected,
            float tolerance = 0, int stride = 1) {
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", status.message().c_str());
    return EXIT_FAILURE;
  }
  const std::vector<T> values = y.to_host();
  const auto size = static_cast<long long>(values.size());
  for (long long i = 0; i < size; i += stride) {
    const auto got = static_cast<float>(values[static_cast<std::size_t>(i)]);
    const auto wanted = static_cast<float>(T(static_cast<float>(expected(i / columns, i % columns))));
    if (!(std::fabs(got - wanted) <= tolerance * (std::fabs(wanted) + 1))) {
      std::fprintf(stderr, "Wrong at row %lld, column %lld: %g, not %g\n", i / columns, i % columns, got, wanted);
      return EXIT_FAILURE;
    }
  }
  std::printf("All %lld elements%s are right.\n", (size + stride - 1) / stride, stride > 1 ? " that were checked" : "");
  return EXIT_SUCCESS;
}

}  // namespace example
