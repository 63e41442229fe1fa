// A deferred store whose buffers first bring in the fusion's full matrices, such as a residual, by TMA.
//
// The widest tiles leave no shared memory for buffers of their own, but the store's are free long before a tile ends.
// So the L2 is asked for the matrices some K blocks ahead, and the buffers are filled during the last one. They then
// serve as a ring: as soon as a piece is in registers, its buffer is sent for a later one.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/epilogue/fusion/fusion.hpp>
#include <weft/epilogue/fusion/subtile_shuffles.hpp>
#include <weft/epilogue/stores/deferred_store.hpp>
#include <weft/epilogue/stores/matrix_piece.hpp>

namespace weft::detail {

// A bit for each tensor that comes by TMA.
template <class Tiled, class C, class Fusion, int I = 0>
WEFT_HOST_DEVICE constexpr TensorSet prefilled_tensors() {
  if constexpr (I == Fusion::traits.tensors || !is_plain<C> || !defers_store<Tiled, C>) {
    return 0;
  } else {
    using Extra = TensorAt<Fusion, I>;
    TensorSet later = prefilled_tensors<Tiled, C, Fusion, I + 1>();
    if constexpr (is_full_input<Extra>) later |= TensorSet{MatrixPiece<Tiled, C, Extra>::possible()} << I;
    return later;
  }
}

template <class Operand, int Matrices>
struct PrefillArguments : StoreArguments<Operand> {
  Array<TensorMap, Matrices> maps;
  Array<bool, Matrices> batched;
  bool matrices_by_tma;
  std::int64_t columns;  // of C
};

// The fusion takes subtiles that are Width wide.
template <class Tiled, class Operand, class Fusion, int Width>
class PrefilledStore : public DeferredStore<Tiled, Operand> {
  using Staged = StagedStore<Tiled, Operand>;
  using Corner = SubtileCorner<Tiled, Staged::subtile_width>;
  using Value = typename Operand::Value;
  using Layout = SubtileLayout<typename Tiled::Atom::AccumulatorLayout, Width, Tiled::swapped>;
  template <int I>
  using Piece = MatrixPiece<Tiled, Operand, TensorAt<Fusion, I>>;
  using AllTensors = IndicesBelow<Fusion::traits.tensors>;

  static constexpr int buffers = Staged::buffers;
  static constexpr int parts = Width / Staged::subtile_width;
  static constexpr int subtiles = Staged::subtiles / parts;
  static constexpr TensorSet tensors = prefilled_tensors<Tiled, Operand, Fusion>();

 public:
  using Arguments = PrefillArguments<Operand, count_below(tensors, Fusion::traits.tensors)>;

  // A barrier for each buffer follows the buffers.
  WEFT_HOST_DEVICE static constexpr Region<Value> region() {
    Region<Value> all = Staged::region();
    all.count += Staged::groups * buffers * bytes_of<Barrier> / bytes_of<Value>;
    return all;
  }

  static Arguments arguments(const Operand& c, const Fusion& fusion, std::int64_t columns, Status& status) {
    Arguments arguments{Staged::arguments(c, status), {}, {}, false, columns};
    arguments.matrices_by_tma = arguments.by_tma && encode(arguments, fusion, status);
    return arguments;
  }

  // The pipeline's first barrier for the whole block publishes these.
  WEFT_DEVICE PrefilledStore(const Arguments& arguments, Value* shared, int warp)
      : DeferredStore<Tiled, Operand>(arguments, shared, warp),
        arguments_(arguments),
        landed_(reinterpret_cast<Barrier*>(shared + Staged::region().count) + this->group() * buffers) {
    if (warp < Tiled::warps && this->leads()) {
      WEFT_UNROLL
      for (int i = 0; i < buffers; ++i) barrier_init(landed_ + i, 1);
      fence_barrier_init();
    }
  }

  WEFT_DEVICE bool accepts(int /*k_blocks*/) const { return arguments_.matrices_by_tma; }

  WEFT_DEVICE void prefetch(const Member& member, const Corner& corner) const {
    if (!this->leads()) return;
    WEFT_NO_UNROLL
    for (int subtile = 0; subtile < subtiles; ++subtile) {
      WEFT_UNROLL
      for (int piece = 0; piece < pieces_below(); ++piece) request<false>(subtile, piece, member, corner);
    }
  }

  // Before take, and after the previous tile's last subtile has been sent.
  WEFT_DEVICE void prefill(const Member& member, const Corner& corner) const {
    fence_async_proxy();
    this->template claim_buffers<buffers>();
    if (!this->leads()) return;
    WEFT_UNROLL
    for (int step = 0; step < buffers; ++step) fetch(step, member, corner);
  }

  // For each subtile in turn, and before put_aside. It gives a tuple with an item for each of the fusion's tensors,
  // which for a prefilled one is its values: one array, or one for each half if it comes before a gate.
  WEFT_DEVICE auto take(int subtile, const Member& member, const Corner& corner) {
    return take_all(subtile, member, corner, AllTensors{});
  }

 private:
  // From how many ranges of its columns a subtile takes.
  template <int I>
  static constexpr int ranges = !contains(tensors, I)                    ? 0
                                : I < Fusion::traits.tensors_before_gate ? 2
                                                                         : 1;

  template <int I>
  using Values = Array<Array<typename TensorAt<Fusion, I>::Number, Layout::values>, ranges<I>>;

  // Of one subtile.
  template <int End = Fusion::traits.tensors>
  WEFT_HOST_DEVICE static constexpr int pieces_below() {
    if constexpr (End == 0) {
      return 0;
    } else if constexpr (contains(tensors, End - 1)) {
      return pieces_below<End - 1>() + ranges<End - 1> * Width / Piece<End - 1>::width;
    } else {
      return pieces_below<End - 1>();
    }
  }

  // Where the tensor's columns for a subtile start, if C's do at `column`.
  template <int I>
  WEFT_HOST_DEVICE static std::int64_t range_start(std::int64_t column, [[maybe_unused]] int range,
                                                   [[maybe_unused]] std::int64_t columns) {
    if constexpr (ranges<I> == 2) {
      return Fusion::range_start(column, range, Width, columns);
    } else {
      return column;
    }
  }

  template <int I = 0>
  static bool encode(Arguments& arguments, const Fusion& fusion, Status& status) {
    if constexpr (I == Fusion::traits.tensors) {
      return true;
    } else {
      if constexpr (contains(tensors, I)) {
        const auto& extra = Fusion::template tensor<I>(fusion);
        const std::int64_t start = range_start<I>(0, 1, arguments.columns);
        if (!Piece<I>::encode(arguments.maps[count_below(tensors, I)], extra, start, status)) return false;
        arguments.batched[count_below(tensors, I)] = extra.batch_stride != 0;
      }
      return encode<I + 1>(arguments, fusion, status);
    }
  }

  // Asks for a piece of a subtile, for its buffer or only for the L2.
  template <bool ForBuffer, int I = 0>
  WEFT_DEVICE void request(int subtile, int piece, const Member& member, const Corner& corner) const {
    if constexpr (I + 1 < Fusion::traits.tensors) {
      if (piece >= pieces_below<I + 1>()) return request<ForBuffer, I + 1>(subtile, piece, member, corner);
    }
    if constexpr (contains(tensors, I)) {
      constexpr int matrix = count_below(tensors, I);
      const auto [range, along] = divide((piece - pieces_below<I>()) * Piece<I>::width, Constant<Width>{});
      const std::int64_t lhs = this->first_row_of_group(corner.down(subtile * parts));
      const std::int64_t rhs =
          corner.across(subtile * parts) * Staged::subtile_width + (InStrips<Operand> ? member.first_row : 0);
      const std::int64_t row = (Tiled::swapped ? rhs + along : lhs) + (IsGrouped<Operand> ? member.first_row : 0);
      const std::int64_t column =
          range_start<I>(Tiled::swapped ? lhs : rhs, range, arguments_.columns) + (Tiled::swapped ? 0 : along);
      const SubtileOffset at{static_cast<int>(row), static_cast<int>(column)};
      const int batch = arguments_.batched[matrix] ? static_cast<int>(member.index) : 0;
      if constexpr (ForBuffer) {
        const int buffer = (subtile * pieces_below() + piece) % buffers;
        Piece<I>::fetch(this->buffer(buffer), landed_ + buffer, arguments_.maps[matrix], batch, at);
      } else {
        Piece<I>::prefetch(arguments_.maps[matrix], batch, at);
      }
    }
  }

  // Steps count the pieces of all subtiles.
  WEFT_DEVICE void fetch(int step, const Member& member, const Corner& corner) const {
    request<true>(step / pieces_below(), step % pieces_below(), member, corner);
  }

  template <int... I>
  WEFT_DEVICE auto take_all(int subtile, const Member& member, const Corner& corner, Indices<I...>) {
    Tuple<Values<I>...> all;
    (take_one<I>(item<I>(all), subtile * pieces_below() + pieces_below<I>(), member, corner), ...);
    return all;
  }

  template <int I>
  WEFT_DEVICE void take_one([[maybe_unused]] Values<I>& values, [[maybe_unused]] int first_step,
                            [[maybe_unused]] const Member& member, [[maybe_unused]] const Corner& corner) {
    if constexpr (contains(tensors, I)) {
      constexpr int across = Width / Piece<I>::width;
      WEFT_UNROLL
      for (int piece = 0; piece < ranges<I> * across; ++piece) {
        const int step = first_step + piece;
        const int buffer = step % buffers;
        barrier_wait(landed_ + buffer, phases_ >> buffer & 1);
        phases_ ^= 1 << buffer;
        const auto loaded = Piece<I>::read(this->buffer(buffer), this->warp_in_group());
        WEFT_UNROLL
        for (int i = 0; i < loaded.size; ++i) values[piece / across][piece % across * loaded.size + i] = loaded[i];
        if (step + buffers < subtiles * pieces_below()) {
          fence_async_proxy();
          this->sync_group();
          if (this->leads()) fetch(step + buffers, member, corner);
        }
      }
      if constexpr (ranges<I> == 2 && Fusion::traits.halves == Halves::interleaved) {
        deinterleave<Layout>(values[0], values[1]);
      }
    }
  }

  const Arguments& arguments_;
  Barrier* landed_;
  int phases_ = 0;  // a bit for each barrier
};

}  // namespace weft::detail
