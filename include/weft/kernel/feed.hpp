// A matrix B as the left operand of an Mma, which then computes the transposed product. Only that operand can come from
// registers under wgmma, so the same kernel can take B through shared memory or directly.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/feed/direct_feed.hpp>
#include <weft/feed/register_ring.hpp>
#include <weft/kernel/tile_source.hpp>

namespace weft {
namespace detail {

template <class Product, class Operand>
class SharedKernelFeed : public TileSource<SharedTile<typename Product::Value, Product::tile.m, Product::tile.k,
                                                      Operand::k_major ? Layout::row_major : Layout::col_major>> {
 public:
  using Tile = typename SharedKernelFeed::TileSource::Tile;

  template <class View>
  SharedKernelFeed(const ViewArgument<View>& view)
      : SharedKernelFeed::TileSource(view, std::integral_constant<Role, Role::b>{}) {}

  template <class Body>
  WEFT_DEVICE void for_each_k_block(TileAt, int k_blocks, const Body& body) const {
    WEFT_NO_UNROLL
    for (int k = 0; k < k_blocks; ++k) body(AsItIs{});
  }

 private:
  struct AsItIs {
    WEFT_DEVICE const Tile& operator()(const Tile& tile) const { return tile; }
    void operator()(const Tile&&) const = delete;
  };
};

template <class Product, class GivenOperand, int Ring>
class DirectKernelFeed {
  using Operand = std::conditional_t<BatchedOrGrouped<GivenOperand>, GivenOperand, BatchedOperand<GivenOperand>>;
  using Tiling = typename Product::Tiling;
  static_assert(Ring >= 2, "a direct Feed's ring has at least 2 slots");

  struct Tiled : Tiling {
    using A = typename Tiling::Rhs;
    static constexpr int ring = Ring;
  };
  struct Share : Tiling::Lhs {
    static constexpr bool is_a = false;
  };
  using Loads = DirectFeed<FeedSide<Tiled, Share, Operand, Staging::direct, 16>>;

 public:
  struct Tile {};

  template <class View>
  DirectKernelFeed(const ViewArgument<View>& view) {
    // Where the code for some GPU loads narrower vectors, that for another may not.
    operand_ =
        view.template operand<Role::b>({.vector_bytes = 16, .buffer_outer = Loads::traits.needs.buffer_outer}, count_);
  }

  template <class Loader>
  WEFT_DEVICE int start(Tile&, TileAt, const Loader&) const {
    return 0;
  }

  template <class Body>
  WEFT_DEVICE void for_each_k_block(TileAt at, int k_blocks, const Body& body) const {
    if (k_blocks <= 0) return;
    using Slots = Rings<Ring, Product::lag>;
    Loads loads(operand_, nullptr, {}, Tiling::place(warp_index()));
    loads.seek({.n = at.down, .first_k_block = static_cast<int>(at.across), .member = member_of(at.batch, count_)});
    Slots::prime(k_blocks, loads);
    for_each_slot<Ring>(k_blocks, [&](int k, int slot) {
      body([fragments = loads.fragments(0, slot)](const Tile&) { return fragments; });
      Product::wait_for_previous();
      Slots::refill(k, slot, k_blocks, loads);
    });
    if constexpr (Product::lag > 0) wgmma_wait<0>();  // The last product still reads the ring.
  }

 private:
  Operand operand_{};
  std::int64_t count_ = 0;
};

template <class Product, class View, Staging How, int Ring,
          class Operand = decltype(operand_of<Role::b>(std::declval<View>()))>
struct ChooseFeed {
  static constexpr bool direct = How == Staging::direct || (How == Staging::automatic && Operand::packed);
  static_assert(std::is_same_v<typename Operand::Value, typename Product::Value> && is_view<View>,
                "a Feed takes a matrix of the Mma's element type, plain or packed, or a batch of them");
  static_assert(direct || !Operand::packed, "a Feed takes a packed B only directly");
  using Type = std::conditional_t<direct, DirectKernelFeed<Product, Operand, Ring>, SharedKernelFeed<Product, Operand>>;
};

}  // namespace detail

// A member of a kernel, which launch makes from a K x N view of type View. Its tiles count (along N, along K). By
// default a packed B is direct, and each lane then keeps Ring K blocks of it in registers.
//
// A stage has a Tile of it, which is empty if it is direct, and the producer loads that as from a TileSource. The
// consumers call for_each_k_block(first tile, K blocks, body). In each call, body(operand) starts one product with
// operand(the stage's Tile) as its left operand.
template <class Product, class View, Staging How = Staging::automatic, int Ring = 4>
using Feed = typename detail::ChooseFeed<Product, View, How, Ring>::Type;

}  // namespace weft
