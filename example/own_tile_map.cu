// A tile map of one's own. Causal attention needs only the scores on and below the diagonal, so this skips the rest.
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

constexpr weft::Config config{.tile = {64, 64, 64}};

// Block m takes row m of tiles, one in each iteration, as far as the diagonal. It is made on the host.
class LowerTriangle {
 public:
  explicit LowerTriangle(const weft::Schedule& schedule) : tiles_(schedule.tiles), k_blocks_(schedule.k_blocks) {}

  [[nodiscard]] std::int64_t blocks() const { return tiles_.m; }

  WEFT_HOST_DEVICE weft::Work work(int block, std::int64_t iteration) const {
    return {.exists = iteration <= block && iteration < tiles_.n, .m = block, .n = iteration, .k_blocks = k_blocks_};
  }

 private:
  weft::TileIndex tiles_;
  int k_blocks_;
};

struct Causal : weft::Policies {
  using TileMap = LowerTriangle;
};

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t tokens = 200;
  constexpr std::int64_t depth = 64;
  const example::DeviceArray q(example::small_integers<weft::bf16>(tokens * depth, 1));
  const example::DeviceArray k(example::small_integers<weft::bf16>(tokens * depth, 2));
  const example::DeviceArray y(std::vector<weft::bf16>(tokens * tokens));

  const weft::Status status =
      weft::gemm<config, Causal>(weft::row_major(q.data(), tokens, depth), weft::col_major(k.data(), depth, tokens),
                                 weft::row_major(y.data(), tokens, tokens));

  return example::verdict(status, y, tokens, [&](std::int64_t row, std::int64_t column) {
    return column / config.tile.n <= row / config.tile.m ? example::dot(q, row, k, column, depth) : 0;
  });
}
