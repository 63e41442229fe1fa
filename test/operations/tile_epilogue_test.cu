// Epilogues on tiles: coordinates, outputs and reductions.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include <weft/epilogues.hpp>

#include "test/harness/outputs.hpp"
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using TileEpilogues = DeviceTest;

constexpr int pair = detail::builds_for(Target::sm90) ? 2 : 1;
// Under sm90, the first brings the matrix in by TMA, through buffers that hold half of it.
constexpr Config widest{.tile = {64, 256, 32}, .b_staging = Staging::shared, .stages = 2, .stream_k = true};
constexpr Config along_k{
    .tile = {16, 32, 128}, .b_staging = direct, .stages = 2, .ring = 2, .warps = {1, 1, 2}, .cluster = {1, 1, pair}};

struct Least {
  WEFT_HOST_DEVICE float operator()(float a, float b) const { return b < a ? b : a; }
};

WEFT_HOST_DEVICE float mark(std::int64_t batch, std::int64_t row, std::int64_t column) {
  return static_cast<float>((batch + 3 * row + 5 * column) % 7);
}

// Beyond C's edges it makes values that would spoil every reduction.
struct Everything {
  WEFT_DEVICE auto operator()(auto x, auto at, auto matrix, auto whole, auto range, auto rows, auto columns,
                              auto least) const {
    x += matrix.load();
    x.visit([&](int row, int column, float& value) {
      value = at.valid(row, column) ? value + mark(at.batch(), at.row(row), at.column(column)) : -1e30F;
    });
    whole.store(x);
    range.store(x * 2);
    rows.reduce(x);
    columns.reduce(abs(x));
    least.reduce(x);
    least.reduce(x - 1);
    return x + 1;
  }
};

// The reduction to columns is batched, and the others take in all products.
struct EverythingCase : TypedCase<bf16> {
  explicit EverythingCase(const CaseSpec& s)
      : TypedCase(s),
        matrices(s.offsets.empty() ? s.batches : 1),
        first(s.n / 3 / 8 * 8 + (s.aligned ? 0 : 1)),
        matrix(Element::bf16, {matrices, s.m, s.n}, small_integers(4), by_rows, {s.c_spacing.gap}),
        whole(Element::bf16, {matrices, s.m, s.n}, constant(9), by_rows, s.c_spacing),
        range(Element::f32, {matrices, s.m, (s.n - first) / 2}, constant(9), by_columns, s.c_spacing),
        rows(Element::f32, {1, 1, s.m}, constant(9)),
        columns(Element::f32, {s.batches, 1, s.n}, constant(9), by_rows, {1, 1}),
        least(Element::f32, {1, 1, 1}, constant(9)) {}

  template <Form form>
  [[nodiscard]] auto epilogue() const {
    const auto each = [&]([[maybe_unused]] const GuardedMatrix& of, const auto& view) {
      if constexpr (form == Form::batch) {
        return of.batch_of(view);
      } else {
        return view;
      }
    };
    return on_tiles(Everything{}, each(matrix, matrix.view<const bf16>()), output(each(whole, whole.view<bf16>())),
                    output(from_column(first, each(range, range.view<float, by_columns>()))),
                    row_reduction(rows.data<float>(), spec().m, Add{}),
                    columns.batch_of(column_reduction(columns.data<float>(), spec().n, Max{})),
                    reduction(least.data<float>(), Least{}, std::numeric_limits<float>::infinity()));
  }

  [[nodiscard]] bool has(std::int64_t batch, std::int64_t row) const {
    return spec().offsets.empty() || (row >= spec().offsets.data()[batch] && row < spec().offsets.data()[batch + 1]);
  }

  [[nodiscard]] double x(const Position& at) const {
    return product(at) + matrix.at({at.batch % matrices, at.row, at.column}) + mark(at.batch, at.row, at.column);
  }

  // What an output that held 9 gets.
  [[nodiscard]] Generator stored(double factor, std::int64_t from) const {
    return [this, factor, from](const Position& at) {
      for (std::int64_t batch = at.batch; batch < spec().batches; ++batch) {
        if (has(batch, at.row)) return factor * x({batch, at.row, at.column + from});
      }
      return 9.0;
    };
  }

  void check(const std::vector<Launcher>& all) const {
    const CaseSpec& s = spec();
    std::vector<double> sums(static_cast<std::size_t>(s.m));
    const auto in_no_group = [&](std::int64_t row) {
      return !s.offsets.empty() && (row < s.offsets.front() || row >= s.offsets.back());
    };
    std::vector<double> largest(static_cast<std::size_t>(s.batches * s.n), -HUGE_VAL);
    double smallest = HUGE_VAL;
    for (std::int64_t i = 0; i < s.batches * s.m * s.n; ++i) {
      const Position at{i / s.n / s.m, i / s.n % s.m, i % s.n};
      if (!has(at.batch, at.row)) continue;
      double& of_column = largest.data()[at.batch * s.n + at.column];
      sums.data()[at.row] += x(at);
      of_column = std::max(of_column, std::abs(x(at)));
      smallest = std::min(smallest, x(at) - 1);
    }
    expect(
        writing(all, {{whole, stored(1, 0)},
                      {range, stored(2, first)},
                      {rows, [&](const Position& at) { return in_no_group(at.column) ? 9 : sums.data()[at.column]; }},
                      {columns, [&](const Position& at) { return largest.data()[at.batch * s.n + at.column]; }},
                      {least, constant(smallest)}}),
        [&](const Position& at) { return x(at) + 1; }, 0, &matrix);
  }

  [[nodiscard]] std::vector<Launcher> single() const {
    return launchers<widest, along_k>(a(), b(), c(), epilogue<Form::single>());
  }

  std::int64_t matrices;
  std::int64_t first;
  GuardedMatrix matrix, whole, range, rows, columns, least;
};

TEST_F(TileEpilogues, StoreAndReduceOnlyWhatCHas) {
  for (const CaseSpec& spec : random_specs(Form::single)) {
    const EverythingCase test_case(spec);
    test_case.check(test_case.single());
  }
}

TEST_F(TileEpilogues, TakeBatches) {
  for (const CaseSpec& spec : random_specs(Form::batch)) {
    const EverythingCase t(spec);
    t.check(launchers<wide_shared, unaligned_direct>(t.all_a(), t.all_b(), t.all_c(), t.epilogue<Form::batch>()));
  }
}

TEST_F(TileEpilogues, TakeGroups) {
  for (const CaseSpec& spec : random_specs(Form::groups)) {
    const EverythingCase t(spec);
    t.check(launchers<wide_shared, unaligned_direct>(t.grouped_a(), t.all_b(), t.c(), t.epilogue<Form::groups>()));
  }
}

struct NormaliseHeads {
  WEFT_DEVICE auto operator()(auto x, auto at, auto weights, auto whole) const {
    whole.store((100 * x).template convert<int>());
    return x * weights.load() / (1 + at.template reduce_blocks<16>(abs(x), Add{}, 0));
  }
};

TEST_F(TileEpilogues, AVectorRepeatsForEachHeadAndNarrowIntegersSaturate) {
  const TypedCase<bf16, bf16, float> t({.m = 21, .n = 72, .k = 16, .batches = 2});
  const GuardedMatrix weights(Element::f32, {2, 1, 16}, small_integers(4));
  const GuardedMatrix bytes(Element::int8, {2, 21, 72}, constant(9));
  const auto epilogue = on_tiles<16>(NormaliseHeads{}, repeated<16>(batched(per_column(weights.data<float>(), 16), 2)),
                                     output(bytes.batch_of(bytes.view<std::int8_t>())));
  const auto run = [&](const Options& options) {
    return gemm<small_shared>(t.all_a(), t.all_b(), t.all_c(), options, epilogue);
  };
  const auto normalised = [&](const Position& at) {
    double sum = 1;
    for (std::int64_t column = at.column / 16 * 16; column < std::min<std::int64_t>(at.column / 16 * 16 + 16, 72);
         ++column) {
      sum += std::abs(t.product({at.batch, at.row, column}));
    }
    return t.product(at) * weights.at({at.batch, 0, at.column % 16}) / sum;
  };
  t.expect(writing({{"a shared B", run}},
                   {{bytes, [&](const Position& at) { return std::clamp(100 * t.product(at), -128.0, 127.0); }}}),
           normalised, 1e-5);
}

TEST_F(TileEpilogues, AReductionOfNothingGivesItsIdentity) {
  for (const std::int64_t m : {0, 5}) {
    const EverythingCase test_case({.m = m, .n = 40 - 8 * m, .k = 16});
    for (const Launcher& launcher : writing(test_case.single(), {{test_case.rows, constant(0)},
                                                                 {test_case.columns, constant(-HUGE_VAL)},
                                                                 {test_case.least, constant(HUGE_VAL)}})) {
      EXPECT_TRUE(succeeds(launcher.run({})));
    }
  }
}

TEST_F(TileEpilogues, AReductionSaysWhatWorkspaceItNeeds) {
  const EverythingCase t({.m = 24, .n = 40, .k = 16});
  const auto epilogue = t.epilogue<Form::single>();
  const std::size_t bytes = workspace_size<along_k>(t.a(), t.b(), t.c(), {}, epilogue);
  const GuardedBuffer workspace(bytes + 1);
  const auto run = [&](const Options& options) { return gemm<along_k>(t.a(), t.b(), t.c(), options, epilogue); };
  EXPECT_TRUE(refuses(run({}), StatusCode::invalid_argument, {detail::text("need a workspace of ", bytes, " bytes")}));
  EXPECT_TRUE(refuses(run({.workspace = workspace.bytes(), .batch_invariant = true}), StatusCode::unsupported,
                      {"combines a row in an order"}));
  EXPECT_TRUE(t.c_matrix().unchanged());
  t.check({{"the least workspace", [&](const Options& options) {
              return run({.stream = options.stream, .workspace = workspace.bytes().subspan(1)});
            }}});
  EXPECT_TRUE(workspace.guards_intact());
}

TEST_F(TileEpilogues, AnOutputThatDoesNotFitIsRefused) {
  const EverythingCase t({.m = 24, .n = 40, .k = 16});
  using Fusion = decltype(t.epilogue<Form::single>());
  const auto expect_refusal = [&](const std::function<void(Fusion&)>& spoil, const char* phrase) {
    Fusion epilogue = t.epilogue<Form::single>();
    spoil(epilogue);
    t.expect_refusal(launchers<widest, along_k>(t.a(), t.b(), t.c(), epilogue), StatusCode::invalid_argument, phrase);
  };
  const auto moved_to = [](const void* data) {
    return [data](Fusion& epilogue) { Fusion::tensor<1>(epilogue).data = static_cast<const bf16*>(data); };
  };
  expect_refusal(moved_to(nullptr), "must not be null");
  expect_refusal(moved_to(t.c().data), "must not overlap C");
  expect_refusal(moved_to(t.a().data), "must not overlap A, B");
  expect_refusal(moved_to(t.matrix.data<bf16>() + 8), "shares elements with another of its tensors");
  expect_refusal(moved_to(t.spec().options.workspace.data()), "the workspace must not overlap an output");
  expect_refusal([](Fusion& epilogue) { Fusion::tensor<2>(epilogue).columns.first = 30; }, "from column 30 on");
  expect_refusal([](Fusion& epilogue) { Fusion::tensor<3>(epilogue).rows = 23; },
                 "has 23 rows, but A has 24 (it is number 4 of the epilogue's 6 tensors)");

  const EverythingCase batch({.m = 24, .n = 40, .k = 16, .batches = 2});
  auto shared = batch.epilogue<Form::batch>();
  decltype(shared)::tensor<1>(shared).batch_stride = 0;
  batch.expect_refusal(launchers<wide_shared, unaligned_direct>(batch.all_a(), batch.all_b(), batch.all_c(), shared),
                       StatusCode::invalid_argument, "needs elements of its own for each of the 2 products");
}

}  // namespace
}  // namespace weft::test
