#include "test/harness/property.hpp"

#include <cstdlib>
#include <string>

#include <weft/emulator/settings.hpp>

#include "test/harness/buffer.hpp"

namespace weft::test {

std::uint64_t environment(const char* name, std::uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoull(value);
}

std::uint64_t property_seed() { return environment("WEFT_TEST_SEED", 1); }

bool is_sample() { return environment("WEFT_TEST_SAMPLE", 0) != 0; }

Options draw_options(Random& random) {
  return {.alpha = random.pick({1.0F, 1.0F, -1.0F, 0.5F, 3.0F}),
          .beta = random.pick({0.0F, 0.0F, 0.0F, 1.0F, -2.0F, 0.25F}),
          .constant_b = random.one_in(3)};
}

PropertyTest::PropertyTest() : trace_(__FILE__, __LINE__, detail::text("WEFT_TEST_SEED=", property_seed())) {
  if (is_sample()) use_exact_allocations();
}

void PropertyTest::for_each_draw(int count, const std::function<void(Random&)>& check) {
  Random random(property_seed());
  for (int i = 0; i < count && !HasFailure(); ++i) {
    SCOPED_TRACE(detail::text("draw ", i));
    emulator::settings() = {.seed = random.bits(), .multiprocessors = random.pick({2, 4, 8})};
    check(random);
  }
}

}  // namespace weft::test
