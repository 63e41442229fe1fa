// A lane's share of a K block of a quantised B, as an operand of the MMA: it converts each fragment when asked for it.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/math.hpp>
#include <weft/feed/normalisers.hpp>
#include <weft/thread/dequantise.hpp>
#include <weft/thread/dequantise_to_fp8.hpp>

namespace weft::detail {

template <class Tiled, class B>
struct QuantisedBlock {
  using Value = typename B::Value;
  using Scale = typename B::Scale;
  using Layout = typename B::Layout;
  static constexpr bool converts_in_float = for_amd && std::is_same_v<Value, bf16> && is_integer(B::quantisation.codes);
  using Convert =
      std::conditional_t<converts_in_float, FloatDequantiser<B::quantisation>, Dequantiser<Value, B::quantisation>>;
  static constexpr int chunk_steps = Layout::chunk_k / Tiled::Atom::k;
  static constexpr int entry_steps = ScaleLoads<Tiled, B>::step_k / Tiled::Atom::k;

  static constexpr bool lacks_scales = Tiled::scales_accumulators;
  // Of steps with the same scales. AMD's step can hold two groups, and then its accumulators cannot be scaled.
  static constexpr int run = gcd(ScaleLoads<Tiled, B>::step_k, Layout::group_size) / Tiled::Atom::k;

  // A scale of e4m3 has so little range that it can also make up for most of what tiny_bf16_pair lacks, which saves a
  // multiplication. The global scale makes up for the rest.
  static constexpr bool scales_tiny =
      std::is_same_v<Value, bf16> && std::is_same_v<Scale, e4m3> && !lacks_scales && run > 0;
  static constexpr float global_factor = scales_tiny ? 0x1p8F : 1;

  Held<CodeLoads<Tiled, B>> codes;
  Held<ScaleLoads<Tiled, B>> entries;
  std::conditional_t<ScalesColumns<Tiled, B>, Held<GlobalScaleLoads<Tiled, B>>, NoGlobalScales::Arguments>
      global_scales;

  WEFT_DEVICE Words<16> operator()(int repeat, int step) const {
    const Words<16>& chunk = codes[repeat][step / chunk_steps];
    Words<16> fragment;
    if constexpr (is_fp8<Value>) fragment = codes_in_bytes(chunk, step % chunk_steps);
    WEFT_UNROLL
    for (int w = 0; w < fragment.size; ++w) {
      const int scale = w % Layout::lane_columns;
      const int zero_point = Layout::lane_columns + scale;
      constexpr bool has_zero_points = B::quantisation.zero_points;
      if constexpr (RoundsWeights<Tiled, B>) {
        const float normalised =
            number(repeat, step, scale) * fast_reciprocal(bit_cast<float>(global_scales[repeat][0][scale]));
        const float zero = has_zero_points ? number(repeat, step, zero_point) : 0;
        fragment[w] = round_to_e4m3<B::quantisation>(fragment[w], normalised, zero);
      } else if constexpr (is_fp8<Value>) {
        fragment[w] = Fp8Dequantiser<Value, B::quantisation>::convert(
            fragment[w], has_zero_points ? number(repeat, step, zero_point) : 0);
      } else if constexpr (scales_tiny) {
        const int place = place_of(step, scale);
        const std::uint32_t raised =
            multiply_pairs<bf16>(byte_pair(repeat, step, place), bf16(0x1p126F / global_factor).bits * 0x10001U);
        fragment[w] =
            multiply_pairs<bf16>(tiny_bf16_pair(chunk[step % chunk_steps], w), spread_half(raised, place % 2 == 1));
      } else {
        constexpr bool in_pairs = !lacks_scales && holds_every<Value, Scale>;
        const int i = step % chunk_steps * fragment.size + w;
        const Convert group(pair(repeat, step, scale), has_zero_points ? pair(repeat, step, zero_point) : 0);
        fragment[w] = group.template convert<in_pairs>(chunk[i / Convert::pairs_in_word], i % Convert::pairs_in_word);
        if constexpr (!lacks_scales && !in_pairs) {
          fragment[w] = scaled_in_float<Value>(fragment[w], number(repeat, step, scale) * Convert::factor);
        }
      }
    }
    return fragment;
  }

  WEFT_DEVICE auto scales(int repeat, int step) const {
    return [this, repeat, step](int accumulator) {
      const float scale = number(repeat, step, Layout::lane_column_of(accumulator));
      if constexpr (is_fp8<Value>) {
        return scale * Fp8Dequantiser<Value, B::quantisation>::factor;
      } else {
        return scale * Convert::factor;
      }
    };
  }

 private:
  // Where an entry has number i of the group at this step.
  WEFT_HOST_DEVICE static constexpr int place_of(int step, int i) {
    const int group = Layout::byte_scales ? step % entry_steps * Tiled::Atom::k / max(Layout::group_size, 1) : 0;
    return group * Layout::group_numbers + i;
  }

  // A scale of a byte and its neighbour, which are converted together.
  WEFT_DEVICE std::uint32_t byte_pair(int repeat, int step, int place) const {
    return byte_scales_as_bf16<Scale>(entries[repeat][step / entry_steps][place / 4], place / 2 % 2 == 1);
  }

  WEFT_DEVICE float number(int repeat, int step, int i) const {
    const Fragment<Scale, Layout::entry_numbers> entry{entries[repeat][step / entry_steps]};
    const int place = place_of(step, i);
    if constexpr (run == 0) {
      const bool second = Layout::k_of(lane_index(), 0) >= Layout::group_size;
      return widen(second ? entry.get(place + Layout::group_numbers) : entry.get(place));
    } else if constexpr (std::is_same_v<Scale, e8m0>) {
      return widen(Fragment<bf16, 2>{{byte_pair(repeat, step, place)}}.get(place % 2));
    } else {
      return widen(entry.get(place));
    }
  }

  // The same as two of A's type.
  WEFT_DEVICE std::uint32_t pair(int repeat, int step, int i) const {
    if constexpr (std::is_same_v<Scale, Value>) {
      return spread_half(entries[repeat][step / entry_steps][i / 2], i % 2 == 1);
    } else if constexpr (Layout::byte_scales && std::is_same_v<Value, bf16> && run > 0) {
      return spread_half(byte_pair(repeat, step, place_of(step, i)), place_of(step, i) % 2 == 1);
    } else {
      return round_pair<Value>(number(repeat, step, i), number(repeat, step, i));
    }
  }
};

}  // namespace weft::detail
