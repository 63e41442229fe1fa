// A quantised B as pack wrote it. docs/quantised.md gives the format.
#pragma once

#include <cstdint>

#include <weft/arch/atoms.hpp>
#include <weft/core/matrix.hpp>
#include <weft/formats/quantised/quantisation.hpp>
#include <weft/operand/strided_memory.hpp>

namespace weft::detail {

// B is cut into strips of 16 columns. A strip holds their codes, and then their scales and zero points.
template <Quantisation quantisation>
struct QuantisedLayout {
  static constexpr int bits = bits_of(quantisation.codes);
  static constexpr int group_size = quantisation.group_size;
  static_assert(group_size == 0 || group_size == 32 || group_size == 64 || group_size == 128,
                "a group has 32, 64 or 128 elements, or 0 for a whole column");

  // A chunk is 16 bytes for each lane: its fragments of several K steps.
  using Layouts = PackedLayouts<bf16>;
  static constexpr int chunk_steps = 16 / bits;
  static constexpr int chunk_k = chunk_steps * Layouts::k;
  static constexpr int k_multiple = 128;  // to which the codes are padded

  // A fragment's words alternate between so many columns. An entry is their scales, and then their zero points.
  static constexpr int lane_columns = for_amd ? 1 : 2;
  static constexpr int entries = packed_rows / lane_columns;
  static constexpr int entry_bytes = 2 * lane_columns * (quantisation.zero_points ? 2 : 1);

  // Where the atom wants one of a lane's 8 values of a step.
  WEFT_HOST_DEVICE static constexpr int column_of(int lane, int value) { return weighted_place<1, 0>(lane, value); }
  WEFT_HOST_DEVICE static constexpr int k_of(int lane, int value) { return weighted_place<0, 1>(lane, value); }

  static constexpr std::int64_t groups(std::int64_t k) {
    return group_size == 0 ? min<std::int64_t>(k, 1) : ceil_div(k, max(group_size, 1));
  }
  static constexpr std::int64_t code_bytes(std::int64_t k) {
    return round_up(k, k_multiple) * (packed_rows * bits / 8);
  }
  static constexpr std::int64_t strip_bytes(std::int64_t k) {
    return code_bytes(k) + round_up(groups(k) * entries * entry_bytes, 128);
  }

 private:
  template <int Column, int K>
  WEFT_HOST_DEVICE static constexpr int weighted_place(int lane, int value) {
    constexpr auto tile = Layouts::lhs(
        strided<int>(tuple(Constant<packed_rows>{}, Constant<Layouts::k>{}), tuple(Constant<Column>{}, Constant<K>{})));
    return tile.offset({0, 0, lane, value});
  }
};

template <class T, Quantisation Scheme>
struct QuantisedOperand {
  using Value = T;
  using Operation = Identity;
  static constexpr Quantisation quantisation = Scheme;
  static constexpr bool strided = false;
  static constexpr bool packed = true;
  static constexpr bool k_major = true;

  const std::uint8_t* data;
  std::int64_t strips;
  std::int64_t code_bytes;  // of a strip
  std::int64_t strip_bytes;

  [[nodiscard]] StridedMemory memory() const { return {data, 1, strips, strip_bytes, strip_bytes}; }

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

}  // namespace weft::detail
