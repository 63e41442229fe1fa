// The tensors of a quantised B that has not been packed, as a kernel reads and writes them.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/core/bits.hpp>

namespace weft::detail {

// A caller's matrix of codes, zero points, scales or group indices.
struct Fields {
  // Checkpoints put several fields in each int32 or byte, the first in its lowest bits.
  enum class Order : std::uint8_t {
    one_each,
    down_a_column,
    along_a_row,
    even_columns_first,  // 0, 2, 4, 6, 1, 3, 5, 7
    down_a_column_in_bytes,
  };

  void* data = nullptr;
  std::int64_t rows = 0;  // of fields
  std::int64_t cols = 0;
  std::int64_t row_stride = 0;  // in elements
  std::int64_t column_stride = 0;
  Order order = Order::one_each;
  bool is_unsigned = false;       // so that half of its range stands for 0
  std::uint32_t word_addend = 0;  // added to a whole int32 before it is split, so a field carries into the next
  std::int64_t repeats = 1;       // neighbouring columns that share an element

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

  // As a signed integer, which for a code that has a byte to itself may not fit into Bits.
  template <int Bits>
  WEFT_DEVICE int code(std::int64_t row, std::int64_t column) const {
    constexpr int half = 1 << (Bits - 1);
    constexpr int per_word = 32 / Bits;
    if (!has(row, column)) return 0;
    if (order == Order::one_each) {
      const auto byte = static_cast<std::uint8_t>(element<std::uint8_t>(row, column));
      return is_unsigned ? byte - half : int{bit_cast<std::int8_t>(byte)};
    }
    if (order == Order::down_a_column_in_bytes) {
      const auto [byte, i] = divide(row, Constant<8 / Bits>{});
      return static_cast<int>(element<std::uint8_t>(byte, column) >> i * Bits & (2 * half - 1)) - half;
    }
    const bool down = order == Order::down_a_column;
    const auto [word, i] = divide(down ? row : column, Constant<per_word>{});
    const std::int64_t field = order == Order::even_columns_first ? i / 2 + i % 2 * (per_word / 2) : i;
    const std::uint32_t fields = element<std::uint32_t>(down ? word : row, down ? column : word) + word_addend;
    return static_cast<int>(fields >> field * Bits & (2 * half - 1)) - half;
  }

  // For codes that have a byte each.
  template <int Bits>
  WEFT_DEVICE void set_code(std::int64_t row, std::int64_t column, int value) const {
    set_element<std::uint8_t>(row, column, static_cast<std::uint32_t>(value + (is_unsigned ? 1 << (Bits - 1) : 0)));
  }

 private:
  WEFT_DEVICE std::int64_t offset(std::int64_t row, std::int64_t column) const {
    return row * row_stride + (repeats == 1 ? column : column / repeats) * column_stride;
  }
};

struct QuantisedFields {
  Fields codes;
  Fields scales;
  Fields zero_points;    // empty if there are none; GPTQ has them even for symmetric weights
  Fields group_indices;  // a checkpoint's g_idx, as k x 1, or empty
  Fields global_scales;  // 1 x n, or empty
  bool global_scales_divide;
};

}  // namespace weft::detail
