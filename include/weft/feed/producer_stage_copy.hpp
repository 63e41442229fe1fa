// How a shared feed fills its stages under the warp-specialised loop if its operand is not a plain matrix. The other
// operand keeps TMA whatever this one needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <weft/core/interface/gather.hpp>
#include <weft/feed/tma_stage_copy.hpp>

namespace weft::detail {

inline constexpr int producer_threads = warps_per_warpgroup * warp_size;

// How the producer's threads cover a tile with 16-byte vectors: a panel at a time, with neighbours on one row of it.
template <class Tile>
struct ProducerPasses {
  static constexpr int width = 16 / bytes_of<typename Tile::Value>;
  static constexpr int across = Tile::panel_width / width;
  static constexpr int down = producer_threads / across;
  static constexpr int count = ceil_div(Tile::outer, down);

  WEFT_DEVICE static int outer(int thread, int pass) {
    return divide(thread, Constant<across>{}).quotient + pass * down;
  }
  WEFT_DEVICE static int inner(int thread, int panel) {
    return divide(thread, Constant<across>{}).remainder * width + panel * Tile::panel_width;
  }
  WEFT_DEVICE static bool has(int thread, int pass) {
    return Tile::outer % down == 0 || outer(thread, pass) < Tile::outer;
  }

  // The swizzle repeats within a pass, so the passes and the panels are a constant distance apart.
  WEFT_DEVICE static int place(int thread, int pass, int panel) {
    return Tile::memory_layout().offset({outer(thread, 0), inner(thread, 0)}) +
           (panel * Tile::outer + pass * down) * Tile::panel_width;
  }
};

// A gathered A. A thread looks up its rows once for each tile. TMA would need a copy for each row.
template <class Operand, class Tile>
class GatherStageCopy {
  using Value = typename Operand::Value;
  using Passes = ProducerPasses<Tile>;

 public:
  using Arguments = Operand;
  static constexpr FeedTraits traits{
      .filler = Filler::producers, .max_peers = 1, .needs = {.vector_bytes = 16, .buffer_outer = 1}};

  static Arguments arguments(const Operand& operand, FeedOptions, Status&) { return operand; }

  WEFT_DEVICE GatherStageCopy(const Arguments& operand, Value* stages, Peers) : operand_(operand), stages_(stages) {}

  WEFT_DEVICE void seek(const Member& member, std::int64_t tile, int k_block) {
    member_ = member;
    tile_ = tile;
    k_block_ = k_block;
  }

  WEFT_DEVICE static bool by_threads() { return true; }

  WEFT_DEVICE void prepare(int thread) {
    const Gather table = narrowed(operand_, member_).rows;
    has_all_rows_ = true;
    WEFT_UNROLL
    for (int pass = 0; pass < Passes::count; ++pass) {
      const std::int64_t row = table.lower(tile_ * Tile::outer + Passes::outer(thread, pass))[0];
      rows_[pass] = row < operand_.matrix.outer ? static_cast<int>(row) : -1;
      has_all_rows_ = both(has_all_rows_, rows_[pass] >= 0);
    }
  }

  // These copies and wgmma hinder one another, and a copy that may have to write zeros does so the more.
  WEFT_DEVICE void copy(int stage, int thread) {
    WEFT_NO_UNROLL
    for (int panel = 0; panel < Tile::panels; ++panel) {
      const std::int64_t k = std::int64_t{k_block_} * Tile::inner + Passes::inner(thread, panel);
      const bool has_k = k < operand_.matrix.inner;
      Value* first = stages_ + stage * Tile::size + Passes::place(thread, 0, panel);
      if (both(has_k, has_all_rows_)) {
        copy_rows(first, k, thread, [](int) { return true; });
      } else {
        copy_rows(first, k, thread, [has_k](int row) { return both(has_k, row >= 0); });
      }
    }
    ++k_block_;
  }

  WEFT_DEVICE void warm_up() const {}
  WEFT_DEVICE static int incoming_bytes() { return 0; }
  WEFT_DEVICE void fill(int, Barrier*) const {}

 private:
  template <class Valid>
  WEFT_DEVICE void copy_rows(Value* first, std::int64_t k, int thread, const Valid& valid) {
    const auto* column = reinterpret_cast<const std::byte*>(operand_.matrix.data + k);
    const auto stride_bytes = static_cast<std::uint32_t>(operand_.matrix.stride * bytes_of<Value>);
    WEFT_UNROLL
    for (int pass = 0; pass < Passes::count; ++pass) {
      // Held as addresses, the rows would take twice the registers, which a producer lacks.
      pin_register(rows_[pass]);
      const std::uint64_t offset = std::uint64_t{static_cast<std::uint32_t>(rows_[pass])} * stride_bytes;
      if (Passes::has(thread, pass)) {
        copy_async<16>(first + pass * Passes::down * Tile::panel_width, column, static_cast<std::int64_t>(offset),
                       valid(rows_[pass]));
      }
    }
  }

  const Operand& operand_;
  Value* stages_;
  Member member_{};
  std::int64_t tile_ = 0;
  int k_block_ = 0;
  Array<int, Passes::count> rows_{};
  bool has_all_rows_ = false;
};

// TMA if the operand's boxes allow it, which depends on the call's extents, and else the threads. Those copy whole
// tiles for their own block, whatever the cluster.
template <class Operand, class Tile>
class TmaOrProducers : public TmaStageCopy<Operand, Tile> {
  using Value = typename Operand::Value;
  using Tma = TmaStageCopy<Operand, Tile>;
  using Passes = ProducerPasses<Tile>;

 public:
  static constexpr FeedTraits traits{.filler = Filler::producers, .max_peers = Tma::traits.max_peers};

  WEFT_DEVICE TmaOrProducers(const typename Tma::Arguments& arguments, Value* stages, Peers peers)
      : Tma(arguments, stages, peers), arguments_(arguments), stages_(stages), by_threads_(!arguments.possible) {}

  WEFT_DEVICE void seek(const Member& member, std::int64_t tile, int k_block) {
    Tma::seek(member, tile, k_block);
    member_ = member;
    tile_ = tile;
    k_block_ = k_block;
  }

  WEFT_DEVICE bool by_threads() const { return by_threads_; }

  WEFT_DEVICE void prepare(int) const {}

  // A producer has few registers, so it works out one vector's place at a time.
  WEFT_DEVICE void copy(int stage, int thread) {
    WEFT_NO_UNROLL
    for (int i = 0; i < Passes::count * Tile::panels; ++i) {
      const auto [panel, pass] = divide(i, Constant<Passes::count>{});
      if (!Passes::has(thread, pass)) continue;
      const auto tensor = narrowed(reread(arguments_.operand), member_).template in_memory_order<16>();
      const std::int64_t k_block = k_block_;
      const Array<std::int64_t, 2> at{(Tile::k_major ? tile_ : k_block) * Tile::outer + Passes::outer(thread, pass),
                                      (Tile::k_major ? k_block : tile_) * Tile::inner + Passes::inner(thread, panel)};
      copy_async<16>(stages_ + stage * Tile::size + Passes::place(thread, pass, panel), tensor.data,
                     tensor.descriptor.offset(at), tensor.descriptor.valid(at));
    }
    ++k_block_;
  }

 private:
  const typename Tma::Arguments& arguments_;
  Value* stages_;
  bool by_threads_;  // Read once, it lets the compiler keep the two ways apart.
  Member member_{};
  std::int64_t tile_ = 0;
  int k_block_ = 0;
};

// An aligned entry of a list, whose tensor map an earlier kernel wrote. That gave a short A a box with only its own
// rows: see TmaStageCopy on zeros.
template <class Operand, class Tile>
class ListStageCopy : public TmaStageCopy<Operand, Tile> {
  using Tma = TmaStageCopy<Operand, Tile>;

 public:
  static constexpr FeedTraits traits{.filler = Filler::producers};

  WEFT_DEVICE ListStageCopy(const typename Tma::Arguments& arguments, typename Operand::Value* stages, Peers)
      : Tma(arguments, stages, {}), maps_(arguments.operand.maps) {}

  WEFT_DEVICE void seek(const Member& member, std::int64_t tile, int k_block) {
    Tma::seek(member, tile, k_block);
    member_ = member;
  }

  WEFT_DEVICE static bool by_threads() { return false; }
  WEFT_DEVICE void copy(int, int) const {}

  WEFT_DEVICE void prepare(int) {
    acquire_tensor_map(maps_[member_.index]);
    // The B of an entry with few rows is read once.
    const bool streams = !Operand::is_a && member_.rows <= few_rows;
    this->use_map(maps_[member_.index], streams ? Reuse::none : Reuse::expected);
  }

  WEFT_DEVICE int incoming_bytes() const {
    return Operand::box_outer(Tile::outer, member_.rows) * Tile::inner * bytes_of<typename Operand::Value>;
  }

 private:
  static constexpr int few_rows = 128;

  const TensorMap* maps_;
  Member member_{};
};

template <class Operand, class Tile>
using ProducerStageCopy =
    std::conditional_t<is_plain<Operand>, TmaStageCopy<Operand, Tile>,
                       std::conditional_t<IsIndexed<Operand>, GatherStageCopy<Operand, Tile>,
                                          std::conditional_t<IsListed<Operand>, ListStageCopy<Operand, Tile>,
                                                             TmaOrProducers<Operand, Tile>>>>;

}  // namespace weft::detail
