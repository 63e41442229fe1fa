// A matrix in global memory, or a batch of them, to which the warps of an Mma store register tiles.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/block/tiles/tile_at.hpp>
#include <weft/device/call/overlap.hpp>
#include <weft/epilogue/stores/direct_store.hpp>
#include <weft/epilogue/stores/staged_store.hpp>
#include <weft/kernel/argument.hpp>

namespace weft {

// A member of a kernel, which launch makes from a view of T with this layout. It takes any alignment, and drops what
// lies beyond the matrix. Through shared memory, tiles leave by TMA or in 16-byte vectors where they can.
template <class Product, class T, Layout Order = Layout::row_major, Staging How = Staging::shared>
class TileSink {
  using Tiling = typename Product::Tiling;
  using Operand = detail::BatchedOperand<detail::StridedOperand<T, Order == Layout::row_major>>;
  static constexpr bool staged = How != Staging::direct;

  template <Target ForTarget>
  struct Tiled : Tiling {
    static constexpr Target target = ForTarget;
    static constexpr bool has_tma = capabilities_of(ForTarget).tma;
    static constexpr bool has_ring = false;
  };

  template <Target ForTarget>
  using StoreFor =
      std::conditional_t<staged, detail::StagedStore<Tiled<ForTarget>, Operand>,
                         detail::DirectStore<typename Tiling::Atom, detail::direct_width<Tiling>, Operand>>;
  using Store = StoreFor<detail::pass_target>;
  // All passes of the compiler must agree on the sizes, so they are those of the target that needs the most.
  using Largest = StoreFor<detail::for_amd ? detail::oldest_target : Target::sm90>;

 public:
  // Put one in the kernel's Shared for each set of warps that has a Writer.
  struct alignas(staged && !detail::for_amd ? detail::shared_alignment : 16) Buffers {
    Array<T, Largest::region().count> elements;
  };

  // All the warps of the Mma make one, and make each call. It waits for its stores when it is destroyed.
  class Writer {
   public:
    WEFT_DEVICE Writer(const TileSink& sink, Buffers& buffers, int warp)
        : store_(store_for(sink, buffers, warp)), place_(Tiling::place(warp)), count_(sink.count_) {}
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    WEFT_DEVICE ~Writer() { store_.finish(); }

    template <class Value>
    WEFT_DEVICE void store(const typename Product::template Tile<Value>& tile, TileAt at) {
      constexpr int values = Store::Subtile::size;
      constexpr int across = Tiling::width / Store::subtile_width;
      store_.select(detail::member_of(at.batch, count_));
      WEFT_UNROLL
      for (int subtile = 0; subtile < Tiling::repeats * across; ++subtile) {
        Array<Value, values> part;
        WEFT_UNROLL
        for (int i = 0; i < values; ++i) part[i] = tile[subtile / across][subtile % across * values + i];
        store_.write((at.down * Tiling::repeats + subtile / across) * Tiling::lhs_warps + place_.lhs,
                     (at.across * Tiling::rhs_warps + place_.rhs) * across + subtile % across,
                     detail::fragment_of<T>(part));
      }
    }

   private:
    // Each set of warps has its own barriers.
    WEFT_DEVICE static Store store_for(const TileSink& sink, Buffers& buffers, int warp) {
      const auto [set, in_set] = detail::divide(warp, Constant<Tiling::warps>{});
      if constexpr (staged) {
        const int first_barrier = detail::first_group_barrier + set * Store::barriers;
        if (first_barrier + Store::barriers > detail::first_named_barrier) {
          detail::trap("so many warps need more barriers than a column-major TileSink has: use Staging::direct");
        }
        return {sink.arguments_, buffers.elements.items, in_set, first_barrier};
      } else {
        return {sink.arguments_, nullptr, in_set};
      }
    }

    Store store_;
    WarpPlace place_;
    const std::int64_t& count_;
  };

  template <class View>
  TileSink(const detail::ViewArgument<View>& view) {
    const auto operand = view.template operand<detail::Role::c>({}, count_);
    constexpr bool matches = std::is_same_v<decltype(operand), const Operand>;
    static_assert(matches, "a TileSink takes a matrix, or a batch of them, with its own element type and layout");
    if (count_ > 1 && detail::batch_overlaps_itself(detail::erase(static_cast<const View&>(view)).memory)) {
      view.refuse(
          detail::invalid_argument("the matrices of argument ", view.position, " are written, but share elements"));
    }
    if constexpr (matches) {
      Status& status = view.context->status;
      arguments_ = view.context->has_tma ? Largest::arguments(operand, status)
                                         : StoreFor<detail::oldest_target>::arguments(operand, status);
    }
  }

  WEFT_DEVICE Writer writer(Buffers& buffers) const { return {*this, buffers, warp_index()}; }

 private:
  typename Store::Arguments arguments_{};
  std::int64_t count_ = 0;
};

}  // namespace weft
