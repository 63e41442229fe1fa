// What a kernel can vary from launch to launch. Each of these takes time to compile, so it has only what is asked for.
#pragma once

#include <type_traits>

#include <weft/block/tiled_atom.hpp>
#include <weft/operand/sliced.hpp>
#include <weft/schedule/narrowed_tiles.hpp>

namespace weft::detail {

struct Variation {
  bool shares_tiles =
      false;              // between blocks along K, in any way. The code for that is a third of the time to compile.
  bool splits_k = false;  // over the whole GPU
  Narrowing narrowing = Narrowing::none;
};

// The operands and the tile map of a kernel, in slices if its tiles can be narrowed.
template <class Tiled, class Share, class Operand>
using InputOf =
    std::conditional_t<Tiled::narrowing == Narrowing::tiles && !Share::is_lhs, SlicedInput<Operand>, Operand>;

template <class Tiled, class C>
using OutputOf =
    std::conditional_t<Tiled::narrowing == Narrowing::tiles, SlicedOutput<C, Tiled::width, Tiled::swapped>, C>;

template <class Tiled, class Map>
using MapOf = std::conditional_t<Tiled::narrowing == Narrowing::tiles, NarrowedTileMap<Map, Tiled::swapped>, Map>;

}  // namespace weft::detail
