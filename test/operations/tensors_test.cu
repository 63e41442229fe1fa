// Descriptors as A, B and C.
#include <array>

#include "test/harness/random.hpp"
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Tensors = DeviceTest;

// A matrix whose rows and whose columns each have two digits, stored as [slow row][slow column][fast row][fast column].
struct Blocked {
  std::int64_t fast_rows;
  std::int64_t fast_columns;
  GuardedMatrix memory;
  std::int64_t rows;
  std::int64_t columns;

  Blocked(Position extents, std::int64_t fast_rows, std::int64_t fast_columns, const Generator& generator)
      : fast_rows(fast_rows),
        fast_columns(fast_columns),
        memory(Element::bf16, {extents.batch, 1, extents.row * extents.column},
               stored(generator, extents.column, fast_rows, fast_columns)),
        rows(extents.row),
        columns(extents.column) {}

  static Generator stored(const Generator& generator, std::int64_t columns, std::int64_t down, std::int64_t across) {
    return [=](const Position& at) {
      const std::int64_t block = at.column / (down * across);
      return generator({at.batch, block / (columns / across) * down + at.column / across % down,
                        block % (columns / across) * across + at.column % across});
    };
  }

  template <bool Transposed = false>
  [[nodiscard]] auto view() const {
    const auto all = dense(rows / fast_rows, columns / fast_columns, fast_rows, Multiple<8>{fast_columns});
    const auto matrix = transform(reorder<0, 2, 1, 3>(all), merge<2>(), merge<2>());
    return memory.batch_of(global_tensor<16>(memory.data<bf16>(), detail::transpose_if<Transposed>(matrix)));
  }
};

constexpr Config paired{.tile = {64, 64, 64}, .stages = 2, .cluster = {1, detail::builds_for(Target::sm90) ? 2 : 1, 1}};

// The fast digits decide for each operand whether TMA can move it, or the threads must.
TEST_F(Property, AllThreeOperandsMayBePermutedAndBatchedTensors) {
  constexpr std::array<std::int64_t, 5> row_digits{8, 16, 24, 64, 128};
  constexpr std::array<std::int64_t, 4> column_digits{8, 64, 64, 128};
  for_each_draw(drawn_cases(2), [&](Random& random) {
    const auto pick = [&](const auto& digits) {
      return digits[static_cast<std::size_t>(random.between(0, std::ssize(digits) - 1))];
    };
    const std::int64_t fast_m = pick(row_digits);
    const std::int64_t fast_n = pick(column_digits);
    const std::int64_t fast_k = pick(column_digits);
    const CaseSpec spec{.m = fast_m * random.between(1, 3),
                        .n = fast_n * random.between(1, 2),
                        .k = fast_k * random.between(1, 3),
                        .batches = random.between(1, 2),
                        .options = draw_options(random),
                        .seed = random.bits()};
    const TypedCase<bf16> plain(spec);
    const Blocked a({spec.batches, spec.m, spec.k}, fast_m, fast_k, spec.a);
    const Blocked b({spec.batches, spec.n, spec.k}, fast_n, fast_k,
                    [&](const Position& at) { return spec.b({at.batch, at.column, at.row}); });
    const Blocked c({spec.batches, spec.m, spec.n}, fast_m, fast_n, spec.c);
    const Generator expected =
        Blocked::stored([&](const Position& at) { return plain.product(at); }, spec.n, fast_m, fast_n);
    for (const Launcher& launcher : launchers<paired, small_direct>(a.view(), b.view<true>(), c.view())) {
      c.memory.restore();
      const Status status = launcher.run(spec.options);
      if (thorough && status.code() == StatusCode::unsupported) continue;
      ASSERT_TRUE(succeeds(status)) << launcher.name;
      ASSERT_TRUE(c.memory.holds(expected)) << launcher.name;
    }
  });
}

TEST_F(Tensors, OneThatOverlapsOrRepeatsIsRefused) {
  const Blocked x({1, 64, 64}, 8, 8, constant(1));
  const Blocked y({1, 64, 64}, 8, 8, constant(2));
  const auto run = [](const auto& a, const auto& b, const auto& c) { return gemm<paired>(a, b, c); };
  EXPECT_TRUE(
      refuses(run(x.view(), y.view<true>(), x.view()), StatusCode::invalid_argument, {"C shares elements with A"}));
  EXPECT_TRUE(
      refuses(run(x.view(), y.view<true>(), y.view()), StatusCode::invalid_argument, {"C shares elements with B"}));
  const auto twice = [](const auto& batch, std::int64_t stride) { return batched(batch.first, 2, stride); };
  const auto a = twice(x.view(), 0);
  const auto b = twice(x.view<true>(), 0);
  EXPECT_TRUE(refuses(run(a, b, twice(y.view(), 64)), StatusCode::invalid_argument, {"the same element"}));
  EXPECT_TRUE(refuses(run(a, b, twice(y.view(), 0)), StatusCode::invalid_argument, {"the same element"}));
  EXPECT_TRUE(
      refuses(run(twice(x.view(), 4), b, twice(y.view(), 4096)), StatusCode::invalid_argument, {"batch stride of A"}));
  EXPECT_TRUE(x.memory.unchanged());
  EXPECT_TRUE(y.memory.unchanged());
}

struct Difference {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate - 2 * up; }
};

constexpr Config wide{.tile = {64, 128, 64}, .stages = 2};

TEST_F(Tensors, AMayBeGroupedAndBGated) {
  for (const std::int64_t fast_rows : {8, 96}) {
    const CaseSpec spec{.m = 96, .n = 48, .k = 128, .batches = 3, .offsets = {0, 5, 5, 90}, .gated = true};
    const TypedCase<bf16> test_case(spec);
    const Blocked a({1, spec.m, spec.k}, fast_rows, 64, spec.a);
    const Blocked b({3, 2 * spec.n, spec.k}, fast_rows, 64,
                    [&](const Position& at) { return spec.b({at.batch, at.column, at.row}); });
    const Launcher launcher{"tensors", [&](const Options& options) {
                              return gemm<wide>(grouped(a.view().first, test_case.offsets().data<std::int32_t>()),
                                                b.view<true>(), test_case.c(), options, gated(Difference{}));
                            }};
    test_case.expect({launcher}, [&](const Position& at) {
      return test_case.product(at) - 2 * test_case.product({at.batch, at.row, at.column + spec.n});
    });
  }
}

TEST(Boxes, AreDerivedFromAnyAffineChainWhoseModesTheyDivide) {
  const auto plan = [](const auto& descriptor, int outer) {
    return detail::AffineBoxes::plan(nullptr, 2, detail::affine_map(descriptor), {64, outer});
  };
  const auto blocked = [](std::int64_t fast_rows) {
    return transform(reorder<0, 2, 1, 3>(dense(6, 3, fast_rows, 64)), merge<2>(), merge<2>());
  };
  const auto spec = plan(blocked(32), 128).spec;
  EXPECT_TRUE(plan(blocked(32), 128).possible);
  EXPECT_EQ(spec.extents, (Array<std::int64_t, 5>{64, 3, 32, 6, 1}));
  EXPECT_EQ(spec.box, (Array<int, 5>{64, 1, 32, 4, 1}));
  EXPECT_FALSE(plan(blocked(24), 128).possible);
  EXPECT_FALSE(plan(transform(dense(8, 64), pad(1, 1), pass_through()), 8).possible);

  EXPECT_FALSE(plan(transform(blocked(32), slice(0, 0), pass_through()), 64).possible);

  const auto part = transform(dense(4, 100, 256), freeze(2), slice(10, 50), slice(64, 72));
  EXPECT_TRUE(plan(part, 64).possible);
  EXPECT_EQ(detail::affine_map(part).start, part.offset({0, 0}));
  EXPECT_EQ(plan(part, 64).spec.extents, (Array<std::int64_t, 5>{72, 50, 1, 1, 1}));
}

}  // namespace
}  // namespace weft::test
