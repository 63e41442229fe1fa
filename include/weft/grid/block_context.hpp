// What the gridwise GEMM tells a pipeline about its block.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/pipeline/handover.hpp>
#include <weft/schedule/tile_map.hpp>

namespace weft::detail {

// A map with a cursor keeps its place between iterations.
template <class Map>
concept HasCursor = requires { typename Map::Cursor; };

template <class Map>
struct CursorOf {};
template <HasCursor Map>
struct CursorOf<Map> : Map::Cursor {};

// Whether all the lanes of a warp must ask the map together.
template <class Map>
concept ByWholeWarps = Map::by_whole_warps;

// A thread asks for each iteration once, and in order.
template <class Map, class Checks>
struct BlockContext {
  static constexpr bool by_whole_warps = ByWholeWarps<Map>;

  const Map& map;
  const Checks& checks;
  ClusterPlace cluster;
  int warp;
  Barrier* barriers;
  Handover handover;
  int stages;          // that this launch uses
  bool one_iteration;  // The host knows that no block has a second.
  mutable CursorOf<Map> cursor{};

  WEFT_DEVICE Work work(std::int64_t iteration) const {
    if constexpr (requires { map.is_ready_at_start(); } && !Checks::any) {
      if (iteration == 0 && !map.is_ready_at_start()) wait_for_previous_kernel();
    } else if constexpr (!reads_no_memory<Map> || Checks::any) {
      if (iteration == 0) wait_for_previous_kernel();
    }
    const Work found = from_map(iteration);
    checks(found);
    return found;
  }

  WEFT_DEVICE Work from_map(std::int64_t iteration) const {
    if constexpr (HasCursor<Map>) {
      return reread(map).work(block_index(), iteration, cursor);
    } else {
      return reread(map).work(block_index(), iteration);
    }
  }
};

}  // namespace weft::detail
