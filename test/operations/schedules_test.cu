// Narrowed tiles and split-K with epilogues and other types. The plain calls under them are in test/device.
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using detail::Narrowing;

using Narrowed = Sm90Test;

// Runs the selector's kernel for `widest` on a tile of the schedule's size.
template <Config widest, Narrowing narrowing = Narrowing::tiles, class Function = Identity>
Launcher narrowed(const Config& schedule, const auto& a, const auto& b, const auto& c, const Function& epilogue = {}) {
  const auto run = [=](const Options& options) {
    if constexpr (detail::builds_for(Target::sm90)) {
      auto call = detail::make_call(a, b, c, epilogue);
      using Call = decltype(call);
      static const detail::Instance instance =
          detail::make_instance<detail::without_schedule(
                                    detail::resolve(widest, detail::facts_of<Call>(), Target::sm90)),
                                detail::Variation{true, true, narrowing}, Call, Policies>();
      return detail::run_instance(instance, schedule, {}, detail::make_request(call, a, b, c, options));
    } else {
      return detail::unsupported("it needs sm90, and has a workspace of ", options.workspace.size());
    }
  };
  return {to_string(schedule), run};
}

struct Affine {
  WEFT_HOST_DEVICE float operator()(float x, float by_row, float by_column, float residual) const {
    return x * by_row + by_column - residual;
  }
};

struct Tensors {
  GuardedMatrix rows;
  GuardedMatrix columns;
  GuardedMatrix residual;

  explicit Tensors(const CaseSpec& spec)
      : rows(Element::f32, {1, 1, spec.m}, small_integers(4)),
        columns(Element::bf16, {1, 1, spec.n}, small_integers(5)),
        residual(Element::bf16, {1, spec.m, spec.n}, small_integers(6)) {}

  [[nodiscard]] auto epilogue(const CaseSpec& spec) const {
    return fuse(Affine{}, per_row(rows.data<float>(), spec.m), per_column(columns.data<bf16>(), spec.n),
                residual.view<bf16>());
  }

  void expect(const GemmCase& test_case, const std::vector<Launcher>& launchers) const {
    test_case.expect(launchers, [&](const Position& at) {
      return test_case.product(at) * rows.at({0, 0, at.row}) + columns.at({0, 0, at.column}) - residual.at(at);
    });
  }
};

constexpr Config along_n{.tile = {64, 128, 64}, .first_operand = FirstOperand::a};
constexpr Config along_m{.tile = {128, 64, 64}, .first_operand = FirstOperand::b};

TEST_F(Narrowed, AnEpilogueFindsItsTensorsWhereverATileStarts) {
  Random random(property_seed());
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const TypedCase<bf16> test_case(spec);
    const Tensors tensors(spec);
    const int width = 8 * random.between(9, 16);
    const int split_k = random.pick({1, 1, 3});
    tensors.expect(test_case, {narrowed<along_n>({.tile = {64, width, 64}, .split_k = spec.m > 600 ? 1 : split_k},
                                                 test_case.a(), test_case.b(), test_case.c(), tensors.epilogue(spec)),
                               narrowed<along_m>({.tile = {width, 64, 64}, .cluster = {2, 1, 1}}, test_case.a(),
                                                 test_case.b(), test_case.c(), tensors.epilogue(spec))});
  }
}

constexpr Config promoted{.tile = {128, 128, 128}, .first_operand = FirstOperand::a};

TEST_F(Narrowed, Fp8IsPromotedAtEveryWidth) {
  const TypedCase<e4m3, e4m3, float> test_case({.m = 136, .n = 248, .k = 400});
  for (int width = 72; width <= 128; width += 8) {
    test_case.expect({narrowed<promoted>({.tile = {128, width, 128}}, test_case.a(), test_case.b(), test_case.c())});
  }
}

TEST_F(Narrowed, AGroupsLastTileTakesANarrowerInstruction) {
  for (const CaseSpec& spec : random_specs(Form::groups)) {
    const TypedCase<bf16> test_case(spec);
    test_case.expect(
        {narrowed<along_m, Narrowing::last_tiles>(along_m, test_case.grouped_a(), test_case.all_b(), test_case.c())});
  }
}

class SplitK : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && for_amd) GTEST_SKIP() << "split_k is for NVIDIA";
  }
};

constexpr Config many_slices{.tile = {64, 64, 32}, .stages = 3, .warps = {2, 2, 1}, .split_k = 67};

TEST_F(SplitK, TheEpilogueRunsOnceOnTheSumOfAnyNumberOfSlices) {
  // The second has fewer K blocks than slices.
  for (const std::int64_t k : {4400, 72}) {
    const CaseSpec spec{.m = 60, .n = 40, .k = k, .options = {.alpha = -2, .beta = 3}};
    const TypedCase<bf16> test_case(spec);
    const Tensors tensors(spec);
    const auto run = [&](const Options& options) {
      return gemm<many_slices>(test_case.a(), test_case.b(), test_case.c(), options, tensors.epilogue(spec));
    };
    tensors.expect(test_case, {{"67 slices", run}});
    EXPECT_TRUE(refuses(run({}), StatusCode::unsupported, {"needs a workspace of"}));
  }
}

TEST_F(SplitK, IntegersAreAddedExactly) {
  const TypedCase<std::int8_t, std::int8_t, std::int32_t> test_case(
      {.m = 3, .n = 5, .k = 4112, .a = constant(127), .b = constant(-127)});
  const auto run = [&](const Options& options) {
    return gemm<many_slices>(test_case.a(), test_case.b(), test_case.c(), options);
  };
  test_case.expect({{"67 slices", run}}, constant(-4112 * 127 * 127));
}

TEST_F(SplitK, ABatchIsRefused) {
  const TypedCase<bf16> test_case({.m = 8, .n = 8, .k = 8, .batches = 2});
  const auto run = [&](const Options& options) {
    return gemm<many_slices>(test_case.all_a(), test_case.all_b(), test_case.all_c(), options);
  };
  test_case.expect_refusal({{"a batch", run}}, StatusCode::unsupported, "split_k needs");
}

}  // namespace
}  // namespace weft::test
