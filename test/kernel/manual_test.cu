// The kernel of docs/kernels.md.
#include <weft/kernel.hpp>

#include "test/harness/gemm_case.hpp"

namespace {

// c = a * transpose(b), where each matrix is at most 64 x 64.
struct OneTile {
  using Roles = weft::Roles<4>;
  using Product = weft::Mma<weft::bf16, weft::Shape{64, 64, 64}, Roles::consumers>;
  using Tile = weft::SharedTile<weft::bf16, 64, 64>;
  using Sink = weft::TileSink<Product, float>;

  struct Stage {
    Tile a, b;
  };
  struct Shared {
    Sink::Buffers c;
    weft::StageRing<Stage, 1> ring;
  };
  static constexpr weft::KernelTraits traits{.threads = Roles::threads};

  weft::TileSource<Tile> a, b;
  Sink c;

  WEFT_DEVICE void operator()(Shared& shared) const {
    const auto produce = [&](auto& ring) {
      ring.fill([&](Stage& stage, auto& load) {
        load(stage.a, a, {0, 0});
        load(stage.b, b, {0, 0});
      });
    };
    const auto consume = [&](auto& ring) {
      Product product;
      const auto stage = ring.next();
      product.accumulate(stage->a, stage->b);
      c.writer(shared.c).store(product.wait(), {0, 0});
    };
    Roles::specialise(produce, consume, shared.ring);
  }
};

weft::Status multiply(const weft::bf16* a, const weft::bf16* b, float* c, int m, int n, int k) {
  return weft::launch<OneTile>({.blocks = 1}, weft::row_major(a, m, k), weft::row_major(b, n, k),
                               weft::row_major(c, m, n));
}

}  // namespace

namespace weft::test {

using TheManual = DeviceTest;

TEST_F(TheManual, HasAKernelThatIsRight) {
  const GemmCase test_case({Element::bf16, Layout::row_major}, {Element::bf16, Layout::col_major},
                           {element_of<float>(), Layout::row_major}, {.m = 50, .n = 61, .k = 40});
  ASSERT_TRUE(succeeds(multiply(test_case.a_matrix().data<bf16>(), test_case.b_matrix().data<bf16>(),
                                test_case.c_matrix().data<float>(), 50, 61, 40)));
  EXPECT_TRUE(test_case.c_matrix().holds([&](const Position& at) { return test_case.product(at); }));
}

}  // namespace weft::test
