// The orders in which a tile map can take the tiles of C. Each maps an index to a tile, and visits every tile once.
#pragma once

#include <concepts>
#include <cstdint>

#include <weft/core/integers.hpp>

namespace weft {

struct TileIndex {
  std::int64_t m = 0;
  std::int64_t n = 0;

  friend bool operator==(const TileIndex&, const TileIndex&) = default;
};

// Made on the host from the number of tiles each way, and Config::band.
template <class O>
concept TileOrder = std::constructible_from<O, TileIndex, int> && requires(const O order, std::int64_t index) {
  { order.tile(index) } -> std::same_as<TileIndex>;
};

class RowMajorOrder {
 public:
  RowMajorOrder(TileIndex tiles, int /*band*/) : columns_(tiles.n) {}

  WEFT_HOST_DEVICE TileIndex tile(std::int64_t index) const {
    const auto at = detail::divide(index, columns_);
    return {at.quotient, at.remainder};
  }

 private:
  detail::Divisor columns_;
};

class ColumnMajorOrder {
 public:
  ColumnMajorOrder(TileIndex tiles, int /*band*/) : rows_(tiles.m) {}

  WEFT_HOST_DEVICE TileIndex tile(std::int64_t index) const {
    const auto at = detail::divide(index, rows_);
    return {at.remainder, at.quotient};
  }

 private:
  detail::Divisor rows_;
};

// Bands of `band` rows, each traversed column by column. The tiles that run together then form a block, whose rows of A
// stay in the L2 for the whole band. Every other band runs backwards, and starts on the columns of B that are there.
class BandedOrder {
 public:
  BandedOrder(TileIndex tiles, int band)
      : columns_(tiles.n),
        height_(detail::min<std::int64_t>(band, tiles.m)),
        last_height_(tiles.m % height_),
        band_size_(height_ * tiles.n),
        full_bands_(tiles.m / height_) {}

  WEFT_HOST_DEVICE TileIndex tile(std::int64_t index) const {
    const auto [band, in_band] = detail::divide(index, band_size_);
    const auto [column, row] = detail::divide(in_band, band < full_bands_ ? height_ : last_height_);
    return {band * height_ + row, (band & 1) == 0 ? column : columns_ - 1 - column};
  }

 private:
  std::int64_t columns_;
  detail::Divisor height_;
  detail::Divisor last_height_;
  detail::Divisor band_size_;
  std::int64_t full_bands_;
};

namespace detail {

// Whether a tile map or an order may be asked before the previous kernel has ended. A user's may read what that kernel
// writes, even if it derives from one of Weft's, so this names exact types.
template <class Part>
inline constexpr bool reads_no_memory = false;
template <>
inline constexpr bool reads_no_memory<RowMajorOrder> = true;
template <>
inline constexpr bool reads_no_memory<ColumnMajorOrder> = true;
template <>
inline constexpr bool reads_no_memory<BandedOrder> = true;

}  // namespace detail

}  // namespace weft
