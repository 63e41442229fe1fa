// What a kernel can vary from launch to launch. Each of these takes time to compile, so it has only what is asked for.
#pragma once

#include <type_traits>

#include <weft/block/tiled_atom.hpp>
#include <weft/operand/strips.hpp>
#include <weft/schedule/narrowed_tiles.hpp>

namespace weft::detail {

struct Variation {
  // Between blocks along K, in any way. The code for that is a third of the time to compile.
  bool shares_tiles = false;
  bool splits_k = false;  // It takes a Config::split_k.
  Narrowing narrowing = Narrowing::none;
  bool exclusive = false;  // Code for another target leaves it out, since that has kernels of its own for the job.
};

// The operands and the tile map of a kernel, in strips if its tiles can be narrowed.
template <class Tiled, class Share, class Operand>
using InputOf =
    std::conditional_t<Tiled::narrowing == Narrowing::tiles && !Share::is_lhs, InputInStrips<Operand>, Operand>;

template <class Tiled, class C>
using OutputOf =
    std::conditional_t<Tiled::narrowing == Narrowing::tiles, OutputInStrips<C, Tiled::width, Tiled::swapped>, C>;

template <class Tiled, class Map>
using MapOf = std::conditional_t<Tiled::narrowing == Narrowing::tiles, NarrowedTileMap<Map, Tiled::swapped>, Map>;

}  // namespace weft::detail
