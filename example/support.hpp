// What the examples need besides Weft: device memory, inputs and a check. On the emulator, device memory is the host's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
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
  std::cout << "Running on the CPU emulator.\n";
  return true;
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::vector<T> values) : values_(std::move(values)) {}

  [[nodiscard]] T* data() { return values_.data(); }
  [[nodiscard]] std::vector<T> to_host() const { return values_; }

 private:
  std::vector<T> values_;
};

#else

inline bool find_device() {
  int count = 0;
  if (GPU(GetDeviceCount)(&count) == GPU(Success) && count > 0) return true;
  std::cout << NO_GPU;
  return false;
}

inline void require(GPU(Error_t) error) {
  if (error == GPU(Success)) return;
  std::cerr << "The GPU failed: " << GPU(GetErrorString)(error) << '\n';
  std::exit(EXIT_FAILURE);
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    require(GPU(Malloc)(&data_, size_ * sizeof(T)));
    require(GPU(Memcpy)(data_, values.data(), size_ * sizeof(T), GPU(MemcpyHostToDevice)));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { static_cast<void>(GPU(Free)(data_)); }

  [[nodiscard]] T* data() { return data_; }

  // Waits for the default stream.
  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size_);
    require(GPU(Memcpy)(values.data(), data_, size_ * sizeof(T), GPU(MemcpyDeviceToHost)));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

#endif

// Sums of products of these are exact in float, so a result has one right value.
template <class T>
std::vector<T> small_integers(std::int64_t count, unsigned seed) {
  std::mt19937 generator(seed);
  std::uniform_int_distribution<int> distribution(-4, 4);
  std::vector<T> values(static_cast<std::size_t>(count));
  for (T& value : values) value = T(static_cast<float>(distribution(generator)));
  return values;
}

// Whether y[m, n] = x[m, k] * transpose(weight[n, k]), all row-major. Prints the verdict.
template <class T>
bool is_linear_layer(const std::vector<T>& x, const std::vector<T>& weight, const std::vector<T>& y, std::size_t k) {
  const std::size_t m = x.size() / k;
  const std::size_t n = weight.size() / k;
  for (std::size_t row = 0; row < m; ++row) {
    for (std::size_t column = 0; column < n; ++column) {
      float sum = 0;
      for (std::size_t i = 0; i < k; ++i) sum += float{x[row * k + i]} * float{weight[column * k + i]};
      const float expected = T(sum);
      const float got = y[row * n + column];
      if (got != expected) {
        std::cerr << "Wrong at row " << row << ", column " << column << ": " << got << ", not " << expected << '\n';
        return false;
      }
    }
  }
  std::cout << "The " << m << " x " << n << " x " << k << " product is right.\n";
  return true;
}

}  // namespace example
