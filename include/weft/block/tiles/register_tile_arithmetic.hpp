// Element-wise arithmetic on register tiles. The right operand is a tile, a vector or a number, as for map.
#pragma once

#include <weft/block/tiles/register_tile.hpp>

namespace weft {

#define WEFT_DEFINE_TILE_OPERATOR(plain, assigning)                                                            \
  template <class T, class Layout, class Other>                                                                \
  WEFT_DEVICE auto operator plain(const RegisterTile<T, Layout>& tile, const Other& other) {                   \
    return tile.map([](auto x, auto y) { return x plain y; }, other);                                          \
  }                                                                                                            \
  template <class T, class Layout, class Other>                                                                \
  WEFT_DEVICE RegisterTile<T, Layout>& operator assigning(RegisterTile<T, Layout>& tile, const Other& other) { \
    return tile = tile plain other;                                                                            \
  }

WEFT_DEFINE_TILE_OPERATOR(+, +=)
WEFT_DEFINE_TILE_OPERATOR(-, -=)
WEFT_DEFINE_TILE_OPERATOR(*, *=)

#undef WEFT_DEFINE_TILE_OPERATOR

template <class Layout>
WEFT_DEVICE RegisterTile<float, Layout> abs(const RegisterTile<float, Layout>& tile) {
  return tile.map([](float x) { return __builtin_fabsf(x); });
}

}  // namespace weft
