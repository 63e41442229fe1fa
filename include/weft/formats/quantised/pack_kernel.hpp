// The kernel that packs a quantised B, or undoes that.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/formats/quantised/fields.hpp>
#include <weft/formats/quantised/layout.hpp>
#include <weft/thread/fragment.hpp>
#include <weft/thread/report.hpp>

namespace weft::detail {

// The parts of a packed B, in the order in which they are written.
enum class QuantisedPart : std::uint8_t { order, numbers, global_scales, codes };

// A launch moves one part, and a thread takes a word of the packed B at a time. The launch for the codes also finds the
// weights that the format cannot hold, and turns their scales into NaN. T is the type of the scales.
template <class T, Quantisation quantisation, bool Undoes>
struct QuantisedPackKernel {
  static constexpr Target target = oldest_target;
  static constexpr int threads = 256;
  static constexpr int resident_blocks = 1;
  static constexpr int shared_bytes = 0;

  struct Arguments {
    QuantisedFields plain;
    std::uint32_t* packed;
    const std::int32_t* order;
    std::int64_t strip_words;
    std::int64_t code_words;  // of a strip
    QuantisedPart part;
    std::int64_t first_word;  // of the part
    Divisor moved_words;      // of a strip
    std::int64_t all_words;
    int blocks;
    std::uint64_t* fault;
  };

  // It never releases the next kernel early: that one may take B to be constant.
  WEFT_DEVICE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    for (std::int64_t i = block_index() * threads + thread_index(); i < arguments.all_words;
         i += std::int64_t{arguments.blocks} * threads) {
      const auto [strip, at] = divide(i, arguments.moved_words);
      const std::int64_t place = arguments.first_word + strip * arguments.strip_words + at;
      std::uint32_t word = Undoes ? load_global<4>(arguments.packed, place, true)[0] : 0;
      if (arguments.part == QuantisedPart::codes) {
        move_codes(arguments, strip * packed_rows, at, word);
      } else if (arguments.part == QuantisedPart::numbers) {
        move_numbers(arguments.plain, strip * packed_rows, at, word);
      } else if (Layout::has_global_scales && arguments.part == QuantisedPart::global_scales) {
        move_global_scale(arguments.plain, strip * packed_rows, at, word);
      } else if (quantisation.reordered) {
        word = static_cast<std::uint32_t>(find_row(arguments.plain, at));
      }
      if constexpr (!Undoes) store_global<4>(arguments.packed, place, true, {word});
    }
  }

 private:
  using Layout = QuantisedLayout<T, quantisation>;
  static constexpr int bits = Layout::bits;
  // Fields reads unsigned codes as if they counted from half of their range, and e2m1's bits do not.
  static constexpr int flip = quantisation.codes == Codes::e2m1 ? 8 : 0;
  static constexpr std::int32_t no_row = -1;

  WEFT_DEVICE static std::int64_t group_of(std::int64_t k) {
    return Layout::group_size == 0 ? 0 : k / max(Layout::group_size, 1);
  }

  // The row that becomes row k when the rows are sorted by their groups, or no_row if that group has too few.
  WEFT_DEVICE static std::int64_t find_row(const QuantisedFields& plain, std::int64_t k) {
    if (k >= plain.codes.rows) return 0;
    if (plain.group_indices.rows == 0) return k;
    const std::int64_t group = group_of(k);
    std::int64_t before = k - group * Layout::group_size;
    WEFT_NO_UNROLL
    for (std::int64_t row = 0; row < plain.codes.rows; ++row) {
      if (plain.group_indices.element<std::int32_t>(row, 0) == group && before-- == 0) return row;
    }
    return no_row;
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
        const auto high = static_cast<int>((word >> shift ^ flip) << (32 - bits));
        plain.codes.set_code<bits>(k, column, high >> (32 - bits));
      } else {
        word |= (static_cast<std::uint32_t>(checked_code(arguments, k, column)) & ((1U << bits) - 1)) << shift;
      }
    }
  }

  WEFT_DEVICE static int checked_code(const Arguments& arguments, std::int64_t k, std::int64_t column) {
    const QuantisedFields& plain = arguments.plain;
    const int zero_point = plain.zero_points.code<bits>(group_of(k), column);
    // The padding is made of zero points, so that it is 0 whatever the scale.
    if (!plain.codes.has(k, column)) return zero_point;

    const std::int64_t row =
        quantisation.reordered ? static_cast<std::int32_t>(load_global<4>(arguments.order, k, true)[0]) : k;
    const int code = row == no_row ? zero_point : plain.codes.code<bits>(row, column);
    Fault fault{fault_in(code, zero_point), column};
    if (row == no_row) {
      fault = {FaultCause::group_too_small, group_of(k)};
    } else if (plain.group_indices.has(row, 0) && plain.group_indices.element<std::int32_t>(row, 0) != group_of(k)) {
      fault = {FaultCause::rows_reordered, k};
    }
    if (fault.cause != FaultCause::none) spoil(arguments, group_of(k), column, fault);
    return code ^ flip;
  }

  WEFT_DEVICE static void spoil(const Arguments& arguments, std::int64_t group, std::int64_t column, Fault fault) {
    constexpr std::uint32_t nan = bytes_of<T> == 1 ? 0xFF : ~0U >> (33 - 8 * bytes_of<T>);
    const std::int64_t entry = group / Layout::entry_groups * Layout::entries + column % Layout::entries;
    const std::int64_t number =
        group % Layout::entry_groups * Layout::group_numbers + column % packed_rows / Layout::entries;
    std::uint32_t* numbers = arguments.packed + column / packed_rows * arguments.strip_words + arguments.code_words;
    store_global<sizeof(T)>(reinterpret_cast<T*>(numbers), entry * Layout::entry_numbers + number, true, {nan});
    report(arguments.fault, fault);
  }

  WEFT_DEVICE static FaultCause fault_in(int code, int zero_point) {
    if constexpr (quantisation.codes == Codes::e4m3) {
      const auto is_nan = [](int byte) { return (byte & 0x7F) == 0x7F; };
      return is_nan(code) || is_nan(zero_point) ? FaultCause::nan_weight : FaultCause::none;
    } else {
      const auto fits = [](int value) { return value >= -(1 << (bits - 1)) && value < 1 << (bits - 1); };
      if (!fits(code)) return flip == 0 ? FaultCause::code_out_of_range : FaultCause::e2m1_out_of_range;
      if (!fits(zero_point)) return FaultCause::zero_point_out_of_range;
      return quantisation.zero_points || zero_point == 0 ? FaultCause::none : FaultCause::zero_point_not_symmetric;
    }
  }

  // Scales and zero points, which are both kept as T.
  WEFT_DEVICE static void move_numbers(const QuantisedFields& plain, std::int64_t first_column, std::int64_t at,
                                       std::uint32_t& word) {
    constexpr int in_word = 4 / bytes_of<T>;
    WEFT_NO_UNROLL
    for (int place = 0; place < in_word; ++place) {
      const auto [entry, number] = divide(in_word * at + place, Constant<Layout::entry_numbers>{});
      const std::int64_t group = entry / Layout::entries * Layout::entry_groups + number / Layout::group_numbers;
      const std::int64_t column =
          first_column + entry % Layout::entries + number % Layout::lane_columns * Layout::entries;
      const int shift = 8 * bytes_of<T> * place;
      if (number % Layout::group_numbers < Layout::lane_columns) {
        if constexpr (Undoes) plain.scales.set_element<T>(group, column, word >> shift);
        if constexpr (!Undoes) word |= plain.scales.element<T>(group, column) << shift;
      } else if constexpr (Undoes) {
        plain.zero_points.set_code<bits>(group, column, code_of(Fragment<T, 1>{{word >> shift}}.get(0)));
      } else {
        Fragment<T, 1> zero_point{};
        zero_point.set(0, T(value_of(plain.zero_points.code<bits>(group, column))));
        word |= zero_point.words[0] << shift;
      }
    }
  }

  // They lie as the scales of one group would.
  WEFT_DEVICE static void move_global_scale(const QuantisedFields& plain, std::int64_t first_column, std::int64_t at,
                                            std::uint32_t& word) {
    const std::int64_t column = first_column + at / Layout::lane_columns + at % Layout::lane_columns * Layout::entries;
    if (at >= packed_rows || !plain.global_scales.has(0, column)) return;
    if constexpr (Undoes) {
      plain.global_scales.set_element<float>(0, column, word);
    } else {
      word = plain.global_scales.element<float>(0, column);
      if (plain.global_scales_divide) word = bit_cast<std::uint32_t>(1 / bit_cast<float>(word));
    }
  }

  WEFT_DEVICE static float value_of(int code) {
    return quantisation.codes == Codes::e4m3 ? static_cast<float>(bit_cast<e4m3>(static_cast<std::uint8_t>(code)))
                                             : static_cast<float>(code);
  }

  WEFT_DEVICE static int code_of(float value) {
    return quantisation.codes == Codes::e4m3 ? int{e4m3(value).bits} : int{nearest_int8(value)};
  }
};

}  // namespace weft::detail
