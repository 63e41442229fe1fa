// Products with a B whose groups are not runs of neighbouring rows, as under GPTQ's desc_act.
#include <cstdint>
#include <limits>
#include <vector>

#include "test/harness/faults.hpp"
#include "test/operations/quantised_b.hpp"

namespace weft::test {
namespace {

using Reordered = DeviceTest;

constexpr Quantisation desc_act{.group_size = 32, .zero_points = true, .reordered = true};
constexpr Config through_stages{.tile = {16, 64, 128}, .b_staging = Staging::shared, .stages = 2};
constexpr Config through_ring{.tile = {16, 32, 128}, .stages = 2, .ring = 2};
const QuantisedGenerators generators = random_generators(desc_act);

// Each matrix of a batch has an order of its own. The factor is a prime that divides no K.
Generator shuffled_groups(std::int64_t k) {
  return [k](const Position& at) { return (at.row * 7919 + 5 * at.batch) % k / 32; };
}

template <Layout Order>
struct GptqCase : TypedCase<bf16, bf16, bf16, Order> {
  explicit GptqCase(const CaseSpec& spec) : GptqCase(spec, shuffled_groups(spec.k)) {}

  GptqCase(const CaseSpec& spec, const Generator& group_of)
      : GptqCase::TypedCase(with_b(spec,
                                   [=](const Position& at) {
                                     const Position group{at.batch, static_cast<std::int64_t>(group_of(at)), at.column};
                                     return (generators.code(at) - generators.zero_point(group)) *
                                            generators.scale(group);
                                   })),
        qweight(
            words({spec.batches, (spec.k + 7) / 8, this->b().cols}, 4,
                  [](const Position& at, int i) { return generators.code({at.batch, 8 * at.row + i, at.column}); })),
        qzeros(words(
            {spec.batches, (spec.k + 31) / 32, (this->b().cols + 7) / 8}, 4,
            [](const Position& at, int i) { return generators.zero_point({at.batch, at.row, 8 * at.column + i}); })),
        scales(Element::bf16, {spec.batches, (spec.k + 31) / 32, this->b().cols}, generators.scale),
        g_idx(Element::int32, {spec.batches, spec.k, 1}, group_of),
        weights(pack_batch(*this, [this](std::int64_t batch) { return tensors(batch); })) {}

  [[nodiscard]] auto tensors(std::int64_t batch) const {
    return gptq<desc_act>(batch_data<std::int32_t>(qweight, batch), batch_data<std::int32_t>(qzeros, batch),
                          batch_data<bf16>(scales, batch), batch_data<std::int32_t>(g_idx, batch), this->b().rows,
                          this->b().cols, {.v2 = true});
  }

  GuardedMatrix qweight;
  GuardedMatrix qzeros;
  GuardedMatrix scales;
  GuardedMatrix g_idx;
  QuantisedMatrix<bf16, desc_act> weights;
};

// The copy of A is aligned, whatever A is.
template <class... Arguments>
std::vector<Launcher> any_alignment(const Arguments&... arguments) {
  std::vector<Launcher> all = launchers<through_stages, through_ring>(arguments...);
  for (Launcher& launcher : all) launcher.takes_any_alignment = true;
  return all;
}

auto batch_launchers(const GptqCase<by_columns>& test_case) {
  return any_alignment(test_case.all_a(), batched(test_case.weights, test_case.spec().batches), test_case.all_c());
}

TEST_F(Reordered, ABatchWithAColumnMajorA) {
  for (const CaseSpec& spec : random_specs(Form::batch)) {
    const GptqCase<by_columns> test_case(spec);
    test_case.expect(batch_launchers(test_case));
  }
}

// A block of the copy writes 4096 columns, and reads 16,384 at a time. The emulator would take minutes to order so
// many.
TEST_F(Reordered, ALongKIsCopiedInParts) {
  for (const std::int64_t k : {support::emulated ? 4104 : 16904, support::emulated ? 75 : 16901}) {
    const GptqCase<by_rows> test_case({.m = 3, .n = 16, .k = k});
    test_case.expect(any_alignment(test_case.a(), test_case.weights, test_case.c()));
  }
}

auto expert_launchers(const GptqCase<by_rows>& test_case, const GuardedMatrix& indices) {
  const auto a = gather(test_case.a(), indices.data<std::int32_t>(), test_case.spec().m);
  return any_alignment(grouped(a, test_case.offsets().data<std::int32_t>()),
                       batched(test_case.weights, test_case.spec().batches), test_case.c(), gated(Difference{}));
}

TEST_F(Reordered, GatedExpertsGatherTheirRows) {
  for (CaseSpec spec : random_specs(Form::groups, true)) {
    spec.n = detail::round_up(spec.n, 16);
    // Rows 2i and 2i + 1 are alike, so that the gather changes no product.
    spec.a = [values = spec.a](const Position& at) { return values({0, at.row / 2, at.column}); };
    const GptqCase<by_rows> test_case(spec);
    const GuardedMatrix indices(Element::int32, {1, 1, spec.m}, [](const Position& at) { return at.column / 2 * 2; });
    test_case.expect(expert_launchers(test_case, indices), Difference::of(test_case));
  }
}

TEST_F(Reordered, ABadIndexIsAFaultOnlyInAGroup) {
  const GptqCase<by_rows> test_case({.m = 8, .n = 16, .k = 64, .offsets = {2, 6}, .gated = true});
  const GuardedMatrix indices(Element::int32, {1, 1, 8}, [](const Position& at) { return at.column % 4 == 0 ? 8 : 1; });
  const FaultWord fault;
  Options options = test_case.spec().options;
  options.fault = fault.get();
  ASSERT_TRUE(succeeds(expert_launchers(test_case, indices).front().run(options)));
  EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"index 4 of the gather"}));
}

TEST_F(Reordered, TheCopyOfANeedsTheWorkspaceThatIsAskedFor) {
  const GptqCase<by_columns> test_case({.m = 5, .n = 24, .k = 70, .batches = 2});
  const auto b = batched(test_case.weights, 2);
  const std::size_t bytes = workspace_size<through_ring>(test_case.all_a(), b, test_case.all_c());
  const GuardedBuffer workspace(bytes, 1);
  const auto run = [&](std::size_t given) {
    return gemm<through_ring>(test_case.all_a(), b, test_case.all_c(), {.workspace = workspace.bytes().first(given)});
  };
  EXPECT_TRUE(refuses(run(bytes - 1), StatusCode::invalid_argument, {"reordered B needs a workspace"}));
  EXPECT_TRUE(test_case.c_matrix().unchanged());
  ASSERT_TRUE(succeeds(run(bytes)));
  EXPECT_TRUE(test_case.c_matrix().holds([&](const Position& at) { return test_case.product(at); }));
  EXPECT_TRUE(workspace.guards_intact());
}

TEST_F(Reordered, GroupsOfAnotherSizeSpoilEveryColumn) {
  for (const int last : {0, 2, -1}) {
    const GptqCase<by_columns> test_case({.m = 2, .n = 24, .k = 64},
                                         [=](const Position& at) { return at.row == 63 ? last : at.row % 2; });
    test_case.expect(batch_launchers(test_case), constant(std::numeric_limits<double>::quiet_NaN()));
    const FaultWord fault;
    const GuardedBuffer buffer(packed_size(test_case.tensors(0)));
    ASSERT_TRUE(succeeds(pack(test_case.tensors(0), buffer.bytes(), nullptr, fault.get()).status()));
    EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"group 1 too few rows"}));
  }
}

}  // namespace
}  // namespace weft::test
