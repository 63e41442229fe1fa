// Groups of rows whose offsets are in device memory.
#include "test/harness/faults.hpp"
#include "test/harness/typed_case.hpp"

#ifndef WEFT_EMULATE
#include "test/harness/graph.hpp"
#endif

namespace weft::test {
namespace {

using Groups = DeviceTest;

constexpr Config paired{
    .tile = {64, 128, 64}, .stages = 2, .cluster = {1, detail::builds_for(Target::sm90) ? 2 : 1, 1}};
constexpr Config tall_direct{.tile = {64, 128, 64}, .b_staging = direct, .stages = 3, .ring = 2};

auto plain_launchers(const TypedCase<bf16>& test_case, const auto& a) {
  return launchers<paired, small_direct>(a, test_case.all_b(), test_case.c());
}

void expect_plain(const CaseSpec& spec, const Generator& generator = {}) {
  const TypedCase<bf16> test_case(spec);
  test_case.expect(plain_launchers(test_case, test_case.grouped_a()), generator, 0, &test_case.offsets());
}

TEST_F(Groups, EachHasItsOwnB) {
  for (const CaseSpec& spec : random_specs(Form::groups)) expect_plain(spec);
}

TEST_F(Groups, SomeOrAllMayBeEmpty) {
  CaseSpec spec{.m = 134,
                .n = 64,
                .k = 64,
                .batches = 4,
                .offsets = {0, 0, 5, 5, 134},
                .a = constant(1),
                .b = [](const Position& at) { return at.batch + 1; }};
  expect_plain(spec, [](const Position& at) { return at.row < 5 ? 128 : 256; });
  spec.offsets = {0, 0, 0, 0, 0};
  expect_plain(spec, constant(-1));
}

// The lanes of a warp look for a tile's group together, several groups each.
TEST_F(Groups, FewOfHundredsMayHaveRows) {
  CaseSpec spec{.n = 16, .k = 16, .batches = 600, .offsets = {0}};
  for (int group = 0; group < spec.batches; ++group) {
    spec.offsets.push_back(spec.offsets.back() + (group % 151 == 150 ? 70 : group % 97 == 3 ? 2 : 0));
  }
  spec.m = spec.offsets.back();
  expect_plain(spec);

  spec.offsets[500] = 0;
  const TypedCase<bf16> test_case(spec);
  for (const Launcher& launcher : plain_launchers(test_case, test_case.grouped_a())) {
    const FaultWord fault;
    ASSERT_TRUE(succeeds(launcher.run({.fault = fault.get()})));
    EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"offset 500 of the groups is below"}));
  }
}

TEST_F(Groups, RowsBeforeTheFirstOffsetAndAfterTheLastAreLeftAlone) {
  const FaultWord fault;
  expect_plain({.m = 90, .n = 32, .k = 48, .batches = 2, .offsets = {7, 30, 60}, .options = {.fault = fault.get()}});
  EXPECT_TRUE(succeeds(fault.status()));
}

TEST_F(Groups, ABadOffsetTrapsOrGoesToTheFaultWord) {
  const std::pair<std::vector<std::int32_t>, std::string> cases[] = {
      {{0, 9, 4, 12}, "offset 2 of the groups is below"},
      {{0, 4, 9, 13}, "offset 3 of the groups is beyond"},
      {{-1, 4, 9, 12}, "offset 0 of the groups is below"},
      {{0, 2147483647, 3, 12}, "offset 1 of the groups is beyond"}};
  for (const auto& [offsets, cause] : cases) {
    const TypedCase<bf16> test_case({.m = 12, .n = 32, .k = 48, .batches = 3, .offsets = offsets});
    const std::vector<Launcher> all = plain_launchers(test_case, test_case.grouped_a());
    if (support::emulated || offsets == cases[0].first) expect_trap([&] { return all.front().run({}); }, cause);
    for (const Launcher& launcher : all) {
      const FaultWord fault;
      ASSERT_TRUE(succeeds(launcher.run({.fault = fault.get()})));
      EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {cause})) << launcher.name;
    }
  }
}

TEST_F(Groups, AFaultWordThatIsMisalignedOrInAnOperandIsRefused) {
  const TypedCase<bf16> test_case({.m = 8, .n = 8, .k = 8, .batches = 2, .offsets = {0, 4, 8}});
  const auto with_word_at = [&](const void* place) {
    return plain_launchers(test_case, test_case.grouped_a())
        .front()
        .run({.fault = static_cast<std::uint64_t*>(const_cast<void*>(place))});
  };
  EXPECT_TRUE(refuses(with_word_at(test_case.c().data + 1), StatusCode::invalid_argument, {"fault word", "aligned"}));
  EXPECT_TRUE(refuses(with_word_at(test_case.c().data), StatusCode::invalid_argument, {"fault word"}));
  EXPECT_TRUE(refuses(with_word_at(test_case.b().data), StatusCode::invalid_argument, {"fault word"}));
  EXPECT_TRUE(refuses(fault_status(0xFF), StatusCode::invalid_argument, {"must start as 0"}));
}

TEST_F(Groups, ANullListOfOffsetsIsRefused) {
  const TypedCase<bf16> test_case({.m = 8, .n = 8, .k = 8, .batches = 2, .offsets = {0, 4, 8}});
  test_case.expect_refusal(plain_launchers(test_case, grouped(test_case.a(), nullptr)), StatusCode::invalid_argument,
                           "the list of offsets");
}

struct Difference {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate - 2 * up; }
};

TEST_F(Groups, PackedAndGatedWithABiasForEachExpertAndAScaleForEachRow) {
  for (const CaseSpec& spec : random_specs(Form::groups, true)) {
    TypedCase<f16> test_case(spec);
    const GuardedMatrix biases(Element::f16, {spec.batches, 1, 2 * spec.n}, small_integers(4));
    const GuardedMatrix scales(Element::f32, {1, 1, spec.m}, small_integers(5));
    const auto before = chain(row_scales(scales.data<float>(), spec.m),
                              fuse(Add{}, biases.batch_of(per_column(biases.data<f16>(), 2 * spec.n))));
    const auto half = [&](const Position& at, std::int64_t column) {
      return test_case.product({at.batch, at.row, column}) * scales.at({0, 0, at.row}) +
             biases.at({at.batch, 0, column});
    };
    test_case.expect(launchers<small_shared, tall_direct>(test_case.grouped_a(), test_case.packed(test_case.all_b()),
                                                          test_case.c(), gated(Difference{}, before)),
                     [&](const Position& at) { return half(at, at.column) - 2 * half(at, at.column + spec.n); });
  }
}

#ifndef WEFT_EMULATE

TEST_F(Groups, AGraphFollowsNewOffsets) {
  const CaseSpec first{.m = 300, .n = 128, .k = 64, .batches = 3, .offsets = {0, 100, 200, 300}};
  CaseSpec second = first;
  second.offsets = {0, 0, 299, 300};
  const TypedCase<bf16> test_case(first);
  const TypedCase<bf16> other(second);
  const Table expected = other.c_matrix().table_of([&](const Position& at) { return other.product(at); });
  const support::DeviceStream stream;
  for (const Launcher& launcher : plain_launchers(test_case, test_case.grouped_a())) {
    test_case.offsets().restore();
    test_case.c_matrix().restore();
    const Graph graph(stream.get(), [&] { return launcher.run({.stream = stream.get()}); });
    support::copy_to_device(test_case.offsets().data<void>(), second.offsets.data(), 4 * sizeof(std::int32_t));
    graph.replay();
    ASSERT_TRUE(test_case.c_matrix().holds(expected.values())) << launcher.name;
  }
}

#endif

}  // namespace
}  // namespace weft::test
