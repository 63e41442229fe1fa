// The kernel that packs a quantised B, or undoes that.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/block/quantised_operand.hpp>
#include <weft/thread/fragment.hpp>

namespace weft::detail {

// A caller's matrix of codes, zero points or scales.
struct Fields {
  // Checkpoints put several unsigned fields in each int32, the first in its lowest bits.
  enum class Order : std::uint8_t {
    one_each,
    down_a_column,
    along_a_row,
    even_columns_first,  // 0, 2, 4, 6, 1, 3, 5, 7
  };

  void* data = nullptr;
  std::int64_t rows = 0;  // of fields
  std::int64_t cols = 0;
  std::int64_t row_stride = 0;  // in elements
  std::int64_t column_stride = 0;
  Order order = Order::one_each;
  int addend = 0;  // that makes a checkpoint's field the two's complement of its value

  WEFT_DEVICE bool has(std::int64_t row, std::int64_t column) const { return row < rows && column < cols; }

  // Beyond the edges these give 0 and do nothing.
  template <class Bits>
  WEFT_DEVICE std::uint32_t element(std::int64_t row, std::int64_t column) const {
    return load_global<sizeof(Bits)>(static_cast<const Bits*>(data), offset(row, column), has(row, column))[0];
  }

  template <class Bits>
  WEFT_DEVICE void set_element(std::int64_t row, std::int64_t column, std::uint32_t bits) const {
    store_global<sizeof(Bits)>(static_cast<Bits*>(data), offset(row, column), has(row, column), {bits});
  }

  // In the low Bits of the result. An int4 that has a byte to itself saturates.
  template <int Bits>
  WEFT_DEVICE std::uint32_t code(std::int64_t row, std::int64_t column) const {
    constexpr std::uint32_t mask = (1 << Bits) - 1;
    constexpr int per_word = 32 / Bits;
    if (!has(row, column)) return 0;
    if (order == Order::one_each) {
      const int value = int{bit_cast<std::int8_t>(static_cast<std::uint8_t>(element<std::uint8_t>(row, column)))};
      return static_cast<std::uint32_t>(min(max(value, -(1 << (Bits - 1))), (1 << (Bits - 1)) - 1)) & mask;
    }
    const bool down = order == Order::down_a_column;
    const auto [word, i] = divide(down ? row : column, Constant<per_word>{});
    const std::int64_t field = order == Order::even_columns_first ? i / 2 + i % 2 * (per_word / 2) : i;
    const std::uint32_t fields = element<std::uint32_t>(down ? word : row, down ? column : word);
    return ((fields >> field * Bits) + static_cast<std::uint32_t>(addend)) & mask;
  }

 private:
  WEFT_DEVICE std::int64_t offset(std::int64_t row, std::int64_t column) const {
    return row * row_stride + column * column_stride;
  }
};

struct QuantisedFields {
  Fields codes;
  Fields scales;
  Fields zero_points;  // empty if there are none
};

// A thread takes a word of the packed B at a time.
template <class T, Quantisation quantisation, bool Undoes>
struct QuantisedPackKernel {
  static constexpr Target target = oldest_target;
  static constexpr int threads = 256;
  static constexpr int resident_blocks = 1;
  static constexpr int shared_bytes = 0;

  struct Arguments {
    QuantisedFields plain;
    std::uint32_t* packed;
    std::int64_t words;
    std::int64_t code_words;  // of a line
    Divisor line_words;
    int blocks;
  };

  // It never releases the next kernel early: that one may take B to be constant.
  WEFT_DEVICE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    for (std::int64_t i = block_index() * threads + thread_index(); i < arguments.words;
         i += std::int64_t{arguments.blocks} * threads) {
      const auto [line, at] = divide(i, arguments.line_words);
      std::uint32_t word = Undoes ? load_global<4>(arguments.packed, i, true)[0] : 0;
      if (at < arguments.code_words) {
        move_codes(arguments.plain, line * packed_rows, at, word);
      } else {
        move_numbers(arguments.plain, line * packed_rows, at - arguments.code_words, word);
      }
      if constexpr (!Undoes) store_global<4>(arguments.packed, i, true, {word});
    }
  }

 private:
  using Layout = QuantisedLayout<quantisation>;
  static constexpr int bits = Layout::bits;

  WEFT_DEVICE static void move_codes(const QuantisedFields& plain, std::int64_t first_column, std::int64_t at,
                                     std::uint32_t& word) {
    constexpr int in_word = 32 / bits;
    const auto lane = static_cast<int>(at / 4 % warp_size);
    WEFT_NO_UNROLL
    for (int i = 0; i < in_word; ++i) {
      const int value = static_cast<int>(at % 4) * in_word + i;  // of the lane's chunk, 8 to a step
      const std::int64_t column = first_column + Layout::column_of(lane, value % 8);
      const std::int64_t k =
          at / (4 * warp_size) * Layout::chunk_k + value / 8 * Layout::Layouts::k + Layout::k_of(lane, value % 8);
      const int shift = i % 2 * 16 + i / 2 * bits;
      if constexpr (Undoes) {
        const int extended = static_cast<int>(word << (32 - bits - shift)) >> (32 - bits);
        plain.codes.set_element<std::uint8_t>(k, column, static_cast<std::uint32_t>(extended));
      } else {
        // The padding is made of zero points, so that it is 0 whatever the scale.
        const std::int64_t group = Layout::group_size == 0 ? 0 : k / max(Layout::group_size, 1);
        word |= (plain.codes.has(k, column) ? plain.codes.code<bits>(k, column)
                                            : plain.zero_points.code<bits>(group, column))
                << shift;
      }
    }
  }

  // Scales and zero points, which are both kept as T.
  WEFT_DEVICE static void move_numbers(const QuantisedFields& plain, std::int64_t first_column, std::int64_t at,
                                       std::uint32_t& word) {
    WEFT_NO_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto [entry, i] = divide(2 * at + half, Constant<Layout::entry_bytes / 2>{});
      const std::int64_t group = entry / Layout::entries;
      const std::int64_t column = first_column + entry % Layout::entries + i % Layout::lane_columns * Layout::entries;
      const bool is_scale = i < Layout::lane_columns;
      if constexpr (Undoes) {
        const auto number = static_cast<std::uint16_t>(word >> 16 * half);
        if (is_scale) plain.scales.set_element<std::uint16_t>(group, column, number);
        if (!is_scale) plain.zero_points.set_element<std::uint8_t>(group, column, code_of(bit_cast<T>(number)));
      } else {
        word |= (is_scale ? plain.scales.element<std::uint16_t>(group, column)
                          : value_of(plain.zero_points.code<bits>(group, column)).bits)
                << 16 * half;
      }
    }
  }

  WEFT_DEVICE static T value_of(std::uint32_t code) {
    if constexpr (quantisation.codes == Codes::e4m3) {
      return T(static_cast<float>(bit_cast<e4m3>(static_cast<std::uint8_t>(code))));
    } else {
      return T(static_cast<float>(static_cast<int>(code << (32 - bits)) >> (32 - bits)));
    }
  }

  WEFT_DEVICE static std::uint32_t code_of(float value) {
    return quantisation.codes == Codes::e4m3 ? e4m3(value).bits : bit_cast<std::uint8_t>(nearest_int8(value));
  }
};

}  // namespace weft::detail
