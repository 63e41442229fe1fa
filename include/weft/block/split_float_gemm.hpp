// A block GEMM that multiplies float on Hopper's tensor cores, with float's accuracy.
//
// Each float is split into three parts. Of the nine products of parts, the three smallest are together at most about
// half of float's last bit, which leaves six. wgmma truncates its sums, so it adds only one K block, with the smallest
// products first. That sum is then promoted: it is added to the accumulators in float.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/block/block_gemm.hpp>
#include <weft/thread/float_splitter.hpp>

namespace weft::detail {

// The interface is BlockGemm's. A call splits its K block, the left operand into registers and the right one into
// shared memory, and multiplies the parts of the one before. A K block that cannot be split is multiplied by fma.
template <class Tiled>
class SplitFloatGemm : public BlockGemmTraits<Tiled> {
  static constexpr int parts = FloatSplitter::parts;
  static constexpr Shape tile{Tiled::lhs_rows, Tiled::rhs_rows, Tiled::tile_k};
  static constexpr Shape warps{Tiled::warps, 1, 1};
  using Halves = MmaTiling<Wgmma<bf16>, tile, warps>;
  using Exact = MmaTiling<Fma, tile, warps>;
  using PartTile = SwizzledLayout<bf16, Tiled::rhs_rows, Tiled::tile_k, true>;
  static_assert(Tiled::repeats == 1);

  // One is written while another is read, and the other warpgroup may still be reading the third.
  static constexpr int buffers = 3;

 public:
  static constexpr int shared_bytes = buffers * parts * PartTile::size * bytes_of<bf16>;

  WEFT_DEVICE SplitFloatGemm(int warp, std::byte* shared)
      : place_(Tiled::place(warp)), shared_(reinterpret_cast<bf16*>(shared)) {}

  WEFT_DEVICE void begin() {
    accumulators_ = {};
    held_ = {};
    pending_ = false;
  }

  // The warpgroups share the right operand's parts, so they meet once for each K block. One does so before its products
  // and the other after them, so each splits while the other has the tensor cores.
  WEFT_DEVICE void accumulate(const auto& a, const auto& b) {
    const auto& lhs = lhs_of<Tiled>(a, b);
    const auto& rhs = lhs_of<Tiled>(b, a);
    const int next_buffer = buffer_ + 1 == buffers ? 0 : buffer_ + 1;
    FloatSplitter of_rhs;
    split_rhs(rhs, next_buffer, of_rhs);
    const auto floats = load_lhs(lhs);
    fence_async_proxy();

    const bool meets_early = place_.lhs >= warps_per_warpgroup;
    bool rhs_failed = false;
    if (meets_early) rhs_failed = sync_threads_any(multipliers_barrier, Tiled::threads, of_rhs.failed());
    if (pending_) multiply_held();
    FloatSplitter of_lhs;
    split_lhs(floats, of_lhs);
    if (!meets_early) rhs_failed = sync_threads_any(multipliers_barrier, Tiled::threads, of_rhs.failed());

    buffer_ = next_buffer;
    pending_ = !rhs_failed;
    if (rhs_failed || any_lane(of_lhs.failed())) {
      multiply_by_fma(lhs, rhs);
      held_ = {};  // The rest of the warpgroup may still multiply its parts.
    }
  }

  WEFT_DEVICE typename Tiled::Accumulators& finish() {
    if (pending_) multiply_held();
    return accumulators_;
  }

 private:
  // A thread splits runs of K, each into one vector of each part. Neighbouring threads take neighbouring rows, which
  // meets no bank conflict in either layout.
  static constexpr int run = 8;
  static constexpr int rows_at_once = Tiled::threads * run / Tiled::tile_k;
  static constexpr int runs = Tiled::rhs_rows / rows_at_once;

  using LhsFloats = Array<Words<16>, Tiled::k_steps>;

  WEFT_DEVICE bf16* part_of(int buffer, int part) const { return shared_ + (buffer * parts + part) * PartTile::size; }

  template <class Swizzle>
  WEFT_DEVICE static auto own_run(typename Swizzle::Value* elements, int number) {
    const auto [along, row] = divide(thread_index() & (Tiled::threads - 1), Constant<rows_at_once>{});
    constexpr auto layout = transform(Swizzle::row_layout(), pass_through(), unmerge(Rest{}, Constant<run>{}));
    return Window(shared_tensor<16>(elements + Swizzle::corner_offset(number * rows_at_once, 0), layout), row, along);
  }

  // A lane's floats of the left operand are 4 apart along K, so both operands pair those.
  template <class Swizzle>
  WEFT_DEVICE void split_rhs(const UnfencedTile<Swizzle>& rhs, int buffer, FloatSplitter& splitter) const {
    Array<Fragment<float, run>, runs> floats;
    WEFT_UNROLL
    for (int i = 0; i < runs; ++i) floats[i] = load(own_run<Swizzle>(rhs.elements, i));
    WEFT_UNROLL
    for (int i = 0; i < runs; ++i) {
      Array<Fragment<bf16, run>, parts> vectors;
      WEFT_UNROLL
      for (int w = 0; w < run / 2; ++w) {
        const auto pairs = splitter(floats[i].words[w], floats[i].words[run / 2 + w]);
        WEFT_UNROLL
        for (int part = 0; part < parts; ++part) vectors[part].words[w] = pairs[part];
      }
      WEFT_UNROLL
      for (int part = 0; part < parts; ++part) store(own_run<PartTile>(part_of(buffer, part), i), vectors[part]);
    }
  }

  WEFT_DEVICE LhsFloats load_lhs(const auto& lhs) const {
    const auto fragments = fragments_of<typename Tiled::Lhs, float, false>(lhs, place_);
    LhsFloats floats;
    WEFT_UNROLL
    for (int step = 0; step < floats.size; ++step) floats[step] = fragments(0, step);
    return floats;
  }

  // Two steps of floats make one of bf16.
  WEFT_DEVICE void split_lhs(const LhsFloats& floats, FloatSplitter& splitter) {
    WEFT_UNROLL
    for (int step = 0; step < floats.size; ++step) {
      WEFT_UNROLL
      for (int row = 0; row < 2; ++row) {
        const auto pairs = splitter(floats[step][row], floats[step][2 + row]);
        WEFT_UNROLL
        for (int part = 0; part < parts; ++part) held_[part][step / 2][step % 2 * 2 + row] = pinned(pairs[part]);
      }
    }
  }

  WEFT_DEVICE void multiply_held() {
    constexpr int products = 6;
    constexpr int lhs_parts[products] = {2, 0, 1, 1, 0, 0};
    constexpr int rhs_parts[products] = {0, 2, 1, 0, 1, 0};
    const auto right = matrix_descriptors<typename Halves::Rhs, PartTile>(part_of(buffer_, 0), place_);
    Array<float, Tiled::atom_accumulators> sums;
    wgmma_fence();
    WEFT_UNROLL
    for (int product = 0; product < products; ++product) {
      WEFT_UNROLL
      for (int step = 0; step < Halves::k_steps; ++step) {
        const auto matrix = right(0, step).advanced(rhs_parts[product] * PartTile::size * bytes_of<bf16>);
        Halves::Atom::multiply(sums, held_[lhs_parts[product]][step], matrix, product + step > 0);
      }
    }
    wgmma_commit();
    wgmma_wait<0>();
    WEFT_UNROLL
    for (int i = 0; i < sums.size; ++i) {
      pin_register(sums[i]);
      accumulators_[0][i] += sums[i];
    }
  }

  WEFT_DEVICE void multiply_by_fma(const auto& lhs, const auto& rhs) {
    const auto left = fragments_of<typename Exact::Lhs, float, false>(lhs, place_);
    const auto right = fragments_of<typename Exact::Rhs, float, false>(rhs, place_);
    WEFT_NO_UNROLL
    for (int step = 0; step < Exact::k_steps; ++step) Fma::multiply(accumulators_[0], left(0, step), right(0, step));
  }

  WarpPlace place_;
  bf16* shared_;
  typename Tiled::Accumulators accumulators_{};
  Array<Array<Words<16>, Halves::k_steps>, parts> held_{};  // the left operand's parts
  int buffer_ = 0;                                          // has the right one's
  bool pending_ = false;                                    // whether those are still to be multiplied
};

}  // namespace weft::detail
