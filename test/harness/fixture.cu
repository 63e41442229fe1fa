#include "test/harness/fixture.hpp"

#include <weft/arch/arch.hpp>
#include <weft/emulator/settings.hpp>

namespace weft::test {
namespace {

void reset_emulator() {
  emulator::settings() = {};
  emulator::counters() = {};
}

}  // namespace

DeviceTest::DeviceTest() { reset_emulator(); }

DeviceTest::~DeviceTest() { reset_emulator(); }

void DeviceTest::SetUp() {
  if (!support::has_device()) GTEST_SKIP() << "there is no GPU";
}

void Sm90Test::SetUp() {
  DeviceTest::SetUp();
  if (IsSkipped()) return;
  const int capability = detail::device_info(detail::current_device().value()).value().capability;
  if (capability != 90 || !detail::builds_for(Target::sm90)) GTEST_SKIP() << "it needs sm90";
}

int multiprocessors() { return detail::device_info(0).value().multiprocessors; }

bool flushes_subnormals() { return for_amd && detail::device_info(0).value().capability == 0x90a; }

}  // namespace weft::test
