// Element-wise arithmetic on register tiles. The other operand is a number or, on the right, anything that map takes.
#pragma once

#include <type_traits>

#include <weft/block/tiles/register_tile.hpp>

namespace weft {

#define WEFT_DEFINE_TILE_OPERATOR(plain, assigning)                                                            \
  template <class T, class Layout, class Other>                                                                \
  WEFT_DEVICE auto operator plain(const RegisterTile<T, Layout>& tile, const Other& other) {                   \
    return tile.map([](auto x, auto y) { return x plain y; }, other);                                          \
  }                                                                                                            \
  template <class Number, class T, class Layout>                                                               \
    requires std::is_arithmetic_v<Number>                                                                      \
  WEFT_DEVICE auto operator plain(Number number, const RegisterTile<T, Layout>& tile) {                        \
    return tile.map([](auto x, auto y) { return y plain x; }, number);                                         \
  }                                                                                                            \
  template <class T, class Layout, class Other>                                                                \
  WEFT_DEVICE RegisterTile<T, Layout>& operator assigning(RegisterTile<T, Layout>& tile, const Other& other) { \
    return tile = tile plain other;                                                                            \
  }

WEFT_DEFINE_TILE_OPERATOR(+, +=)
WEFT_DEFINE_TILE_OPERATOR(-, -=)
WEFT_DEFINE_TILE_OPERATOR(*, *=)
WEFT_DEFINE_TILE_OPERATOR(/, /=)

#undef WEFT_DEFINE_TILE_OPERATOR

template <class Layout>
WEFT_DEVICE RegisterTile<float, Layout> abs(const RegisterTile<float, Layout>& tile) {
  return tile.map([](float x) { return __builtin_fabsf(x); });
}

}  // namespace weft
