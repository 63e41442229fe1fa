// float inputs.
#include "test/operations/ways.hpp"

namespace weft::test {
namespace {

using Float = DeviceTest;

constexpr Config exact_shared{.tile = {32, 32, 16}, .stages = 2};
constexpr Config exact_direct{.tile = {16, 32, 16}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 4};
constexpr Config tf32_shared{.tile = {64, 32, 32}, .stages = 2, .fast_math = true};
constexpr Config tf32_direct{.tile = {16, 32, 32}, .b_staging = direct, .stages = 2, .ring = 2, .fast_math = true};

// Each has 14 bits, of which tf32 keeps 11. Sums of them are still exact in float, if K is short.
Formula long_integers() {
  return [](const Place& at) { return 8192 + small_integers(1)(at); };
}

TEST_F(Float, IsExactUnlessTheCallerOptsIn) {
  for (Sketch sketch : sketches(Form::single)) {
    if (support::emulated) sketch.m = (sketch.m - 1) % 80 + 1;  // Its lanes do the multiplying, which is slow.
    sketch.k = (sketch.k - 1) % 160 + 1;
    sketch.a = long_integers();
    const TypedScene<float> scene(sketch);
    scene.expect(ways<exact_shared, exact_direct>(scene.a(), scene.b(), scene.c()));
  }
}

TEST_F(Float, Tf32IsRightForShortNumbers) {
  for (const Sketch& sketch : sketches(Form::single)) {
    const TypedScene<float> scene(sketch);
    scene.expect(ways<tf32_shared, tf32_direct>(scene.a(), scene.b(), scene.c()));
  }
}

#ifdef WEFT_THOROUGH

TEST_F(Float, APackedBatchInTheOtherLayouts) {
  for (const Sketch& sketch : sketches(Form::batch)) {
    TypedScene<float, float, float, by_columns, by_rows, by_columns> scene(sketch);
    scene.expect(ways<tf32_shared, tf32_direct>(scene.all_a(), scene.packed(scene.all_b()), scene.all_c()));
  }
}

#endif

}  // namespace
}  // namespace weft::test
