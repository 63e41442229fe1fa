// Groups of rows whose offsets are in device memory.
#include "test/operations/ways.hpp"
#include "test/support/faults.hpp"

#ifndef WEFT_EMULATE
#include "test/support/graph.hpp"
#endif

namespace weft::test {
namespace {

using Groups = DeviceTest;

constexpr Config paired{
    .tile = {64, 128, 64}, .stages = 2, .cluster = {1, detail::builds_for(Target::sm90) ? 2 : 1, 1}};
constexpr Config tall_direct{.tile = {64, 128, 64}, .b_staging = direct, .stages = 3, .ring = 2};

auto plain_ways(const TypedScene<bf16>& scene, const auto& a) {
  return ways<paired, small_direct>(a, scene.all_b(), scene.c());
}

void expect_plain(const Sketch& sketch, const Formula& formula = {}) {
  const TypedScene<bf16> scene(sketch);
  scene.expect(plain_ways(scene, scene.grouped_a()), formula, 0, &scene.offsets());
}

TEST_F(Groups, EachHasItsOwnB) {
  for (const Sketch& sketch : sketches(Form::groups)) expect_plain(sketch);
}

TEST_F(Groups, SomeOrAllMayBeEmpty) {
  Sketch sketch{.m = 134,
                .n = 64,
                .k = 64,
                .members = 4,
                .offsets = {0, 0, 5, 5, 134},
                .a = constant(1),
                .b = [](const Place& at) { return at.member + 1; }};
  expect_plain(sketch, [](const Place& at) { return at.row < 5 ? 128 : 256; });
  sketch.offsets = {0, 0, 0, 0, 0};
  expect_plain(sketch, constant(-1));
}

TEST_F(Groups, RowsBeforeTheFirstOffsetAndAfterTheLastAreLeftAlone) {
  const FaultWord fault;
  expect_plain({.m = 90, .n = 32, .k = 48, .members = 2, .offsets = {7, 30, 60}, .options = {.fault = fault.get()}});
  EXPECT_TRUE(succeeds(fault.status()));
}

TEST_F(Groups, ABadOffsetTrapsOrGoesToTheFaultWord) {
  const std::pair<std::vector<std::int32_t>, std::string> cases[] = {
      {{0, 9, 4, 12}, "offset 2 of the groups is below"},
      {{0, 4, 9, 13}, "offset 3 of the groups is beyond"},
      {{-1, 4, 9, 12}, "offset 0 of the groups is below"},
      {{0, 2147483647, 3, 12}, "offset 1 of the groups is beyond"}};
  for (const auto& [offsets, cause] : cases) {
    const TypedScene<bf16> scene({.m = 12, .n = 32, .k = 48, .members = 3, .offsets = offsets});
    const std::vector<Way> all = plain_ways(scene, scene.grouped_a());
    if (support::emulated || offsets == cases[0].first) expect_trap([&] { return all.front().run({}); }, cause);
    for (const Way& way : all) {
      const FaultWord fault;
      ASSERT_TRUE(succeeds(way.run({.fault = fault.get()})));
      EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {cause})) << way.name;
    }
  }
}

TEST_F(Groups, AFaultWordThatIsMisalignedOrInAnOperandIsRefused) {
  const TypedScene<bf16> scene({.m = 8, .n = 8, .k = 8, .members = 2, .offsets = {0, 4, 8}});
  const auto with_word_at = [&](const void* place) {
    return plain_ways(scene, scene.grouped_a())
        .front()
        .run({.fault = static_cast<std::uint64_t*>(const_cast<void*>(place))});
  };
  EXPECT_TRUE(refuses(with_word_at(scene.c().data + 1), StatusCode::invalid_argument, {"fault word", "aligned"}));
  EXPECT_TRUE(refuses(with_word_at(scene.c().data), StatusCode::invalid_argument, {"fault word"}));
  EXPECT_TRUE(refuses(with_word_at(scene.b().data), StatusCode::invalid_argument, {"fault word"}));
  EXPECT_TRUE(refuses(fault_status(0xFF), StatusCode::invalid_argument, {"must start as 0"}));
}

TEST_F(Groups, ANullListOfOffsetsIsRefused) {
  const TypedScene<bf16> scene({.m = 8, .n = 8, .k = 8, .members = 2, .offsets = {0, 4, 8}});
  scene.expect_refusal(plain_ways(scene, grouped(scene.a(), nullptr)), StatusCode::invalid_argument,
                       "the list of offsets");
}

struct Difference {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate - 2 * up; }
};

TEST_F(Groups, PackedAndGatedWithABiasForEachExpertAndAScaleForEachRow) {
  for (const Sketch& sketch : sketches(Form::groups, true)) {
    TypedScene<f16> scene(sketch);
    const Stack biases(codec_of<f16>, {sketch.members, 1, 2 * sketch.n}, small_integers(4));
    const Stack scales(codec_of<float>, {1, 1, sketch.m}, small_integers(5));
    const auto before = chain(row_scales(scales.data<float>(), sketch.m),
                              fuse(Add{}, biases.batch_of(per_column(biases.data<f16>(), 2 * sketch.n))));
    const auto half = [&](const Place& at, std::int64_t column) {
      return scene.product({at.member, at.row, column}) * scales.at({0, 0, at.row}) + biases.at({at.member, 0, column});
    };
    scene.expect(ways<small_shared, tall_direct>(scene.grouped_a(), scene.packed(scene.all_b()), scene.c(),
                                                 gated(Difference{}, before)),
                 [&](const Place& at) { return half(at, at.column) - 2 * half(at, at.column + sketch.n); });
  }
}

#ifndef WEFT_EMULATE

TEST_F(Groups, AGraphFollowsNewOffsets) {
  const Sketch first{.m = 300, .n = 128, .k = 64, .members = 3, .offsets = {0, 100, 200, 300}};
  Sketch second = first;
  second.offsets = {0, 0, 299, 300};
  const TypedScene<bf16> scene(first);
  const TypedScene<bf16> other(second);
  const Stack::Image expected = other.c_stack().image_of([&](const Place& at) { return other.product(at); });
  const support::DeviceStream stream;
  for (const Way& way : plain_ways(scene, scene.grouped_a())) {
    scene.offsets().restore();
    scene.c_stack().restore();
    const Graph graph(stream.get(), [&] { return way.run({.stream = stream.get()}); });
    support::copy_to_device(scene.offsets().data<void>(), second.offsets.data(), 4 * sizeof(std::int32_t));
    graph.replay();
    ASSERT_TRUE(scene.c_stack().holds(expected)) << way.name;
  }
}

#endif

}  // namespace
}  // namespace weft::test
