// Rings of stages, with the sources, feeds and sinks around them, and the launch that makes those.
#include <tuple>

#include "test/harness/faults.hpp"
#include "test/kernel/tiles.hpp"

namespace weft::test {
namespace {

using StageRings = DeviceTest;

struct CopyOptions {
  Layout order = Layout::row_major;
  SourceOptions source{};
  int cluster = 1;
  Staging staging = Staging::shared;
};

// A cluster takes a matrix of x, and each of its blocks copies that to a matrix of y, adding its own number.
template <class T, CopyOptions Options>
struct Copy {
  static constexpr int side = 64;
  using Team = Roles<4>;
  using Product = Mma<bf16, Shape{side, side, 32}, Team::consumers>;
  using Tile = SharedTile<T, side, side, Options.order>;
  using Sink = TileSink<Product, T, Options.order, Options.staging>;

  struct Shared {
    typename Sink::Buffers y;
    StageRing<Tile, 2, Options.cluster> ring;
  };
  static constexpr KernelTraits traits{.threads = Team::threads, .cluster = Options.cluster};

  TileSource<Tile, Options.source> x;
  Sink y;
  int tiles;  // along each side

  WEFT_DEVICE void operator()(Shared& shared) const {
    const int block = block_index();
    const auto produce = [&](auto& ring) {
      for (int i = 0; i < tiles * tiles; ++i) {
        ring.fill([&](Tile& tile, auto& load) { load(tile, x, {i / tiles, i % tiles, block / Options.cluster}); });
      }
    };
    const auto consume = [&](auto& ring) {
      auto writer = y.writer(shared.y);
      for (int i = 0; i < tiles * tiles; ++i) {
        const auto tile = load_tile<typename Product::Accumulator>(*ring.next());
        writer.store(tile.map([&](float value) { return value + static_cast<float>(block); }),
                     {i / tiles, i % tiles, block});
      }
    };
    Team::specialise(produce, consume, shared.ring);
  }
};

template <class T, CopyOptions Options>
struct CopyCase {
  static constexpr int blocks = 2 * Options.cluster;
  GuardedMatrix x;
  GuardedMatrix y;

  CopyCase(std::int64_t rows, std::int64_t columns, Spacing x_spacing = {}, Spacing y_spacing = {})
      : x(element_of<T>(), {2, rows, columns}, small_integers(1), Options.order, x_spacing),
        y(element_of<T>(), {blocks, rows, columns}, constant(99), Options.order, y_spacing) {}

  [[nodiscard]] Status run(Grid grid = {.blocks = blocks}) const {
    return launch<Copy<T, Options>>(grid, x.batch_of(x.view<const T, Options.order>()),
                                    y.batch_of(y.view<T, Options.order>()), 3);
  }

  void expect() const {
    ASSERT_TRUE(succeeds(run()));
    EXPECT_TRUE(y.holds([&](const Position& at) {
      return x.at({at.batch / Options.cluster, at.row, at.column}) + static_cast<double>(at.batch);
    }));
  }
};

using Plain = CopyCase<bf16, CopyOptions{}>;
constexpr CopyOptions multicast{.order = Layout::col_major, .source = {.peers = 2, .peer_stride = 2}, .cluster = 4};
constexpr CopyOptions unaligned{.source = {.alignment = 4}, .staging = Staging::direct};

TEST_F(StageRings, CarryRaggedTilesOfABatch) {
  Plain(70, 136).expect();
  Plain(70, 72, {.gap = 8}, {.gap = 3, .offset = 1}).expect();
}

TEST_F(StageRings, MulticastWithinACluster) { CopyCase<f16, multicast>(72, 67).expect(); }

TEST_F(StageRings, AreFilledByThreadsFromAnUnalignedMatrix) {
  CopyCase<float, unaligned>(67, 69, {.gap = 2, .offset = 1}).expect();
}

TEST_F(StageRings, ALaunchRefusesWhatItsKernelCannotTake) {
  const Plain shifted(8, 8, {.offset = 1});
  EXPECT_TRUE(refuses(shifted.run(), StatusCode::unsupported, {"pointer to argument 1", "16 bytes"}));
  EXPECT_TRUE(shifted.y.unchanged());
  EXPECT_TRUE(refuses(Plain(8, 9).run(), StatusCode::unsupported, {"argument 1", "multiple of 8"}));
  EXPECT_TRUE(refuses(Plain(8, 8, {}, {.batches = BatchLayout::the_same}).run(), StatusCode::invalid_argument,
                      {"argument 2", "share elements"}));
  EXPECT_TRUE(refuses(Plain(8, 8).run({.blocks = -1}), StatusCode::invalid_argument, {"-1 blocks"}));
  EXPECT_TRUE(
      refuses(CopyCase<f16, multicast>(8, 8).run({.blocks = 6}), StatusCode::invalid_argument, {"cluster's 4"}));

  const Plain idle(8, 8);
  EXPECT_TRUE(succeeds(idle.run({.blocks = 0})));
  EXPECT_TRUE(idle.y.unchanged());
}

TEST_F(StageRings, ATileBeyondItsBatchTraps) {
  const Plain test_case(8, 8);
  expect_trap([&] { return test_case.run({.blocks = 3}); }, "that its batch does not have");
}

// transpose(c) = transpose(b) * transpose(a), in one tile.
template <class B, Staging How, bool Hasty = false>
struct Fed {
  using Team = Roles<4>;
  using Product = Mma<bf16, Shape{64, 32, 64}, Team::consumers>;
  using Weights = Feed<Product, B, How, 2>;
  using Inputs = TileSource<SharedTile<bf16, 32, 64>>;
  using Sink = TileSink<Product, float, Layout::col_major>;

  struct Stage {
    typename Inputs::Tile a;
    typename Weights::Tile b;
  };
  struct Shared {
    typename Sink::Buffers c;
    StageRing<Stage, 2> ring;
  };
  static constexpr KernelTraits traits{.threads = Team::threads};

  Inputs a;
  Weights b;
  Sink c;
  int k_blocks;

  WEFT_DEVICE void operator()(Shared& shared) const {
    const auto produce = [&](auto& ring) {
      for (int k = 0; k < k_blocks; ++k) {
        ring.fill([&](Stage& stage, auto& load) {
          load(stage.a, a, {0, k});
          load(stage.b, b, {0, k});
        });
      }
    };
    const auto consume = [&](auto& ring) {
      Product product;
      b.for_each_k_block({}, k_blocks, [&](const auto& operand) {
        auto stage = ring.next();
        const Stage& contents = *stage;
        if constexpr (Hasty) stage.release();
        product.accumulate(operand(contents.b), contents.a);
        product.wait();
      });
      c.writer(shared.c).store(product.wait(), {});
    };
    Team::specialise(produce, consume, shared.ring);
  }
};

template <Layout Order, Staging How, bool Hasty = false>
Launcher fed(const GemmCase& test_case) {
  return {"a feed", [&](const Options& options) {
            const auto [m, n, k] = std::tuple(test_case.spec().m, test_case.spec().n, test_case.spec().k);
            return launch<Fed<Matrix<const bf16, Order>, How, Hasty>>(
                {.stream = options.stream}, test_case.a_matrix().view<const bf16>(),
                test_case.b_matrix().view<const bf16, Order>(), col_major(test_case.c_matrix().data<float>(), n, m),
                static_cast<int>((k + 63) / 64));
          }};
}

GemmCase case_for(Layout b_order) {
  return {{Element::bf16, Layout::row_major},
          {Element::bf16, b_order},
          {element_of<float>(), Layout::row_major},
          {.m = 27, .n = 56, .k = 264}};
}

// example/own_gemm.cu has a packed B, and a shared column-major one.
TEST_F(StageRings, AFeedTakesAnUnpackedBEitherWay) {
  const GemmCase by_columns = case_for(Layout::col_major);
  by_columns.expect({fed<Layout::col_major, Staging::direct>(by_columns)}, {}, 0, &by_columns.b_matrix());
  const GemmCase by_rows = case_for(Layout::row_major);
  by_rows.expect({fed<Layout::row_major, Staging::shared>(by_rows)}, {}, 0, &by_rows.a_matrix());
}

#ifdef WEFT_EMULATE
TEST_F(StageRings, TheEmulatorFindsAStageThatIsReleasedTooEarly) {
  const GemmCase test_case = case_for(Layout::row_major);
  const Status status = fed<Layout::row_major, Staging::shared, true>(test_case).run({});
  EXPECT_TRUE(refuses(status, StatusCode::runtime_error, {"race"}));
}
#endif

}  // namespace
}  // namespace weft::test
