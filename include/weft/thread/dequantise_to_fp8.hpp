// From codes of 4 bits to e4m3 or its FNUZ form, four at a time. If that is to be exact, a group's scale cannot be part
// of it, and multiplies the accumulators.
#pragma once

#include <cstdint>

#include <weft/arch/pairs.hpp>
#include <weft/formats/quantised/quantisation.hpp>
#include <weft/thread/dequantise.hpp>
#include <weft/thread/shuffle.hpp>

namespace weft::detail {

inline constexpr std::uint32_t in_each_byte = 0x01010101;

// A chunk is packed for the 16-bit atom, and the 8-bit one gives a lane other elements of K. This gives its fragment of
// one of the chunk's two steps, with a code in the low bits of each byte. The whole warp calls it.
WEFT_DEVICE Words<16> codes_in_bytes(const Words<16>& chunk, int step) {
  constexpr int lane_stride = for_amd ? 16 : 1;  // between the four lanes that share a column
  const int place = lane_index() / lane_stride % 4;
  Words<16> bytes;
  WEFT_UNROLL
  for (int half = 0; half < 2; ++half) {
    const int source = lane_index() + (place % 2 * 2 - place) * lane_stride;
    if constexpr (for_amd) {
      const std::uint32_t first = shuffle(chunk[2 * step], source + half * lane_stride);
      const std::uint32_t second = shuffle(chunk[2 * step + 1], source + half * lane_stride);
      const std::uint32_t word = place < 2 ? first : second;
      bytes[2 * half] = permute_bytes(word, word >> 4, 0x6420);
      bytes[2 * half + 1] = permute_bytes(word, word >> 4, 0x7531);
    } else {
      // A byte holds both of a lane's columns for one element of K.
      const std::uint32_t word = chunk[2 * step + half];
      bytes[2 * half] = permute_bytes(shuffle(word, source), shuffle(word, source + 1), place < 2 ? 0x6420 : 0x7531);
      bytes[2 * half + 1] = bytes[2 * half] >> 4;
    }
  }
  return bytes;
}

// Conversion instructions are slow, so a code is masked into a number's bits. That gives the code over `factor`.
template <class T, Quantisation quantisation>
struct Fp8Dequantiser {
  static_assert(bits_of(quantisation.codes) == 4);
  static constexpr float factor = (is_integer(quantisation.codes) ? 0x1p9F : 0x1p6F) * (is_fnuz<T> ? 2 : 1);

  // No result is -0, whose bits are NaN in the FNUZ form.
  WEFT_DEVICE static std::uint32_t convert(std::uint32_t bytes, [[maybe_unused]] float zero_point) {
    constexpr std::uint32_t signs = 0x80 * in_each_byte;
    // The 16 least numbers are evenly spaced, so their bits are the magnitudes 0 to 15.
    if constexpr (is_integer(quantisation.codes) && !quantisation.zero_points) {
      const std::uint32_t negative = bytes >> 3 & in_each_byte;
      return mask_and_flip(bytes, 0xF * in_each_byte, negative * 0x8F) + negative;
    } else if constexpr (is_integer(quantisation.codes)) {
      const auto addend = bit_cast<std::uint32_t>(0x1.8p23F + 120 - zero_point) & 0xFF;
      const std::uint32_t raised = mask_and_flip(bytes, 0xF * in_each_byte, 8 * in_each_byte) + addend * in_each_byte;
      const std::uint32_t negative = ~raised & signs;
      const std::uint32_t carries = negative >> 7;
      return (raised ^ (negative - carries) ^ signs) + carries;
    } else {
      const std::uint32_t magnitudes = bytes << 2 & 0x1C * in_each_byte;
      return mask_and_flip(bytes << 4, is_fnuz<T> ? (magnitudes + ~signs) & signs : signs, magnitudes);
    }
  }
};

// The inexact form: (code - zero point) * scale, by way of f16.
template <Quantisation quantisation>
WEFT_DEVICE std::uint32_t round_to_e4m3(std::uint32_t bytes, float scale, float zero_point) {
  const Dequantiser<f16, quantisation> group(round_pair<f16>(scale, scale), round_pair<f16>(zero_point, zero_point));
  const std::uint32_t pairs = permute_bytes(bytes, 0, 0x3120);
  return pairs_to_e4m3(group.template convert<true>(pairs, 0), group.template convert<true>(pairs, 2));
}

}  // namespace weft::detail
