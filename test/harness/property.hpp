// The fixture of the property test, whose parts are the tests named Property.*: one for plain matrices under every
// instance, in test/device, and one for each other kind of operand, in test/operations.
//
// WEFT_TEST_SEED seeds them all. WEFT_TEST_SAMPLE=1 is for compute-sanitizer: it gives each operand an allocation that
// ends where the operand does.
#pragma once

#include <cstdint>
#include <functional>

#include <weft/device/call/options.hpp>

#include "test/harness/fixture.hpp"
#include "test/harness/random.hpp"

namespace weft::test {

std::uint64_t environment(const char* name, std::uint64_t otherwise);
std::uint64_t property_seed();
bool is_sample();

// With alpha, beta and constant_b.
Options draw_options(Random& random);

class PropertyTest : public DeviceTest {
 protected:
  PropertyTest();

  // Calls check until it fails. On the emulator, each call gets a device and an order of events of its own.
  static void for_each_draw(int count, const std::function<void(Random&)>& check);

 private:
  testing::ScopedTrace trace_;
};

}  // namespace weft::test
