// Where a block sits in its cluster. Ranks count along M, then N, then K.
#pragma once

#include <cstdint>

#include <weft/arch/types.hpp>
#include <weft/core/integers.hpp>
#include <weft/core/interface/config.hpp>

namespace weft {

// The blocks that need the same tile of an operand. Each loads its part of the tile for all of them.
struct Peers {
  int count = 1;
  int index = 0;           // of this block among them
  std::uint16_t mask = 1;  // of their ranks
};

// A K slice is the blocks that work on the same range of K.
struct ClusterPlace {
  Shape shape;
  Shape at;
  int cluster;  // which cluster of the grid
  int k_slice_size;
  int k_slice_start;
  int rank_in_k_slice;
  Peers sharing_a;
  Peers sharing_b;
};

namespace detail {

WEFT_HOST_DEVICE constexpr std::uint16_t rank_mask(int first, int count, int stride) {
  std::uint32_t bits = 0;
  for (int i = 0; i < count; ++i) bits |= 1U << (first + i * stride);
  return static_cast<std::uint16_t>(bits);
}

// Made on the host, so that a kernel finds its place with a few instructions.
class ClusterLayout {
 public:
  constexpr explicit ClusterLayout(Shape shape) : shape_(shape), size_(size_of(shape)) {
    for (int rank = 0; rank < size(); ++rank) {
      const int m = rank % shape.m;
      const int n = rank / shape.m % shape.n;
      const int k = rank / shape.m / shape.n;
      ranks_[rank] = static_cast<std::uint32_t>(m | n << 4 | k << 8) |
                     std::uint32_t{rank_mask(rank - n * shape.m, shape.n, shape.m)} << 16 |
                     std::uint32_t{rank_mask(rank - m, shape.m, 1)} << 24;
    }
  }

  static constexpr int size_of(Shape shape) { return shape.m * shape.n * shape.k; }
  [[nodiscard]] constexpr int size() const { return size_of(shape_); }

  WEFT_HOST_DEVICE constexpr ClusterPlace place(int block) const {
    const auto [cluster, rank] = divide(block, size_);
    const std::uint32_t fields = ranks_[rank];
    const Shape at{static_cast<int>(fields & 15), static_cast<int>(fields >> 4 & 15),
                   static_cast<int>(fields >> 8 & 15)};
    const int k_slice_size = shape_.m * shape_.n;
    return {.shape = shape_,
            .at = at,
            .cluster = cluster,
            .k_slice_size = k_slice_size,
            .k_slice_start = k_slice_size * at.k,
            .rank_in_k_slice = at.m + shape_.m * at.n,
            .sharing_a = {shape_.n, at.n, static_cast<std::uint16_t>(fields >> 16 & 255)},
            .sharing_b = {shape_.m, at.m, static_cast<std::uint16_t>(fields >> 24)}};
  }

 private:
  Shape shape_;
  BasicDivisor<int> size_;
  // From the lowest bits: m, n and k in 4 bits each, 4 unused, and the masks of A's and B's peers in 8 each.
  Array<std::uint32_t, max_cluster_blocks> ranks_{};
};

}  // namespace detail
}  // namespace weft
