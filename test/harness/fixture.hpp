// The fixture of every test that uses a device, real or emulated.
#pragma once

#include <gtest/gtest.h>

#include <weft/arch/targets.hpp>

#include "support/runtime/device.hpp"
#include "test/harness/status.hpp"

namespace weft::test {

using detail::for_amd;

// Skips without a device. A test finds the emulator's default settings and fresh counters, and leaves the same behind.
class DeviceTest : public testing::Test {
 public:
  DeviceTest();
  ~DeviceTest() override;

 protected:
  void SetUp() override;
};

// Also skips unless this build and this device can run the kernels for sm90.
class Sm90Test : public DeviceTest {
 protected:
  void SetUp() override;
};

int multiprocessors();

// gfx90a's MFMA takes subnormal bf16 and f16 as zeros.
bool flushes_subnormals();

}  // namespace weft::test
