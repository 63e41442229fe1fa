// The direct feed of a quantised B's codes or scales.
//
// Converting codes leaves few instructions to spare, so this does less for each load than DirectFeed. It finds its
// lines once for each tile, and counts along them in 32 bits. And beyond their end it gives no zeros for
// codes, but what the slot last held. The scales are zero there, so that no such code can overflow and meet A's zeros.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/block/cluster.hpp>
#include <weft/block/tiled_atom.hpp>
#include <weft/feed/codes_and_scales.hpp>
#include <weft/feed/stage_copy.hpp>

namespace weft::detail {

template <class Walk, class B, Reuse Policy>
class PlaneRing {
 public:
  struct Arguments {
    decltype(Walk::template of<std::uint8_t>(std::declval<B>())) plane;
    int steps;  // along a line
  };

  static constexpr Traffic traffic() { return {Walk::repeats * Walk::k_steps, 0, 0}; }
  static constexpr Needs needs() { return {.vector_bytes = 16}; }

  static Arguments arguments(const B& b, FeedOptions, Status&) {
    constexpr int most = 0x7FFFFFFF;
    const auto plane = Walk::template of<std::uint8_t>(b);
    const std::int64_t padded_k = b.code_bytes / (packed_rows * code_bits<B> / 8);
    const std::int64_t steps =
        Walk::steps_in_item == 0 ? padded_k / Walk::step_k : plane.line_length / Walk::item_bytes * Walk::steps_in_item;
    return {plane, static_cast<int>(min<std::int64_t>(steps, most))};
  }

  WEFT_DEVICE PlaneRing(const Arguments& arguments, std::uint32_t* /*stages*/, WarpPlace place)
      : arguments_(arguments), place_(place) {}

  WEFT_DEVICE void warm_up() const {}
  WEFT_DEVICE int incoming_bytes() const { return 0; }
  WEFT_DEVICE void fill(int, Barrier*) const {}
  WEFT_DEVICE void land(int, int) const {}

  WEFT_DEVICE void seek(const Work& work) {
    const auto plane = member_of(arguments_.plane, work.member).template by_lines<0>();
    const int end = min(arguments_.steps, (work.first_k_block + work.k_blocks) * Walk::block_steps);
    WEFT_UNROLL
    for (int repeat = 0; repeat < Walk::repeats; ++repeat) {
      const Coordinate start(plane.descriptor,
                             {work.n * Walk::lines + Walk::line(place_, repeat), Walk::lane_offset()});
      lines_[repeat] = plane.data + (start.valid() ? start.offset() : 0);
      ends_[repeat] = start.valid() ? end : 0;
    }
    step_ = work.first_k_block * Walk::block_steps + place_.k * Walk::k_steps;
    ring_ = {};
  }

  WEFT_DEVICE void load(int slot, bool /*wanted*/) {
    for_each_fragment<Walk>([&](int repeat, int step) {
      if constexpr (Walk::ends_in_zeros) ring_[slot][repeat][step] = {};
      reload_global<Walk::lane_bytes, Policy>(ring_[slot][repeat][step], lines_[repeat],
                                              Walk::template offset<std::int64_t>(step_, step),
                                              step_ + step < ends_[repeat]);
    });
    step_ += Walk::block_steps;
  }

  WEFT_DEVICE Held<Walk> fragments(int, int slot) const { return ring_[slot]; }

 private:
  const Arguments& arguments_;
  WarpPlace place_;
  Array<const std::uint8_t*, Walk::repeats> lines_{};  // where this lane starts
  Array<int, Walk::repeats> ends_{};
  int step_ = 0;
  Array<Held<Walk>, Walk::Tiled::ring> ring_{};
};

}  // namespace weft::detail
