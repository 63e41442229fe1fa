// A staged store that overlaps the next tile's main loop.
//
// All blocks finish their tiles together. If they then stored them at once, the tensor cores would idle while the L2
// took the burst, and TMA's loads would queue behind it. So a finished tile is only rounded and put aside, in the
// buffers and a few registers, and leaves a subtile at a time while the next one is multiplied.
#pragma once

#include <weft/epilogue/stores/staged_store.hpp>
#include <weft/epilogue/stores/subtile_corner.hpp>

namespace weft::detail {

// Where a warp's subtiles go, in their order: those for which there is no room leave at once.
struct Deferral {
  int sent = 0;
  int buffered = 0;
  int held = 0;
};

// Nothing is buffered if a store cannot defer.
template <class Tiled, class Operand>
constexpr Deferral deferral_of() {
  if constexpr (!Tiled::resumes || !Tiled::has_tma || Tiled::k_warps > 1 || !can_stage<Tiled, Operand>) {
    return {};
  } else {
    using Staged = StagedStore<Tiled, Operand>;
    // Only wgmma leaves its operands in shared memory.
    const bool has_room = Tiled::Atom::asynchronous && !Tiled::has_ring && !Tiled::promoted &&
                          Tiled::repeats * Tiled::atom_accumulators <= 128;
    const int spare_registers = has_room ? 48 : 0;
    const int held = min(Staged::subtiles - Staged::buffers, spare_registers * 4 / bytes_of<typename Staged::Subtile>);
    const int sent = Staged::subtiles - Staged::buffers - held;
    return Staged::subtiles > 1 && 2 * sent <= Staged::subtiles ? Deferral{sent, Staged::buffers, held}
                                                                : Deferral{Staged::subtiles - Staged::buffers};
  }
}

template <class Tiled, class Operand>
inline constexpr bool defers_store = deferral_of<Tiled, Operand>().buffered > 0;

template <class Tiled, class Operand>
class DeferredStore : public StagedStore<Tiled, Operand> {
  using Staged = StagedStore<Tiled, Operand>;
  using Corner = SubtileCorner<Tiled, Staged::subtile_width>;
  static constexpr int sent_subtiles = deferral_of<Tiled, Operand>().sent;
  static constexpr int held_subtiles = deferral_of<Tiled, Operand>().held;
  // Each store by threads takes long to compile. So there is one, in the main loop, and none if a ring unrolls that.
  static constexpr bool resumes_unaligned = !Tiled::has_ring && sent_subtiles == 0;
  static constexpr int never = -1;

 public:
  using Staged::Staged;

  WEFT_DEVICE bool accepts(int k_blocks) const {
    return this->aligned() || (resumes_unaligned && k_blocks >= Staged::subtiles);
  }

  // Takes make(i) for each subtile i. What will not fit into `k_blocks` calls of resume leaves now.
  template <class Make>
  WEFT_DEVICE void put_aside(const Make& make, int k_blocks, const Corner& corner) {
    corner_ = corner;
    WEFT_UNROLL
    for (int i = 0; i < sent_subtiles; ++i) {
      this->stage_next(make(i));
      this->template send<true>(corner.down(i), corner.across(i));
    }
    // If subtiles have just left, their buffers are not free yet, and the registers are filled meanwhile.
    if constexpr (sent_subtiles > 0) hold_all(make);
    this->stage_all([&](int i) { return make(sent_subtiles + i); });
    if constexpr (sent_subtiles == 0) hold_all(make);
    start_sending(k_blocks);
  }

  // Nothing is waiting anyway, but saying so frees the registers for whatever came before this call.
  WEFT_DEVICE void defer_nothing() {
    held_ = {};
    corner_ = {};
    waiting_ = 0;
    interval_ = 0;
    due_ = never;
  }

  WEFT_DEVICE int due() const { return due_; }

  WEFT_DEVICE void resume(int k) {
    if (k != due_) return;
    send_next<!resumes_unaligned>();
    due_ = waiting_ == 0 ? never : k + interval_;
  }

 private:
  // The buffers have the first of the subtiles that are left, in order, and the registers the others.
  WEFT_DEVICE void start_sending(int k_blocks) {
    constexpr int deferred = Staged::subtiles - sent_subtiles;
    WEFT_NO_UNROLL
    for (waiting_ = deferred; waiting_ > k_blocks;) send_next<true>();
    // If there is time, neighbouring groups store in alternate K blocks.
    interval_ = k_blocks >= 2 * deferred ? 2 : 1;
    due_ = waiting_ == 0 ? never : this->group() & (interval_ - 1);
  }

  template <class Make>
  WEFT_DEVICE void hold_all(const Make& make) {
    WEFT_UNROLL
    for (int i = 0; i < held_subtiles; ++i) held_[i] = make(Staged::subtiles - held_subtiles + i);
  }

  template <bool KnownAligned>
  WEFT_DEVICE void send_next() {
    const int subtile = Staged::subtiles - waiting_;
    if (Tiled::repeats == 1 && is_beyond_strip<Operand>(subtile * Staged::subtile_width, this->member())) {
      waiting_ = 0;
      return;
    }
    if (held_subtiles > 0 && waiting_ <= held_subtiles) {
      this->stage_next(held_[0]);
      WEFT_UNROLL
      for (int i = 1; i < held_subtiles; ++i) held_[i - 1] = held_[i];
    }
    --waiting_;
    this->template send<KnownAligned>(corner_.down(subtile), corner_.across(subtile));
  }

  Array<typename Staged::Subtile, held_subtiles> held_{};
  Corner corner_{};
  int waiting_ = 0;
  int interval_ = 0;
  int due_ = never;  // the K block in which the next subtile leaves
};

}  // namespace weft::detail
