// A deferred store whose buffers first bring in one of the fusion's matrices, such as a residual, by TMA.
//
// The widest tiles leave no shared memory for buffers of its own, but the store's are free long before a tile ends. So
// the L2 is asked for the matrix some K blocks ahead, and the buffers are filled during the last one. The subtiles that
// go to registers come first, which frees their buffers for the others, and those are replaced where they lie.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/epilogue/deferred_store.hpp>
#include <weft/epilogue/fusion.hpp>
#include <weft/operand/strided.hpp>

namespace weft::detail {

template <class Fusion>
using FirstMatrix =
    std::remove_cvref_t<decltype(Fusion::template tensor<Fusion::traits.first_matrix>(std::declval<Fusion&>()))>;

// The matrix must lie as C does. The store is one that defers.
template <class Tiled, class C, class Fusion>
constexpr bool can_prefill() {
  constexpr FusionTraits fusion = Fusion::traits;
  if constexpr (fusion.first_matrix == no_tensor || fusion.sources() > 1 || !is_plain<C>) {
    return false;
  } else {
    return bytes_of<typename FirstMatrix<Fusion>::Value> == bytes_of<typename C::Value> &&
           FirstMatrix<Fusion>::row_major == (C::k_major != Tiled::swapped) && deferral_of<Tiled, C>().sent == 0 &&
           (Tiled::swapped || fusion.columns <= StagedStore<Tiled, C>::subtile_width);
  }
}

template <class Operand>
struct PrefillArguments : StoreArguments<Operand> {
  TensorMap matrix;
  bool matrix_by_tma;
  bool matrix_batched;
};

template <class Tiled, class Operand, class Fusion>
class PrefilledStore : public DeferredStore<Tiled, Operand> {
  using Staged = StagedStore<Tiled, Operand>;
  using Corner = SubtileCorner<Tiled, Staged::subtile_width>;
  using Tile = typename Staged::Tile;
  using Value = typename Operand::Value;
  using Extra = FirstMatrix<Fusion>;
  static constexpr int buffers = Staged::buffers;
  static constexpr int held = Staged::subtiles - buffers;

 public:
  using Arguments = PrefillArguments<Operand>;

  // A barrier for each buffer follows the buffers.
  WEFT_HOST_DEVICE static constexpr Region<Value> region() {
    Region<Value> all = Staged::region();
    all.count += Staged::groups * buffers * bytes_of<Barrier> / bytes_of<Value>;
    return all;
  }

  static Arguments arguments(const Operand& c, const Fusion& fusion, Status& status) {
    const Extra& extra = Fusion::template tensor<Fusion::traits.first_matrix>(fusion);
    const BatchedOperand<StridedOperand<const typename Extra::Value, Operand::k_major>> matrix{
        {.data = extra.data,
         .outer = Extra::row_major ? extra.rows : extra.cols,
         .inner = Extra::row_major ? extra.cols : extra.rows,
         .stride = Extra::row_major ? extra.offset(1, 0) : extra.offset(0, 1),
         .operation = {}},
        extra.batches,
        extra.batch_stride};
    Arguments arguments{Staged::arguments(c, status), {}, false, extra.batch_stride != 0};
    const auto plan = matrix.boxes({Tile::panel_width, Tile::outer});
    arguments.matrix_by_tma =
        arguments.by_tma && plan.possible && matrix.memory().meets({.vector_bytes = 16, .tma = true});
    if (arguments.matrix_by_tma) arguments.matrix = plan.encode(status);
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

  WEFT_DEVICE bool accepts(int /*k_blocks*/) const { return arguments_.matrix_by_tma; }

  WEFT_DEVICE void prefetch(const Member& member, const Corner& corner) const {
    if (!this->leads()) return;
    WEFT_NO_UNROLL
    for (int step = 0; step < Staged::subtiles; ++step) tma_prefetch(arguments_.matrix, box_of(step, member, corner));
  }

  // Before put_aside, and after the previous tile's last subtile has been sent.
  WEFT_DEVICE void prefill(const Member& member, const Corner& corner) const {
    fence_async_proxy();
    this->template claim_buffers<buffers>();
    if (!this->leads()) return;
    WEFT_UNROLL
    for (int step = 0; step < buffers; ++step) fetch(step, member, corner);
  }

  // Takes make(i, the matrix's values) for each subtile i.
  template <class Make>
  WEFT_DEVICE void put_aside(const Make& make, const Member& member, int k_blocks, const Corner& corner) {
    WEFT_UNROLL
    for (int step = 0; step < Staged::subtiles; ++step) {
      const int buffer = buffer_of(step);
      barrier_wait(landed_ + buffer, phases_ >> buffer & 1);
      phases_ ^= 1 << buffer;
      const auto place = this->fragment_in(this->buffer(buffer));
      const Fragment<typename Extra::Value, Staged::Subtile::size> loaded{place.read().words};
      if (step < held) {
        fence_async_proxy();
        this->sync_group();
        if (this->leads()) fetch(step + buffers, member, corner);
      } else {
        sync_warp();
      }
      const auto result = make(subtile_of(step), values_of<typename Extra::Number>(loaded));
      if (step < held) {
        this->hold(step, result);
      } else {
        place.template write<Tiled::target>(result);
      }
    }
    this->rewind();
    this->send_to(corner);
    this->start_sending(k_blocks);
  }

 private:
  WEFT_HOST_DEVICE static constexpr int subtile_of(int step) { return step < held ? buffers + step : step - held; }
  WEFT_HOST_DEVICE static constexpr int buffer_of(int step) { return (step + held * (buffers - 1)) % buffers; }

  WEFT_DEVICE BoxCorner box_of(int step, const Member& member, const Corner& corner) const {
    const std::int64_t down = corner.down(subtile_of(step));
    const std::int64_t across = corner.across(subtile_of(step));
    BoxCorner start{0, IsGrouped<Operand> ? member.first_row : 0};
    if constexpr (IsSliced<Operand>) start = Operand::at(member.first_row);
    return {start.inner + static_cast<int>(Staged::inner_tile(down, across)) * Tile::inner,
            start.outer + static_cast<int>(Staged::outer_tile(down, across)) * Tile::outer,
            arguments_.matrix_batched ? static_cast<int>(member.index) : 0};
  }

  WEFT_DEVICE void fetch(int step, const Member& member, const Corner& corner) const {
    Barrier* barrier = landed_ + buffer_of(step);
    barrier_arrive_expecting(barrier, Tile::size * bytes_of<Value>);
    tma_load(this->buffer(buffer_of(step)), arguments_.matrix, box_of(step, member, corner), barrier, Reuse::none);
  }

  const Arguments& arguments_;
  Barrier* landed_;
  int phases_ = 0;  // a bit for each barrier
};

}  // namespace weft::detail
