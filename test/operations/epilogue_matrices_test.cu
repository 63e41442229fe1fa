// Epilogues that read several full matrices, which Hopper's wide tiles bring in by TMA.
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using EpilogueMatrices = DeviceTest;

constexpr Config wide{.tile = {64, 256, 32}, .b_staging = Staging::shared, .stages = 2};
constexpr Config tall{
    .tile = {128, 64, 32}, .b_staging = Staging::shared, .stages = 2, .first_operand = FirstOperand::b};

struct Weigh {
  WEFT_HOST_DEVICE float operator()(float x, float first, float second, std::int8_t third) const {
    return x + first - 2 * second + 3 * static_cast<float>(third);
  }
};

struct Lopsided {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate - 3 * up; }
};

// Each of these must be read once, and only by TMA.
void expect_by_tma([[maybe_unused]] std::initializer_list<const GuardedMatrix*> matrices,
                   [[maybe_unused]] const std::vector<Launcher>& all) {
#ifdef WEFT_EMULATE
  if (thorough || !detail::builds_for(Target::sm90)) return;
  for (const Launcher& launcher : all) {
    for (const GuardedMatrix* matrix : matrices) {
      emulator::settings().watched = matrix->bytes();
      emulator::counters() = {};
      ASSERT_TRUE(succeeds(launcher.run({})));
      EXPECT_EQ(emulator::counters().global_load_bytes, matrix->bytes().size()) << launcher.name;
      EXPECT_EQ(emulator::counters().global_to_shared_bytes, matrix->bytes().size()) << launcher.name;
    }
  }
#endif
}

struct ThreeMatrices : TypedCase<bf16> {
  explicit ThreeMatrices(const CaseSpec& s)
      : TypedCase(s),
        halves(Element::bf16, {1, s.m, s.n}, small_integers(4)),
        floats(Element::f32, {1, s.m, s.n}, small_integers(5), by_columns),
        bytes(Element::int8, {1, s.m, s.n}, small_integers(6)) {}

  [[nodiscard]] auto epilogue() const {
    return fuse(Weigh{}, halves.view<const bf16>(), floats.view<const float, by_columns>(),
                bytes.view<const std::int8_t>());
  }

  void check(const std::vector<Launcher>& all) const {
    expect(all, [&](const Position& at) {
      const Position own{0, at.row, at.column};
      return product(at) + halves.at(own) - 2 * floats.at(own) + 3 * bytes.at(own);
    });
  }

  GuardedMatrix halves, floats, bytes;
};

TEST_F(EpilogueMatrices, MayDifferInTypeAndLayout) {
  // TMA can take all of the first two, but not the last one's bytes.
  for (const auto& [m, n] : {std::pair{256, 768}, {204, 304}, {72, 264}}) {
    const ThreeMatrices t({.m = m, .n = n, .k = 96, .multiprocessors = 2});
    const auto all = launchers<wide, tall>(t.a(), t.b(), t.c(), t.epilogue());
    t.check(all);
    if (m == 256) expect_by_tma({&t.halves, &t.floats, &t.bytes}, all);
  }
}

TEST_F(EpilogueMatrices, FollowTheRowsOfGroups) {
  const ThreeMatrices t({.m = 204, .n = 304, .k = 40, .batches = 3, .offsets = {0, 67, 70, 204}});
  t.check(launchers<wide, tall>(t.grouped_a(), t.all_b(), t.c(), t.epilogue()));
}

struct AroundAGate : TypedCase<bf16> {
  explicit AroundAGate(const CaseSpec& s)
      : TypedCase(s),
        before(Element::bf16, {1, s.m, 2 * s.n}, small_integers(4)),
        after(Element::f32, {1, s.m, s.n}, small_integers(5)) {}

  [[nodiscard]] auto epilogue() const {
    return chain(residual(before.view<const bf16>()), gated(Lopsided{}), residual(after.view<const float>()));
  }

  // Column j of C comes from B's step * j, and the one that is `distance` further on.
  void check(const std::vector<Launcher>& all, std::int64_t step, std::int64_t distance) const {
    const auto half = [&](const Position& at) { return product(at) + before.at(at); };
    expect(all, [&](const Position& at) {
      return half({0, at.row, step * at.column}) - 3 * half({0, at.row, step * at.column + distance}) + after.at(at);
    });
    if (spec().n % 128 == 0) expect_by_tma({&before, &after}, all);
  }

  GuardedMatrix before, after;
};

constexpr Config tall_gated{
    .tile = {128, 128, 32}, .b_staging = Staging::shared, .stages = 2, .first_operand = FirstOperand::b};

TEST_F(EpilogueMatrices, StandBeforeAndAfterAGate) {
  for (const std::int64_t n : {256, 168, 132}) {
    const AroundAGate t({.m = n == 256 ? 128 : 150, .n = n, .k = 72, .gated = true, .multiprocessors = 2});
    t.check(launchers<wide, tall_gated>(t.a(), t.b(), t.c(), t.epilogue()), 1, n);
    const auto run = [&](const Options& options) {
      return gemm<wide>(t.a(), t.b(), t.c(), options, interleaved(t.epilogue()));
    };
    t.check({{"interleaved", run}}, 2, 1);
  }
}

}  // namespace
}  // namespace weft::test
