// From an accumulator's layout to that of the left operand of the next MMA.
//
// For 16-bit types on NVIDIA each lane already holds what it needs. For the others, and on AMD, elements change lanes.
#pragma once

#include <weft/arch/arch.hpp>
#include <weft/core/descriptor.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

// Both layouts only permute the bits of a lane's number and a value's. So the source of an element is the union of the
// sources of those bits. A source is lane * held + value.
template <class Atom>
class Relayout {
  static constexpr int period = max(Atom::k, Atom::least_width);  // in columns
  static constexpr int steps = period / Atom::k;
  static constexpr int held = Atom::rows * period / warp_size;  // by a lane, of one period

  WEFT_HOST_DEVICE static constexpr auto tile() { return dense<int>(Constant<Atom::rows>{}, Constant<period>{}); }

 public:
  static constexpr int values = decltype(Atom::lhs(tile()).template length<3>())::value;  // of a lane, in a K step

  // One K step of a warp's subtile. The whole warp calls this.
  template <class T, int Size>
  WEFT_DEVICE static Array<T, values> step_of(const Array<T, Size>& subtile, int step) {
    constexpr Sources sources = find_sources();
    const int first = step / steps * held;
    int own = 0;
    if constexpr (!sources.stay) {
      WEFT_UNROLL
      for (int bit = 0; 1 << bit < warp_size; ++bit) own |= (lane_index() >> bit & 1) * sources.of_lane_bit[bit];
    }

    Array<T, values> result;
    WEFT_UNROLL
    for (int i = 0; i < values; ++i) {
      const int source = sources.of_value[step % steps * values + i];
      if constexpr (sources.stay) {
        result[i] = subtile[first + source];
      } else {
        // A shuffle reads the same register in every lane, so there is one for each register that some lane wants.
        WEFT_UNROLL
        for (int choice = 0; choice < held; ++choice) {
          if ((choice & ~sources.varying) != 0) continue;
          const T value = shuffle(subtile[first + (source % held | choice)], (source | own) / held);
          if (choice == 0 || choice == own % held) result[i] = value;
        }
      }
    }
    return result;
  }

 private:
  struct Sources {
    Array<int, 6> of_lane_bit{};
    Array<int, steps * values> of_value{};
    int varying = 0;  // the bits of a source's value that depend on the lane
    bool stay = true;
  };

  WEFT_HOST_DEVICE static constexpr Sources find_sources() {
    const auto from = Atom::template accumulator<period>(tile());
    const auto to = Atom::lhs(tile());
    Sources sources;
    for (int source = 1; source < warp_size * held; source *= 2) {
      const int place = from.offset({0, 0, source / held, source % held});
      for (int bit = 0; 1 << bit < warp_size; ++bit) {
        if (to.offset({0, 0, 1 << bit, 0}) == place) sources.of_lane_bit[bit] = source;
      }
      for (int i = 0; i < steps * values; ++i) {
        if ((to.offset({0, i / values, 0, i % values}) & place) != 0) sources.of_value[i] |= source;
      }
    }
    for (int bit = 0; 1 << bit < warp_size; ++bit) {
      sources.varying |= sources.of_lane_bit[bit] % held;
      sources.stay = sources.stay && sources.of_lane_bit[bit] == held << bit;
    }
    return sources;
  }
};

}  // namespace weft::detail
