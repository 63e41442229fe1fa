// A quantised B as pack wrote it. docs/formats.md gives the format.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/core/interface/matrix.hpp>
#include <weft/formats/quantised/quantisation.hpp>
#include <weft/operand/strided_memory.hpp>

namespace weft::detail {

// B is cut into strips of 16 columns. A strip holds their codes, then their scales and zero points, and then any global
// scales.
template <class Scale, Quantisation quantisation>
struct QuantisedLayout {
  static constexpr int bits = bits_of(quantisation.codes);
  static constexpr int group_size = quantisation.group_size;
  static constexpr bool byte_scales = bytes_of<Scale> == 1;
  static_assert(is_half<Scale> || std::is_same_v<Scale, float> || std::is_same_v<Scale, e4m3> ||
                    std::is_same_v<Scale, e8m0>,
                "a quantised B's scales are bf16, f16, float, e4m3 or e8m0");
  static_assert(byte_scales || group_size == 0 || group_size == 32 || group_size == 64 || group_size == 128,
                "a group has 32, 64 or 128 elements, or 0 for a whole column; 16 needs scales of 8 bits");
  static_assert(!byte_scales || (quantisation.codes == Codes::e2m1 && (group_size == 16 || group_size == 32)),
                "scales of 8 bits go with e2m1 codes in groups of 16 or 32");
  static_assert(quantisation.codes != Codes::e2m1 || !quantisation.zero_points, "e2m1 codes have no zero points");

  // A chunk is 16 bytes for each lane: its fragments of several K steps.
  using Layouts = PackedLayouts<bf16>;
  static constexpr int chunk_steps = 16 / bits;
  static constexpr int chunk_k = chunk_steps * Layouts::k;
  static constexpr int k_multiple = 128;  // to which the codes are padded

  // A fragment's words alternate between so many columns. An entry is their scales, and then their zero points. Scales
  // of a byte would be too small a load, so there an entry has those of a whole chunk, group after group.
  static constexpr int lane_columns = for_amd ? 1 : 2;
  static constexpr int entries = packed_rows / lane_columns;
  static constexpr int entry_groups = byte_scales ? chunk_k / max(group_size, 1) : 1;
  static constexpr int entry_k = entry_groups * group_size;
  static constexpr int group_numbers = lane_columns * (quantisation.zero_points ? 2 : 1);
  static constexpr int entry_numbers = entry_groups * group_numbers;
  static constexpr int entry_bytes = entry_numbers * bytes_of<Scale>;

  // e4m3 has too little range to be the only scale, so each column also has a float.
  static constexpr bool has_global_scales = std::is_same_v<Scale, e4m3>;
  static constexpr int global_bytes = has_global_scales ? 128 : 0;

  // A lane's accumulators alternate between its columns in pairs.
  WEFT_HOST_DEVICE static constexpr int lane_column_of(int accumulator) { return accumulator / 2 % lane_columns; }

  // Where the atom wants one of a lane's 8 values of a step.
  WEFT_HOST_DEVICE static constexpr int column_of(int lane, int value) { return weighted_place<1, 0>(lane, value); }
  WEFT_HOST_DEVICE static constexpr int k_of(int lane, int value) { return weighted_place<0, 1>(lane, value); }

  static constexpr std::int64_t code_bytes(std::int64_t k) {
    return round_up(k, k_multiple) * (packed_rows * bits / 8);
  }
  static constexpr std::int64_t strip_bytes(std::int64_t k) {
    const std::int64_t numbers = ceil_div(groups_of(quantisation, k), entry_groups) * entries * entry_bytes;
    return code_bytes(k) + round_up(numbers, 128) + global_bytes;
  }

 private:
  template <int Column, int K>
  WEFT_HOST_DEVICE static constexpr int weighted_place(int lane, int value) {
    constexpr auto tile = Layouts::lhs(
        strided<int>(tuple(Constant<packed_rows>{}, Constant<Layouts::k>{}), tuple(Constant<Column>{}, Constant<K>{})));
    return tile.offset({0, 0, lane, value});
  }
};

// T is the type to which it is converted.
template <class T, class ScaleType, Quantisation Scheme>
struct QuantisedOperand {
  using Value = T;
  using Scale = ScaleType;
  using Layout = QuantisedLayout<Scale, Scheme>;
  using Operation = Identity;
  static constexpr Quantisation quantisation = Scheme;
  static constexpr bool strided = false;
  static constexpr bool packed = true;
  static constexpr bool k_major = true;

  const std::uint8_t* data;
  std::int64_t strips;
  std::int64_t code_bytes;  // of a strip
  std::int64_t strip_bytes;

  // A reordered B has one more strip, which holds the order of its rows.
  [[nodiscard]] StridedMemory memory() const {
    return {data, 1, strips + (quantisation.reordered && strips > 0 ? 1 : 0), strip_bytes, strip_bytes};
  }
  [[nodiscard]] const std::int32_t* order() const {
    return reinterpret_cast<const std::int32_t*>(data + strips * strip_bytes);
  }

  // It is never copied elsewhere, but a call may leave it out.
  void move_to(const StridedMemory& memory) {
    if (memory.empty()) *this = {};
  }
};

// The bits of a code, or 0 for an operand that is not quantised.
template <class Operand>
inline constexpr int code_bits = 0;
template <class Operand>
  requires requires { Operand::quantisation; }
inline constexpr int code_bits<Operand> = bits_of(Operand::quantisation.codes);

template <class Operand>
inline constexpr Quantisation quantisation_of{};
template <class Operand>
  requires(code_bits<Operand> > 0)
inline constexpr Quantisation quantisation_of<Operand> = Operand::quantisation;

template <class Operand>
concept HasGlobalScales = Operand::Layout::has_global_scales;

}  // namespace weft::detail
