// The shared feed of OuterProduct. Its stages are contiguous along the rows, so a K-major operand is transposed on its
// way through the threads' registers.
#pragma once

#include <weft/feed/stage_copy.hpp>

namespace weft::detail {

// KMajor is the operand's layout. The padding spreads a transposing store over the banks.
template <class T, int Rows, int K, bool KMajor>
struct PaddedLayout {
  static constexpr bool k_major = KMajor;
  static constexpr int outer = KMajor ? Rows : K;
  static constexpr int inner = KMajor ? K : Rows;
  static constexpr int pitch = Rows + 16 / bytes_of<T>;
  static constexpr int size = K * pitch;

  WEFT_HOST_DEVICE static constexpr auto row_layout() {
    return strided<int>(tuple(Constant<Rows>{}, Constant<K>{}), tuple(Constant<1>{}, Constant<pitch>{}));
  }
  WEFT_HOST_DEVICE static constexpr auto in_memory_order(T* data) {
    return shared_tensor<16>(data, transpose_if<!KMajor>(row_layout()));
  }
};

template <class Side, class Tile = PaddedLayout<typename Side::Value, Side::rows, Side::k, Side::Operand::k_major>,
          class Copy = ThreadStageCopy<typename Side::Operand, Tile, Side::threads, Side::alignment, Tile::k_major>>
class OuterProductFeed : public Copy {
  using Value = typename Side::Value;
  using Share = typename Side::Share;

 public:
  static constexpr FeedTraits traits{
      .stage_bytes = Tile::size * bytes_of<Value>, .filler = Filler::threads, .needs = Copy::traits.needs};

  WEFT_DEVICE OuterProductFeed(const typename Copy::Arguments& arguments, Value* stages, Peers peers, WarpPlace place)
      : Copy(arguments, stages, peers),
        own_(stages + pinned(layout().offset({Share::first_tile(place), place.k * Share::k_steps, lane_index(), 0}))) {}

  WEFT_DEVICE void seek(const Work& work) { Copy::seek(work.member, Side::tile(work), work.first_k_block); }

  WEFT_DEVICE auto fragments(int stage, int) const {
    return [own = own_ + stage * Tile::size](int repeat, int step) {
      return load(Window(shared_tensor<16>(own + step * Tile::pitch, layout()), repeat * Share::warps, 0, 0)).words;
    };
  }

 private:
  WEFT_HOST_DEVICE static constexpr auto layout() { return Share::fragments(Tile::row_layout()); }

  const Value* own_;  // this lane's first element
};

}  // namespace weft::detail
