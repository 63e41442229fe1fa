// A gathered A and a scattered C.
#include <algorithm>
#include <numeric>

#include "test/harness/faults.hpp"
#include "test/harness/random.hpp"
#include "test/operations/quantised_b.hpp"

namespace weft::test {
namespace {

using Gathers = DeviceTest;
using Linear = TypedCase<bf16>;

// A test case whose A and C lie scattered over larger matrices.
struct Scattered {
  Linear plain;
  std::int64_t rows;
  std::vector<std::int32_t> places;
  std::vector<std::int64_t> sources;  // of the large matrices' rows, or -1
  DeviceVector<std::int32_t> table;
  GuardedMatrix a;
  GuardedMatrix c;

  explicit Scattered(const CaseSpec& spec)
      : plain(spec),
        rows(2 * spec.m + 1),
        places(draw(spec)),
        sources(inverse()),
        table(places),
        a(Element::bf16, {1, rows, spec.k}, spread(spec.a), by_rows, spec.a_spacing),
        c(Element::bf16, {1, rows, spec.n}, spread(spec.c), by_rows, spec.c_spacing) {}

  [[nodiscard]] std::vector<std::int32_t> draw(const CaseSpec& spec) const {
    std::vector<std::int32_t> all(static_cast<std::size_t>(rows));
    std::iota(all.begin(), all.end(), 0);
    Random random(spec.seed);
    for (std::int64_t i = 0; i < spec.m; ++i) std::swap(all.data()[i], all.data()[random.between(i, rows - 1)]);
    all.resize(static_cast<std::size_t>(spec.m));
    return all;
  }

  [[nodiscard]] std::vector<std::int64_t> inverse() const {
    std::vector<std::int64_t> result(static_cast<std::size_t>(rows), -1);
    for (std::int64_t row = 0; const std::int32_t place : places) result.data()[place] = row++;
    return result;
  }

  [[nodiscard]] Generator spread(const Generator& generator) const {
    return [this, generator](const Position& at) {
      const std::int64_t row = sources.data()[at.row];
      return row < 0 ? 7 : generator({0, row, at.column});
    };
  }

  [[nodiscard]] auto gathered(const std::int32_t* indices = nullptr) const {
    return gather(a.view<const bf16>(), indices != nullptr ? indices : table.data(), plain.spec().m);
  }
  [[nodiscard]] auto scattered(const std::int32_t* indices = nullptr) const {
    return scatter(c.view<bf16>(), indices != nullptr ? indices : table.data(), plain.spec().m);
  }

  void expect(const std::vector<Launcher>& launchers, const Generator& generator) const {
    for (const Launcher& launcher : launchers) {
      c.restore();
      const Status status = launcher.run(plain.spec().options);
      if (status.code() == StatusCode::unsupported && !plain.spec().aligned && !launcher.takes_any_alignment) continue;
      ASSERT_TRUE(succeeds(status)) << launcher.name;
      ASSERT_TRUE(c.holds(spread(generator))) << launcher.name;
    }
  }
};

auto launchers_of(const Scattered& test_case, const std::int32_t* from = nullptr, const std::int32_t* to = nullptr) {
  return launchers<wide_shared, unaligned_direct>(test_case.gathered(from), test_case.plain.b(),
                                                  test_case.scattered(to));
}

TEST_F(Property, RowsComeFromAndGoToAnyPlaces) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const Scattered test_case(spec);
    test_case.expect(launchers_of(test_case), [&](const Position& at) { return test_case.plain.product(at); });
  }
}

struct Difference {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate - 2 * up; }
};

constexpr Config split{.tile = {16, 128, 64}, .stages = 3, .cluster = {1, 1, detail::builds_for(Target::sm90) ? 2 : 1}};

TEST_F(Property, GathersComposeWithGroupsAndGates) {
  for (const CaseSpec& spec : random_specs(Form::groups, true)) {
    const Scattered test_case(spec);
    const Linear& plain = test_case.plain;
    const auto a = grouped(test_case.gathered(), plain.offsets().data<const std::int32_t>());
    test_case.expect(
        launchers<split, wide_shared>(a, plain.all_b(), test_case.scattered(), gated(Difference{})),
        [&](const Position& at) {
          const std::int64_t group = std::ranges::upper_bound(spec.offsets, at.row) - spec.offsets.begin() - 1;
          if (group < 0 || group == spec.batches) return spec.c(at);
          return plain.product({group, at.row, at.column}) - 2 * plain.product({group, at.row, at.column + spec.n});
        });
  }
}

constexpr Config dequantising{.tile = {32, 64, 128}, .b_staging = Staging::shared, .stages = 2};
constexpr Config decoding{.tile = {16, 32, 256}, .stages = 2, .ring = 2, .scale_sums = true};

TEST_F(Property, GathersComposeWithQuantisedWeights) {
  constexpr Quantisation int4{};
  const QuantisedGenerators generators = random_generators(int4);
  for (CaseSpec spec : random_specs(Form::single)) {
    spec.b = generators.value();
    spec.b_spacing = {};
    Scattered test_case(spec);
    const QuantisedB<bf16, int4> b({1, spec.k, spec.n}, generators);
    const auto weights = b.packed_in(test_case.plain.allocate(b.bytes()));
    test_case.expect(launchers<dequantising, decoding>(test_case.gathered(), weights, test_case.scattered()),
                     [&](const Position& at) { return test_case.plain.product(at); });
  }
}

TEST_F(Gathers, ABadIndexTrapsOrGoesToTheFaultWord) {
  const Scattered test_case({.m = 70, .n = 16, .k = 16});
  for (const std::int32_t bad : {-1, 141}) {
    std::vector<std::int32_t> indices = test_case.places;
    indices[66] = bad;
    const DeviceVector<std::int32_t> table(indices);
    for (const bool reads : {true, false}) {
      const std::string cause = reads ? "index 66 of the gather" : "index 66 of the scatter";
      const auto all = launchers_of(test_case, reads ? table.data() : nullptr, reads ? nullptr : table.data());
      if (support::emulated || (reads && bad < 0)) expect_trap([&] { return all.front().run({}); }, cause);
      for (const Launcher& launcher : all) {
        const FaultWord fault;
        ASSERT_TRUE(succeeds(launcher.run({.fault = fault.get()})));
        EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {cause})) << launcher.name;
        EXPECT_TRUE(test_case.c.buffer().guards_intact());
      }
    }
  }
}

TEST_F(Gathers, NonsenseIsRefused) {
  const Scattered test_case({.m = 8, .n = 8, .k = 8});
  const auto run = [&](const auto& a, const auto& c) { return gemm<wide_shared>(a, test_case.plain.b(), c); };
  auto no_table = test_case.gathered();
  no_table.indices = nullptr;
  EXPECT_TRUE(refuses(run(no_table, test_case.scattered()), StatusCode::invalid_argument, {"the list of indices"}));
  auto no_rows = test_case.scattered();
  no_rows.matrix.rows = 0;
  EXPECT_TRUE(refuses(run(test_case.gathered(), no_rows), StatusCode::invalid_argument, {"has no rows"}));
  auto in_place = test_case.scattered();
  in_place.matrix = test_case.a.view<bf16>();
  EXPECT_TRUE(refuses(run(test_case.gathered(), in_place), StatusCode::invalid_argument, {"C shares elements with A"}));
  // Row i of this tensor is read while another thread writes it.
  auto permuted = test_case.scattered();
  permuted.matrix.rows = 8;
  EXPECT_TRUE(refuses(
      gemm<unaligned_direct>(test_case.gathered(), test_case.plain.b(), permuted, {}, residual(permuted.matrix)),
      StatusCode::invalid_argument, {"C shares elements with a tensor"}));
  EXPECT_TRUE(test_case.c.unchanged());
}

}  // namespace
}  // namespace weft::test
