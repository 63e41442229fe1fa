// The tile layer, for kernels of one's own: register and shared tiles, the MMA, rings of stages, and the launch that
// makes their tensor maps. docs/kernels.md describes them.
#pragma once

#include <weft/block/block_product.hpp>
#include <weft/block/mma/mma.hpp>
#include <weft/block/named_barrier.hpp>
#include <weft/block/roles.hpp>
#include <weft/block/shared_memory.hpp>
#include <weft/block/tiles/register_tile_arithmetic.hpp>
#include <weft/block/tiles/register_tile_copy.hpp>
#include <weft/epilogue/fusion/ready_made.hpp>
#include <weft/formats/packed/pack.hpp>
#include <weft/kernel/feed.hpp>
#include <weft/kernel/launch.hpp>
#include <weft/kernel/tile_sink.hpp>
#include <weft/kernel/tile_source.hpp>
#include <weft/schedule/tile_order.hpp>
