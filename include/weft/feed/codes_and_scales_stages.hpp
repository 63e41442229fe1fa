// The shared feed of a quantised B's codes or scales.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/feed/codes_and_scales.hpp>
#include <weft/feed/shared_feed.hpp>

namespace weft::detail {

// A K block of a plane, in words. Neighbouring lanes read neighbouring bytes of it, so it needs no swizzle.
template <class Walk, int StageBytes>
struct PlaneTile {
  static constexpr bool rows_are_lines = true;
  static constexpr bool swizzled = false;
  static constexpr int size = StageBytes / 4;
  static constexpr int lines = Walk::lines;
  static constexpr int line_length = Walk::block_steps / Walk::steps_in_item * Walk::item_bytes / 4;
  static constexpr int panel_width = line_length <= tma_max_box ? line_length : gcd(line_length, tma_max_box);
  static constexpr int panels = line_length / panel_width;

  WEFT_HOST_DEVICE static constexpr auto by_lines(std::uint32_t* data) {
    constexpr auto in_panels = dense<int>(Constant<panels>{}, Constant<lines>{}, Constant<panel_width>{});
    constexpr auto layout = transform(reorder<1, 0, 2>(in_panels), pass_through(), merge<2>());
    return shared_tensor<16>(data, layout);
  }
};

template <class Walk, class B, int StageBytes, class Tile = PlaneTile<Walk, StageBytes>,
          class Copy =
              StageCopy<typename Walk::Tiled, decltype(Walk::template of<std::uint32_t>(std::declval<B>())), 16, Tile>>
class PlaneStages : public Copy {
 public:
  static constexpr Traffic traffic() { return {Copy::vectors, Copy::vectors, Walk::repeats * Walk::k_steps}; }

  static typename Copy::Arguments arguments(const B& b, FeedOptions options, Status& status) {
    return Copy::arguments(Walk::template of<std::uint32_t>(b), options, status);
  }

  WEFT_DEVICE PlaneStages(const typename Copy::Arguments& arguments, std::uint32_t* stages, WarpPlace place)
      : Copy(arguments, stages, {}), stages_(stages), place_(place) {}

  WEFT_DEVICE void seek(const Work& work) { Copy::seek(work.member, work.n, work.first_k_block); }

  WEFT_DEVICE Held<Walk> fragments(int stage, int) const {
    const auto tile = Tile::by_lines(stages_ + stage * Tile::size);
    Held<Walk> held;
    for_each_fragment<Walk>([&](int repeat, int step) {
      const int word = Walk::template offset<int>(place_.k * Walk::k_steps, step) / 4;
      const auto* item =
          reinterpret_cast<const std::byte*>(tile.data + tile.descriptor.offset({Walk::line(place_, repeat), word}));
      held[repeat][step] = load_shared<Walk::lane_bytes>(item + Walk::lane_offset());
    });
    return held;
  }

 private:
  std::uint32_t* stages_;
  WarpPlace place_;
};

}  // namespace weft::detail
