// The kernel that packs a quantised B, or undoes that.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/formats/quantised/fields.hpp>
#include <weft/formats/quantised/layout.hpp>
#include <weft/thread/fragment.hpp>
#include <weft/thread/report.hpp>

namespace weft::detail {

// A thread takes a word of the packed B at a time. One launch moves the scales and the zero points, and a second the
// codes. The second also finds the weights that the format cannot hold, and turns their scales into NaN.
template <class T, Quantisation quantisation, bool Undoes>
struct QuantisedPackKernel {
  static constexpr Target target = oldest_target;
  static constexpr int threads = 256;
  static constexpr int resident_blocks = 1;
  static constexpr int shared_bytes = 0;

  struct Arguments {
    QuantisedFields plain;
    std::uint32_t* packed;
    std::int64_t strips;
    std::int64_t strip_words;
    std::int64_t code_words;  // of a strip
    bool moves_codes;
    Divisor moved_words;  // of a strip
    int blocks;
    std::uint64_t* fault;
  };

  // It never releases the next kernel early: that one may take B to be constant.
  WEFT_DEVICE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    for (std::int64_t i = block_index() * threads + thread_index(); i < arguments.strips * arguments.moved_words;
         i += std::int64_t{arguments.blocks} * threads) {
      const auto [strip, at] = divide(i, arguments.moved_words);
      const std::int64_t place =
          strip * arguments.strip_words + (arguments.moves_codes ? 0 : arguments.code_words) + at;
      std::uint32_t word = Undoes ? load_global<4>(arguments.packed, place, true)[0] : 0;
      if (arguments.moves_codes) {
        move_codes(arguments, strip * packed_rows, at, word);
      } else {
        move_numbers(arguments.plain, strip * packed_rows, at, word);
      }
      if constexpr (!Undoes) store_global<4>(arguments.packed, place, true, {word});
    }
  }

 private:
  using Layout = QuantisedLayout<quantisation>;
  static constexpr int bits = Layout::bits;

  WEFT_DEVICE static std::int64_t group_of(std::int64_t k) {
    return Layout::group_size == 0 ? 0 : k / max(Layout::group_size, 1);
  }

  WEFT_DEVICE static void move_codes(const Arguments& arguments, std::int64_t first_column, std::int64_t at,
                                     std::uint32_t& word) {
    constexpr int in_word = 32 / bits;
    const QuantisedFields& plain = arguments.plain;
    const auto lane = static_cast<int>(at / 4 % warp_size);
    WEFT_NO_UNROLL
    for (int i = 0; i < in_word; ++i) {
      const int value = static_cast<int>(at % 4) * in_word + i;  // of the lane's chunk, 8 to a step
      const std::int64_t column = first_column + Layout::column_of(lane, value % 8);
      const std::int64_t k =
          at / (4 * warp_size) * Layout::chunk_k + value / 8 * Layout::Layouts::k + Layout::k_of(lane, value % 8);
      const int shift = i % 2 * 16 + i / 2 * bits;
      if constexpr (Undoes) {
        plain.codes.set_code<bits>(k, column, static_cast<int>(word << (32 - bits - shift)) >> (32 - bits));
      } else {
        // The padding is made of zero points, so that it is 0 whatever the scale.
        const int zero_point = plain.zero_points.code<bits>(group_of(k), column);
        const int code = plain.codes.has(k, column) ? plain.codes.code<bits>(k, column) : zero_point;
        word |= (static_cast<std::uint32_t>(code) & ((1U << bits) - 1)) << shift;
        if (plain.codes.has(k, column)) check(arguments, k, column, code, zero_point);
      }
    }
  }

  WEFT_DEVICE static void check(const Arguments& arguments, std::int64_t k, std::int64_t column, int code,
                                int zero_point) {
    const Fields& group_indices = arguments.plain.group_indices;
    const bool reordered = group_indices.has(k, 0) && group_indices.element<std::int32_t>(k, 0) != group_of(k);
    const Fault fault = reordered ? Fault{FaultCause::rows_reordered, k} : Fault{fault_in(code, zero_point), column};
    if (fault.cause == FaultCause::none) return;

    constexpr std::uint32_t nan = 0x7FFF;  // in both bf16 and f16
    const std::int64_t entry = group_of(k) * Layout::entries + column % Layout::entries;
    std::uint32_t* numbers = arguments.packed + column / packed_rows * arguments.strip_words + arguments.code_words;
    store_global<2>(reinterpret_cast<std::uint16_t*>(numbers),
                    entry * (Layout::entry_bytes / 2) + column % packed_rows / Layout::entries, true, {nan});
    report(arguments.fault, fault);
  }

  WEFT_DEVICE static FaultCause fault_in(int code, int zero_point) {
    if constexpr (quantisation.codes == Codes::e4m3) {
      const auto is_nan = [](int byte) { return (byte & 0x7F) == 0x7F; };
      return is_nan(code) || is_nan(zero_point) ? FaultCause::nan_weight : FaultCause::none;
    } else {
      const auto fits = [](int value) { return value >= -(1 << (bits - 1)) && value < 1 << (bits - 1); };
      if (!fits(code)) return FaultCause::code_out_of_range;
      if (!fits(zero_point)) return FaultCause::zero_point_out_of_range;
      return quantisation.zero_points || zero_point == 0 ? FaultCause::none : FaultCause::zero_point_not_symmetric;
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
        if (!is_scale) plain.zero_points.set_code<bits>(group, column, code_of(bit_cast<T>(number)));
      } else {
        word |= (is_scale ? plain.scales.element<std::uint16_t>(group, column)
                          : value_of(plain.zero_points.code<bits>(group, column)).bits)
                << 16 * half;
      }
    }
  }

  WEFT_DEVICE static T value_of(int code) {
    if constexpr (quantisation.codes == Codes::e4m3) {
      return T(static_cast<float>(bit_cast<e4m3>(static_cast<std::uint8_t>(code))));
    } else {
      return T(static_cast<float>(code));
    }
  }

  WEFT_DEVICE static int code_of(float value) {
    return quantisation.codes == Codes::e4m3 ? int{e4m3(value).bits} : int{nearest_int8(value)};
  }
};

}  // namespace weft::detail
