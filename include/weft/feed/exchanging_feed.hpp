// A direct feed for wgmma, of an operand that is not packed but is contiguous along K.
//
// wgmma wants only one word of each 16 bytes in a lane, and its other operand cannot be permuted to match. So a lane
// loads 16 bytes, as for the wide atom, and the four lanes of a row then exchange their words.
#pragma once

#include <weft/feed/direct_feed.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

template <class Side, class Tiled = typename Side::Tiled>
inline constexpr bool can_exchange =
    Tiled::Atom::asynchronous && Side::Share::is_lhs && Tiled::k_steps % 2 == 0 && is_plain<typename Side::Operand> &&
    Side::Operand::k_major && Side::alignment == 16;

// Each of its steps is two of wgmma's.
template <class Side, class Given = typename Side::Tiled>
struct WideSide : Side {
  struct Tiled : MmaTiling<WideMmaSync<typename Side::Value>, Shape{Given::lhs_rows, Given::rhs_rows, Given::tile_k},
                           Shape{Given::lhs_warps, Given::rhs_warps, Given::k_warps}> {
    static constexpr int ring = Given::ring;
  };
  using Share = typename Tiled::Lhs;
};

template <class Side>
class ExchangingFeed : public DirectFeed<WideSide<Side>> {
  using Tiled = typename Side::Tiled;
  using Wide = DirectFeed<WideSide<Side>>;

 public:
  using Wide::Wide;

  WEFT_DEVICE auto fragments(int stage, int slot) {
    const auto loaded = Wide::fragments(stage, slot);
    for_each_fragment<typename WideSide<Side>::Share>([&](int repeat, int pair) {
      Words<32> words = loaded(repeat, pair);
      WEFT_UNROLL
      for (int row = 0; row < 2; ++row) {
        WEFT_UNROLL
        for (int i = 0; i < 2; ++i) transpose_with_lane<1>(words[4 * row + 2 * i], words[4 * row + 2 * i + 1]);
        WEFT_UNROLL
        for (int i = 0; i < 2; ++i) transpose_with_lane<2>(words[4 * row + i], words[4 * row + i + 2]);
        WEFT_UNROLL
        for (int i = 0; i < 4; ++i)
          pin_register(exchanged_[slot][repeat][2 * pair + i / 2][i % 2 * 2 + row] = words[4 * row + i]);
      }
    });
    return [&held = exchanged_[slot]](int repeat, int step) -> const auto& { return held[repeat][step]; };
  }

 private:
  Array<Array<Array<Words<16>, Tiled::k_steps>, Tiled::repeats>, Tiled::ring> exchanged_{};
};

}  // namespace weft::detail
