// The shared feed of a quantised B's codes or scales.
#pragma once

#include <cstdint>
#include <utility>

#include <weft/feed/codes_and_scales.hpp>
#include <weft/feed/shared_feed.hpp>

namespace weft::detail {

// A K block of codes or scales, in words. Neighbouring lanes read neighbouring bytes of it, so it needs no swizzle.
template <class Loads, int StageBytes>
struct CodesOrScalesTile {
  static constexpr bool k_major = true;
  static constexpr bool swizzled = false;
  static constexpr int size = StageBytes / 4;
  static constexpr int outer = Loads::strips;
  static constexpr int inner = Loads::block_steps / Loads::steps_per_load * Loads::load_bytes / 4;
  static constexpr int panel_width = inner <= tma_max_box ? inner : gcd(inner, tma_max_box);
  static constexpr int panels = inner / panel_width;

  WEFT_HOST_DEVICE static constexpr auto in_memory_order(std::uint32_t* data) {
    constexpr auto in_panels = dense<int>(Constant<panels>{}, Constant<outer>{}, Constant<panel_width>{});
    constexpr auto layout = transform(reorder<1, 0, 2>(in_panels), pass_through(), merge<2>());
    return shared_tensor<16>(data, layout);
  }
};

template <class Loads, class B, int StageBytes, class Tile = CodesOrScalesTile<Loads, StageBytes>,
          class Copy = StageCopy<typename Loads::Tiled, decltype(Loads::template of<std::uint32_t>(std::declval<B>())),
                                 16, Tile>>
class CodesOrScalesStages : public Copy {
 public:
  static constexpr FeedTraits traits = staged(Copy::traits, StageBytes, Loads::repeats* Loads::k_steps, true);

  static typename Copy::Arguments arguments(const B& b, FeedOptions options, Status& status) {
    return Copy::arguments(Loads::template of<std::uint32_t>(b), options, status);
  }

  WEFT_DEVICE CodesOrScalesStages(const typename Copy::Arguments& arguments, std::uint32_t* stages, WarpPlace place)
      : Copy(arguments, stages, {}), stages_(stages), place_(place) {}

  WEFT_DEVICE void seek(const Work& work) { Copy::seek(work.member, work.n, work.first_k_block); }

  WEFT_DEVICE Held<Loads> fragments(int stage, int) const {
    const auto tile = Tile::in_memory_order(stages_ + stage * Tile::size);
    Held<Loads> held;
    for_each_fragment<Loads>([&](int repeat, int step) {
      const int word = Loads::template offset<int>(place_.k * Loads::k_steps, step) / 4;
      const auto* loaded =
          reinterpret_cast<const std::byte*>(tile.data + tile.descriptor.offset({Loads::strip(place_, repeat), word}));
      held[repeat][step] = load_shared<Loads::lane_bytes>(loaded + Loads::lane_offset());
    });
    return held;
  }

 private:
  std::uint32_t* stages_;
  WarpPlace place_;
};

}  // namespace weft::detail
