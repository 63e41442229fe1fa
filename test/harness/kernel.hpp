// Runs small kernels alike on a GPU and on the emulator. A kernel is a function object whose members are its arguments.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/arch/arch.hpp>

#include "test/harness/buffer.hpp"
#include "test/harness/fixture.hpp"

// The compilation passes for other targets never call an sm90 kernel, and nvcc would report it as unused.
#ifdef __NVCC__
#pragma nv_diag_suppress declared_but_not_referenced
#endif

namespace weft::detail {

using test::DeviceTest;
using test::DeviceVector;
using test::Sm90Test;
using test::succeeds;

// So far outside any allocation that an access would fault.
inline constexpr std::int64_t far_away = std::int64_t{1} << 44;

template <Target OnTarget, int Threads, int SharedBytes = 0>
struct TestKernel {
  static constexpr Target target = OnTarget;
  static constexpr int threads = Threads;
  static constexpr int shared_bytes = SharedBytes;
};

template <class Function>
struct TestBody : TestKernel<Function::target, Function::threads, Function::shared_bytes> {
  using Arguments = Function;
  static constexpr int resident_blocks = 1;

  WEFT_DEVICE static void run(const Function& function) {
    wait_for_previous_kernel();
    function();
  }
};

template <class Body>
Status run_body(const typename Body::Arguments& arguments, int blocks = 1, int cluster = 1) {
  const Result<DeviceInfo> device = device_info(current_device().value());
  if (!device.ok()) return device.status();
  const Result<LoadedKernel> loaded = load_kernel(kernel_of<Body>(), device.value());
  if (!loaded.ok()) return loaded.status();
  return launch_kernel(loaded.value(), blocks, cluster, nullptr, &arguments);
}

template <class Function>
Status run(const Function& function, int blocks = 1, int cluster = 1) {
  return run_body<TestBody<Function>>(function, blocks, cluster);
}

template <class T>
WEFT_DEVICE T* shared_at(int byte_offset = 0) {
  return reinterpret_cast<T*>(dynamic_shared_memory() + byte_offset);
}

// value(0), value(1), and so on.
template <class T, class Function>
std::vector<T> tabulate(int count, const Function& value) {
  std::vector<T> values;
  values.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) values.push_back(static_cast<T>(value(i)));
  return values;
}

template <class T>
std::vector<T> counting(int count, int first = 0) {
  return tabulate<T>(count, [&](int i) { return first + i; });
}

// Integers from -8 to 8 with no pattern that a wrong layout could keep. Every type holds them, and their
// products sum exactly.
inline float small_integer(int salt, int row, int column) {
  const std::uint32_t mixed = static_cast<std::uint32_t>((salt * 509 + row) * 1021 + column) * 0x9E3779B1U;
  return static_cast<float>(static_cast<int>(((mixed ^ mixed >> 15) * 0x85EBCA6BU >> 16) % 17) - 8);
}

}  // namespace weft::detail
