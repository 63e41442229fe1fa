// A warp-specialised GEMM from the tile layer: y = x * transpose(w).
//
// It computes the transposed product, because only an MMA's left operand can come from registers. So the one line that
// names the type of B decides whether the weights pass through shared memory or skip it.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <utility>
#include <vector>

#include <weft/kernel.hpp>

#include "support.hpp"

using weft::bf16;

template <class B>
struct OwnGemm {
  static constexpr bool hopper = weft::default_target == weft::Target::sm90;
  static constexpr weft::Shape tile{128, hopper ? 256 : 128, hopper ? 64 : 32};  // columns of y, rows of y, and K
  static constexpr int cluster = 2;  // blocks side by side, which share their tile of x

  using Roles = weft::Roles<8>;
  using Product = weft::Mma<bf16, tile, Roles::consumers>;
  using Weights = weft::Feed<Product, B>;  // through shared memory for a matrix, and direct for a PackedMatrix
  using Inputs = weft::TileSource<weft::SharedTile<bf16, tile.n, tile.k>, weft::SourceOptions{.peers = cluster}>;
  using Outputs = weft::TileSink<Product, bf16, weft::Layout::col_major>;

  struct Stage {
    typename Inputs::Tile x;
    typename Weights::Tile w;
  };

  struct Shared {
    typename Outputs::Buffers y;
    weft::StageRing<Stage, hopper ? 4 : 2, cluster> ring;
  };

  static constexpr weft::KernelTraits traits{.threads = Roles::threads, .cluster = cluster, .starts_early = true};

  Inputs x;
  Weights w;
  Outputs transposed_y;
  weft::BandedOrder order;  // of the clusters' tiles
  std::int64_t tiles;
  int k_blocks;

  // Calls function(down, across) for this block's tiles of y.
  template <class Function>
  WEFT_DEVICE void for_each_tile(const Function& function) const {
    weft::wait_for_previous_kernel();
    weft::release_next_kernel();
    for (std::int64_t i = weft::block_index(); i < tiles; i += weft::block_count()) {
      const weft::TileIndex at = order.tile(i / cluster);
      function(at.m, at.n * cluster + i % cluster);
    }
  }

  WEFT_DEVICE void operator()(Shared& shared) const {
    const auto produce = [&](auto& ring) {
      for_each_tile([&](std::int64_t down, std::int64_t across) {
        for (int k = 0; k < k_blocks; ++k) {
          ring.fill([&](Stage& stage, auto& load) {
            load(stage.w, w, {across, k});
            load(stage.x, x, {down, k});
          });
        }
      });
    };
    const auto consume = [&](auto& ring) {
      auto y = transposed_y.writer(shared.y);
      Product product;
      for_each_tile([&](std::int64_t down, std::int64_t across) {
        auto in_use = ring.none();
        product.clear();
        w.for_each_k_block({across}, k_blocks, [&](const auto& operand) {
          auto stage = ring.next();
          product.accumulate(operand(stage->w), stage->x);
          product.wait_for_previous();
          in_use = std::move(stage);  // gives the previous stage back to the producer
        });
        const auto& accumulator = product.wait();
        in_use.release();
        y.store(accumulator, {across, down});
      });
    };
    Roles::specialise(produce, consume, shared.ring);
  }
};

template <class B>
weft::Status own_gemm(const bf16* x, const B& b, bf16* y, int m, int n, int k, weft::Stream stream = nullptr) {
  using Kernel = OwnGemm<B>;
  const auto count = [](int extent, int step) { return (extent + step - 1) / step; };
  const weft::TileIndex clusters{count(m, Kernel::tile.n), count(n, Kernel::tile.m * Kernel::cluster)};
  const std::int64_t tiles = clusters.m * clusters.n * Kernel::cluster;
  return weft::launch<Kernel>({.blocks = tiles, .persistent = true, .stream = stream}, weft::row_major(x, m, k), b,
                              weft::col_major(y, n, m), weft::BandedOrder(clusters, 8), tiles,
                              count(k, Kernel::tile.k));
}

// Checks every `stride`th element of one product with each feed, and prints the times of a large one.
int check(int m, int n, int k, int stride) {
  const example::DeviceArray x(example::small_integers<bf16>(std::int64_t{m} * k, 1));
  const example::DeviceArray w(example::small_integers<bf16>(std::int64_t{n} * k, 2));
  const auto plain = weft::col_major(w.data(), k, n);
  const example::DeviceArray buffer(std::vector<std::byte>(weft::packed_size(plain)));

  const auto run = [&](const char* name, const auto& b) {
    const example::DeviceArray y(std::vector<bf16>(static_cast<std::size_t>(m) * n));
    const auto call = [&] { return own_gemm(x.data(), b, y.data(), m, n, k); };
    const auto expected = [&](std::int64_t row, std::int64_t column) { return example::dot(x, row, w, column, k); };
    std::printf("%d x %d x %d, %s: ", m, n, k, name);
    const int verdict = example::verdict(call(), y, n, expected, 0, stride);
    if (verdict == 0 && stride > 1) example::print_time(call, 2.0 * m * n * k);
    return verdict;
  };
  if (run("B shared", plain) != 0) return EXIT_FAILURE;
  return run("B direct", weft::pack(plain, {buffer.data(), weft::packed_size(plain)}));
}

int main() {
  if (!example::find_device()) return example::skipped;
  const int verdict = check(300, 264, 200, 1);
  return verdict != 0 || !example::has_gpu ? verdict : check(4096, 4096, 4096, 1021);
}
