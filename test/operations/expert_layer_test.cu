// A whole mixture-of-experts layer.
#include <weft/experts.hpp>

#include "test/harness/faults.hpp"
#include "test/harness/random.hpp"
#include "test/harness/typed_case.hpp"

#ifndef WEFT_EMULATE
#include "test/harness/graph.hpp"
#endif

namespace weft::test {
namespace {

using ExpertLayers = DeviceTest;

struct Sizes {
  std::int64_t tokens;
  std::int64_t hidden;
  std::int64_t inner;
  std::int64_t experts;
  int top_k;
  int offset = 0;  // of x and y
};

// With this gate and inputs of -1, 0 and 1, every value on the way is a small integer.
struct Select {
  WEFT_HOST_DEVICE float operator()(float gate, float up) const { return gate > up ? 1.0F : gate < 0 ? -1.0F : 0.0F; }
};

Generator units(std::uint64_t seed) {
  return [values = small_integers(seed)](const Position& at) { return static_cast<int>(values(at)) % 2; };
}

struct Layer {
  Sizes sizes;
  std::vector<std::int64_t> choices;
  DeviceVector<std::int64_t> table;
  GuardedMatrix weights{Element::f32, {1, sizes.tokens, sizes.top_k}, small_integers(4)};
  GuardedMatrix x{Element::bf16, {1, sizes.tokens, sizes.hidden}, units(1), by_rows, {.offset = sizes.offset}};
  GuardedMatrix gate_up{Element::bf16, {sizes.experts, sizes.hidden, 2 * sizes.inner}, units(2), by_columns};
  GuardedMatrix down{Element::bf16, {sizes.experts, sizes.inner, sizes.hidden}, units(3), by_columns};
  GuardedMatrix y{Element::bf16, {1, sizes.tokens, sizes.hidden}, constant(9), by_rows, {.offset = sizes.offset}};
  GuardedBuffer workspace{workspace_size(x.view<const bf16>(), routes(), of(gate_up), of(down)), 1};

  Layer(const Sizes& given, const std::vector<std::int64_t>& chosen) : sizes(given), choices(chosen), table(chosen) {}
  explicit Layer(const Sizes& given, std::uint64_t seed = 0) : Layer(given, draw(given, seed)) {}

  static std::vector<std::int64_t> draw(const Sizes& sizes, std::uint64_t seed) {
    Random random(seed);
    std::vector<std::int64_t> choices(static_cast<std::size_t>(sizes.tokens * sizes.top_k));
    for (std::int64_t& choice : choices) choice = random.between(0, random.between(0, sizes.experts - 1));
    return choices;
  }

  static Batch<Matrix<const bf16, by_columns>> of(const GuardedMatrix& experts) {
    return experts.batch_of(experts.view<const bf16, by_columns>());
  }
  [[nodiscard]] Routing<std::int64_t, float> routes() const {
    return routing(table.data(), weights.data<float>(), sizes.top_k);
  }

  [[nodiscard]] Status run(Options options = {}, const GuardedMatrix* into = nullptr) const {
    if (options.workspace.empty()) options.workspace = workspace.bytes();
    return expert_layer(x.view<const bf16>(), routes(), of(gate_up), of(down),
                        (into != nullptr ? *into : y).view<bf16>(), options, gated(Select{}));
  }

  [[nodiscard]] Table expected() const {
    std::vector<double> inner;
    for (std::int64_t pair = 0; const std::int64_t expert : choices) {
      for (std::int64_t i = 0; i < sizes.inner; ++i) {
        float halves[2]{};
        for (std::int64_t k = 0; k < 2 * sizes.hidden && exists(expert); ++k) {
          halves[k % 2] += static_cast<float>(x.at({0, pair / sizes.top_k, k / 2}) *
                                              gate_up.at({expert, k / 2, k % 2 * sizes.inner + i}));
        }
        inner.push_back(Select{}(halves[0], halves[1]));
      }
      ++pair;
    }
    return y.table_of([&](const Position& at) {
      double sum = 0;
      for (std::int64_t pair = at.row * sizes.top_k; pair < (at.row + 1) * sizes.top_k; ++pair) {
        const std::int64_t expert = choices.data()[pair];
        for (std::int64_t i = 0; i < sizes.inner && exists(expert); ++i) {
          sum += weights.at({0, at.row, pair % sizes.top_k}) * inner.data()[pair * sizes.inner + i] *
                 down.at({expert, i, at.column});
        }
      }
      return sum;
    });
  }

  [[nodiscard]] bool exists(std::int64_t expert) const { return expert >= 0 && expert < sizes.experts; }
};

void expect_right(const Sizes& sizes, std::uint64_t seed = 0) {
  SCOPED_TRACE(detail::text(sizes.tokens, " tokens of ", sizes.hidden));
  const Layer layer(sizes, seed);
  const Table expected = layer.expected();
  ASSERT_TRUE(succeeds(layer.run()));
  EXPECT_TRUE(layer.y.holds(expected.values()));
  EXPECT_TRUE(layer.workspace.guards_intact());
}

TEST_F(Property, ExpertLayersHaveAnySizesAndRouting) {
  for_each_draw(drawn_cases(), [](Random& random) {
    const Sizes sizes{random.between(1, 40), 8 * random.between(1, 12), 4 * random.between(1, 12),
                      random.between(1, 12), random.between(1, 4),      random.pick({0, 0, 1})};
    expect_right(sizes, random.bits());
  });
}

TEST_F(ExpertLayers, AreRightAtTheEdges) {
  const std::vector<Sizes> all{
      {1, 512, 64, 9, 3}, {37, 72, 40, 5, 2}, {9, 21, 11, 3, 9, 1}, {support::emulated ? 260 : 35000, 16, 8, 2, 2},
      {3, 8, 8, 2, 0},    {3, 8, 0, 2, 1},    {0, 8, 8, 2, 1}};
  for (const Sizes& sizes : all) expect_right(sizes);
}

TEST_F(ExpertLayers, MayOverwriteTheirInput) {
  const Layer layer({5, 64, 16, 3, 2});
  const Table expected = layer.expected();
  ASSERT_TRUE(succeeds(layer.run({}, &layer.x)));
  EXPECT_TRUE(layer.x.holds(expected.values()));
}

TEST_F(ExpertLayers, ABadExpertTrapsOrIsLeftOutAndNamed) {
  for (const std::int64_t bad : {std::int64_t{-1}, std::int64_t{3}, std::int64_t{1} << 32}) {
    const Layer layer({2, 16, 8, 3, 2}, {2, 0, bad, 1});
    if (support::emulated || bad < 0) expect_trap([&] { return layer.run(); }, "entry 2 of the routing");
    const FaultWord fault;
    const Table expected = layer.expected();
    ASSERT_TRUE(succeeds(layer.run({.fault = fault.get()})));
    EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"entry 2 of the routing"}));
    EXPECT_TRUE(layer.y.holds(expected.values()));
  }
}

TEST_F(ExpertLayers, NonsenseIsRefused) {
  const Layer layer({4, 16, 8, 3, 2});
  const auto invalid = StatusCode::invalid_argument;
  EXPECT_TRUE(refuses(layer.run({.workspace = layer.workspace.bytes().first(100)}), invalid, {"needs a workspace of"}));
  EXPECT_TRUE(refuses(layer.run({.workspace = layer.x.bytes()}), invalid, {"overlap nothing else"}));
  EXPECT_TRUE(refuses(layer.run({.beta = 1}), invalid, {"no alpha or beta"}));
  const GuardedMatrix narrow(Element::bf16, {1, 4, 8}, constant(0));
  EXPECT_TRUE(refuses(layer.run({}, &narrow), invalid, {"y is 4 x 8, but must be 4 x 16"}));
  EXPECT_TRUE(layer.y.unchanged());
}

#ifndef WEFT_EMULATE

TEST_F(ExpertLayers, AGraphFollowsNewChoices) {
  const Sizes sizes{50, 128, 64, 6, 2};
  const Layer layer(sizes, 1);
  const Layer other(sizes, 2);
  const Table expected = other.expected();
  const support::DeviceStream stream;
  ASSERT_TRUE(succeeds(layer.run()));
  support::synchronize(nullptr);
  const Graph graph(stream.get(), [&] { return layer.run({.stream = stream.get()}); });
  support::copy_to_device(layer.table.data(), other.choices.data(), other.choices.size() * sizeof(std::int64_t));
  graph.replay();
  EXPECT_TRUE(layer.y.holds(expected.values()));
}

#endif

}  // namespace
}  // namespace weft::test
