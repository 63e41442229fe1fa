// C through shared memory, which turns the accumulators' scattered elements into contiguous 16-byte vectors.
//
// It goes a subtile at a time through a few small buffers, so the stages keep nearly all of shared memory, and a warp
// waits only for those with which it shares contiguous runs of C.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/blockwise_copy.hpp>
#include <weft/block/tiled_atom.hpp>
#include <weft/block/tiles/shared_fragment.hpp>
#include <weft/block/tiles/swizzled_layout.hpp>
#include <weft/core/plan.hpp>
#include <weft/operand/affine_boxes.hpp>
#include <weft/operand/batched_and_grouped.hpp>
#include <weft/schedule/work.hpp>

namespace weft::detail {

// A C that is larger than the L2 would only push A and B out of it.
inline Reuse reuse_of(const StridedMemory& c) {
  constexpr std::int64_t cached_bytes = 64 << 20;
  return c.batches * c.outer * c.inner * c.element_bytes > cached_bytes ? Reuse::none : Reuse::expected;
}

template <class Operand>
struct StoreArguments {
  TensorMap map;
  Operand c;
  bool aligned;  // C can be moved in 16-byte vectors, none of which crosses its edge, or in those of its descriptor
  bool by_tma;
  Reuse reuse;
  std::conditional_t<IsDescribed<Operand>, AffineBoxes, MatrixBoxes> boxes;
};

// A buffer's contiguous dimension is whole vectors, which a warp's few columns of fp8 may not be.
template <class Tiled, class Operand>
inline constexpr bool can_stage = Tiled::c_staging == Staging::shared &&
                                  (!Operand::k_major || Tiled::width * bytes_of<typename Operand::Value> % 16 == 0);

// A warp's Atom::rows x Width of a tile in shared memory, in the layout of its accumulators.
template <class Atom, int Width, class Tile>
WEFT_DEVICE auto accumulator_fragment(typename Tile::Value* data, int down) {
  constexpr bool by_matrices = is_half<typename Tile::Value> && Atom::made_of_matrices;
  constexpr auto layout = Atom::template accumulator<Width>(Tile::row_layout());
  return shared_fragment<by_matrices, !Tile::k_major>(shared_tensor<16>(data, layout), down, 0, fresh_lane_index());
}

// The interface is DirectStore's.
template <class Tiled, class Operand>
class StagedStore {
  using Value = typename Operand::Value;
  using Atom = typename Tiled::Atom;
  static constexpr int full_width = 128 / bytes_of<Value>;
  static constexpr bool has_tma = Tiled::has_tma;
  static constexpr bool buffered = for_amd && Operand::strided;
  static constexpr bool may_use_tma =
      has_tma && (is_plain<Operand> || (IsDescribed<Operand> && needs_producers<Operand>()));
  // Beside a ring and wgmma's accumulators, there are no registers for many wide elements on their way to C.
  static constexpr bool crowded = Tiled::has_ring && Atom::asynchronous && bytes_of<Value> >= 4;

 public:
  // AMD has no barrier for a part of a block.
  static constexpr int group_warps = Operand::k_major || for_amd ? 1 : gcd(Tiled::lhs_warps, full_width / Atom::rows);
  static constexpr int subtile_width = gcd(Tiled::width, full_width);
  using Subtile = Fragment<Value, Tiled::atom_accumulators * subtile_width / Tiled::width>;

  static constexpr int subtiles = Tiled::repeats * Tiled::width / subtile_width;
  // TMA empties one buffer while the warp fills the next. A direct feed leaves room for the whole of a 16-bit tile.
  static constexpr int buffers = !has_tma                            ? 1
                                 : Tiled::has_ring && is_half<Value> ? subtiles
                                                                     : min(subtiles, 2 * full_width / subtile_width);

 protected:
  using Tile = SwizzledLayout<Value, group_warps * Atom::rows, subtile_width, Operand::k_major>;
  static constexpr int groups = Tiled::warps / group_warps;
  static_assert(group_warps == 1 || first_group_barrier + groups <= 16, "a block has only 16 barriers");

 public:
  using Arguments = StoreArguments<Operand>;
  static constexpr int barriers = group_warps == 1 ? 0 : groups;

  WEFT_HOST_DEVICE static constexpr Region<Value> region() {
    return {groups * buffers * Tile::size, shared_alignment, storing | reducing};
  }

  static Arguments arguments(const Operand& c, Status& status) {
    const Needs needs{.vector_bytes = 16, .tma = may_use_tma, .buffer_outer = buffered ? Tile::outer : 0};
    Arguments arguments{.map = {},
                        .c = c,
                        .aligned = c.memory().meets(needs),
                        .by_tma = false,
                        .reuse = reuse_of(c.memory()),
                        .boxes = {}};
    if constexpr (may_use_tma) {
      const auto plan = c.boxes({Tile::panel_width, Tile::outer});
      arguments.by_tma = arguments.aligned && plan.possible;
      if (arguments.by_tma) arguments.map = plan.encode(status);
      arguments.boxes = plan.boxes;
    }
    return arguments;
  }

  WEFT_DEVICE StagedStore(const Arguments& arguments, Value* shared, int warp, int first_barrier = first_group_barrier)
      : arguments_(arguments),
        first_barrier_(first_barrier),
        group_(divide(warp, Constant<group_warps>{}).quotient),
        warp_in_group_(divide(warp, Constant<group_warps>{}).remainder),
        shared_(shared + group_ * buffers * Tile::size) {
    if constexpr (may_use_tma) {
      if (arguments.by_tma && warp == 0 && elect_one()) prefetch_tensor_map(arguments.map);
    }
  }

  WEFT_DEVICE void select(const Member& member) { member_ = member; }

  WEFT_DEVICE Subtile read(std::int64_t down, std::int64_t across) const {
    claim_buffers<1>();
    auto copy =
        group_copy(narrowed(arguments_.c, member_).template in_memory_order<0>(), Tile::in_memory_order(buffer()));
    copy.move_source(outer_tile(down, across), inner_tile(down, across));
    copy.template copy<8>();
    sync_group();
    return fragment_in(buffer()).read();
  }

  WEFT_DEVICE void write(std::int64_t down, std::int64_t across, const Subtile& subtile) {
    stage_next(subtile);
    send(down, across);
  }

  WEFT_DEVICE void finish() const {
    if constexpr (may_use_tma) {
      if (leads()) wait_tma_stores<0>();
    }
  }

 protected:
  WEFT_DEVICE bool aligned() const { return arguments_.aligned; }
  WEFT_DEVICE const Member& member() const { return member_; }
  WEFT_DEVICE int group() const { return group_; }
  WEFT_DEVICE int warp_in_group() const { return warp_in_group_; }

  WEFT_DEVICE void stage_next(const Subtile& subtile) const {
    claim_buffers<1>();
    fragment_in(buffer()).template write<Tiled::target>(subtile);
  }

  // Fills buffer i with make(i), and makes the first one the next to be sent.
  template <class Make>
  WEFT_DEVICE void stage_all(const Make& make) {
    claim_buffers<buffers>();
    WEFT_UNROLL
    for (int i = 0; i < buffers; ++i) fragment_in(buffer(i)).template write<Tiled::target>(make(i));
    next_ = 0;
  }

  // Moves the next buffer to C.
  template <bool KnownAligned = false>
  WEFT_DEVICE void send(std::int64_t down, std::int64_t across) {
    if constexpr (may_use_tma) fence_async_proxy();
    sync_group();
    const std::int64_t outer = outer_tile(down, across);
    const std::int64_t inner = inner_tile(down, across);
    if (!KnownAligned && !aligned()) {
      if constexpr (!KnownAligned) drain<0>(outer, inner);
    } else if constexpr (!may_use_tma) {
      drain<16>(outer, inner);
    } else if (IsDescribed<Operand> && !arguments_.by_tma) {
      if constexpr (IsDescribed<Operand>) drain<16>(outer, inner);
    } else if (leads()) {
      BoxCorner corner = arguments_.c.corner_of(member_);
      corner.inner += static_cast<int>(inner) * Tile::inner;
      corner.outer += static_cast<int>(outer) * Tile::outer;
      tma_store(arguments_.map, arguments_.boxes.at(corner), buffer(), arguments_.reuse);
    }
    next_ = next_ + 1 == buffers ? 0 : next_ + 1;
  }

  WEFT_DEVICE bool leads() const { return warp_in_group_ == 0 && elect_one(); }
  WEFT_DEVICE Value* buffer(int number) const { return shared_ + number * Tile::size; }
  WEFT_DEVICE Value* buffer() const { return buffer(next_); }

  WEFT_DEVICE void sync_group() const {
    if constexpr (group_warps == 1) {
      sync_warp();
    } else {
      sync_threads(first_barrier_ + group_, group_warps * warp_size);
    }
  }

  template <int Count>
  WEFT_DEVICE void claim_buffers() const {
    if constexpr (may_use_tma) {
      if (leads()) wait_tma_stores<buffers - Count>();
    }
    sync_group();
  }

  // Where the group's subtiles lie in C, in Tiles.
  WEFT_DEVICE static std::int64_t outer_tile(std::int64_t down, std::int64_t across) {
    return Operand::k_major ? down : across;
  }
  WEFT_DEVICE static std::int64_t inner_tile(std::int64_t down, std::int64_t across) {
    return Operand::k_major ? across : divide(down, Constant<group_warps>{}).quotient;
  }

  WEFT_DEVICE static std::int64_t first_row_of_group(std::int64_t down) {
    return divide(down, Constant<group_warps>{}).quotient * (group_warps * Atom::rows);
  }

  WEFT_DEVICE auto fragment_in(Value* data) const {
    return accumulator_fragment<Atom, subtile_width, Tile>(data, warp_in_group_);
  }

 private:
  template <class From, class To>
  WEFT_DEVICE auto group_copy(const From& from, const To& to) const {
    return blockwise_copy<group_warps * warp_size, Tile::outer, Tile::inner>(
        from, to, warp_in_group_ * warp_size + fresh_lane_index());
  }

  template <int Alignment>
  WEFT_DEVICE void drain(std::int64_t outer, std::int64_t inner) const {
    if constexpr (buffered && Alignment == 16) {
      const Origin origin{outer * Tile::outer, inner * Tile::inner};
      group_copy(Tile::in_memory_order(buffer()), narrowed(arguments_.c, member_).template in_memory_order<16>(origin))
          .template copy<4>();
    } else {
      auto copy = group_copy(Tile::in_memory_order(buffer()),
                             narrowed(arguments_.c, member_).template in_memory_order<Alignment>());
      copy.move_destination(outer, inner);
      copy.template copy<Alignment == 16 || crowded ? 4 : 16>();
    }
  }

  const Arguments& arguments_;
  int first_barrier_;
  int group_;
  int warp_in_group_;
  Value* shared_;
  int next_ = 0;
  Member member_{};
};

}  // namespace weft::detail
