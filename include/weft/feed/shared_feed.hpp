// The feed that goes through shared memory.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/matrix_descriptor.hpp>
#include <weft/block/shared_tile.hpp>
#include <weft/block/tiled_atom.hpp>
#include <weft/feed/feed.hpp>
#include <weft/feed/register_stage_copy.hpp>
#include <weft/feed/tma_stage_copy.hpp>

namespace weft::detail {

// A transposed operand of wgmma must start at the start of a panel, and so must each half of a gated B.
template <class Tiled, class Share, class Operand>
using StageTile = SharedTile<
    typename Operand::Value, Share::rows, Tiled::tile_k, Operand::k_major,
    Operand::k_major ? 0 : gcd(Tiled::Atom::asynchronous && !Share::is_lhs ? Tiled::width : 0, gate_run<Operand>)>;

template <class Tiled, class Operand, int Alignment, class Tile>
using StageCopy = std::conditional_t<
    Tiled::main_loop == MainLoop::warp_specialised, TmaStageCopy<Operand, Tile>,
    std::conditional_t<for_amd, RegisterStageCopy<Operand, Tile, Tiled::threads, Alignment, Tiled::ring>,
                       ThreadStageCopy<Operand, Tile, Tiled::threads, Alignment>>>;

template <class Tiled, class Share, class Operand, int Alignment>
class SharedFeed : public StageCopy<Tiled, Operand, Alignment, StageTile<Tiled, Share, Operand>> {
  using Value = typename Operand::Value;
  using Atom = typename Tiled::Atom;
  using Tile = StageTile<Tiled, Share, Operand>;
  using Copy = StageCopy<Tiled, Operand, Alignment, Tile>;

 public:
  static constexpr int stage_bytes = Tile::size * bytes_of<Value>;

  // For AMD alone. Unless the operand is K-major, a fragment's elements are read one by one.
  static constexpr Traffic traffic() {
    constexpr int elements = Share::repeats * Share::tile_rows * Tiled::k_steps * Atom::k / warp_size;
    return {Copy::vectors, Copy::vectors, Tile::k_major ? elements * bytes_of<Value> / 16 : elements};
  }

  WEFT_DEVICE SharedFeed(const typename Copy::Arguments& arguments, Value* stages, Peers peers, WarpPlace place)
      : Copy(arguments, stages, peers), stages_(stages), place_(place) {}

  WEFT_DEVICE void seek(const Work& work) { Copy::seek(work.member, tile_of<Share>(work), work.first_k_block); }

  WEFT_DEVICE auto fragments(int stage, int) const {
    Value* data = stages_ + stage * Tile::size;
    if constexpr (Atom::asynchronous) {
      return descriptors(data);
    } else {
      return registers(data);
    }
  }

 private:
  // ldmatrix transposes only 16-bit elements.
  static constexpr bool by_matrices = Atom::made_of_matrices && (Tile::k_major || is_half<Value>);
  static_assert(!Atom::asynchronous || by_matrices,
                "wgmma takes 8-bit and float operands only if they are contiguous along K");

  WEFT_DEVICE auto registers(Value* data) const {
    constexpr auto layout = Share::fragments(Tile::row_layout());
    return [tensor = shared_tensor<16>(data, layout), place = place_](int repeat, int step) {
      const int down = Share::first_tile(place) + repeat * Share::warps;
      return shared_fragment<Tile, by_matrices>(tensor, down, place.k * Tiled::k_steps + step, lane_index())
          .read()
          .words;
    };
  }

  // wgmma reads shared memory itself, from the first row of the whole warpgroup. Every corner that it is pointed to
  // lies at an outer index that the swizzle leaves alone, so offsets add.
  WEFT_DEVICE auto descriptors(Value* data) const {
    using Matrix = MatrixDescriptor<Tile::panel_bytes, Tile::outer * Tile::panel_bytes, !Tile::k_major>;
    constexpr int group = Share::is_lhs ? warps_per_warpgroup : 1;
    const int row = divide(Share::first_tile(place_), Constant<group>{}).quotient * group * Share::tile_rows;
    const Matrix corner(data + offset(row, place_.k * Tiled::k_steps * Atom::k));
    return [corner](int repeat, int step) {
      return corner.advanced(offset(repeat * Share::warps * Share::tile_rows, step * Atom::k) * bytes_of<Value>);
    };
  }

  WEFT_DEVICE static int offset(int row, int k) { return Tile::row_layout().offset({row, k}); }

  static_assert(!Atom::asynchronous || !Tile::k_major || Tiled::k_warps == 1 ||
                    Tiled::k_steps * Atom::k % Tile::panel_width == 0 ||
                    Tile::panel_width % (Tiled::k_steps * Atom::k) == 0,
                "under wgmma, a warp's share of K must be whole panels or lie within one");

  Value* stages_;
  WarpPlace place_;
};

}  // namespace weft::detail
