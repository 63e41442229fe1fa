// Sums along rows that one epilogue leaves unfinished and a later one adds up, so that no kernel comes between them.
//
// A row has a header of four words, whose first is an int32 count, and then so many floats: one for each subtile of the
// kernel that wrote it.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/epilogue/fusion/ready_made.hpp>
#include <weft/fusions/reduction_kernel.hpp>
#include <weft/fusions/subtile_reducer.hpp>

namespace weft {
namespace detail {

inline constexpr int sums_header = 4;

constexpr std::int64_t sums_pitch(std::int64_t columns) {
  return columns < 0 ? columns : sums_header + round_up(ceil_div(columns, least_subtile.n), 4);
}

template <bool Written>
struct SummedColumns : SameColumns {
  std::int64_t summed;

  Status check(const char* name, std::int64_t /*cols*/, std::int64_t n, const char* /*whose*/) const {
    if (!Written || summed == n) return {};
    return invalid_argument(name, " has the partial sums of ", summed, " columns, but C has ", n);
  }
};

template <bool Written>
using SumsMemory = ExtraTensor<float, std::int64_t, Constant<0>, SummedColumns<Written>>;

struct PartialSums : SumsMemory<false> {
  static constexpr TensorTraits traits{.sums_rows = true, .staged = true, .alignment = 16};

  // The whole warp calls this. Sharers neighbouring lanes have the same row, and divide its partials among them.
  template <int Sharers>
  WEFT_DEVICE float of_row(const Member& member, std::int64_t row, bool valid, int sharer) const {
    constexpr int in_flight = 8;
    const float* first = at(member, row, 0);
    const int room = valid ? static_cast<int>(cols) - sums_header : 0;
    const auto given = static_cast<int>(load_global<4>(first, 0, valid)[0]);
    float total = 0;
    int start = 4 * sharer;
    // The first loads do not wait for the count.
    WEFT_NO_UNROLL
    do {
      Array<Words<16>, in_flight> loaded;
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        loaded[i] = load_global<16>(first, sums_header + start + 4 * Sharers * i, start + 4 * Sharers * i < room);
      }
      WEFT_UNROLL
      for (int i = 0; i < 4 * in_flight; ++i) {
        total += start + i / 4 * 4 * Sharers + i % 4 < given ? bit_cast<float>(loaded[i / 4][i % 4]) : 0;
      }
      start += 4 * Sharers * in_flight;
    } while (start < min(given, room));
    // Memory that no epilogue wrote may hold any count, and gives NaN unless that could be one.
    if (given <= 0 || given > room) total = __builtin_nanf("");
    WEFT_UNROLL
    for (int bit = 1; bit < Sharers; bit *= 2) total += shuffle_xor(total, bit);
    return total;
  }
};

struct PartialSumsOutput : SumsMemory<true> {
  static constexpr TensorTraits traits{.written = true, .sums_rows = true, .alignment = 16};

  template <class At>
  using Partials = SubtilePartials<float, At, true, false>;

  Add operation{};

  template <class At>
  WEFT_DEVICE static Partials<At> start(const At&) {
    return {};
  }

  template <class At>
  WEFT_DEVICE SubtileReducer<Partials<At>, At, Add, float> open(const At& at, Partials<At>& state) const {
    return {state, at, operation, 0};
  }

  template <class At>
  WEFT_DEVICE void close(const At& at, Partials<At>& state) const {
    constexpr Constant<At::Layout::columns> width;
    const std::int64_t across = divide(at.column(), width).quotient;
    const auto count = static_cast<std::uint32_t>(divide(columns.summed + (width - 1), width).quotient);
    auto* first = const_cast<float*>(this->at(at.corner.member, at.corner.row, 0));
    state.total(at, operation, [&](int row, float total, bool wanted) {
      store_global<4>(first, offset(row, 0), both(wanted, across == 0), {count});
      store_global<4>(first, offset(row, 0) + sums_header + across, wanted, {bit_cast<std::uint32_t>(total)});
    });
  }
};

}  // namespace detail

// In floats.
constexpr std::int64_t partial_sums_size(std::int64_t rows, std::int64_t columns) {
  return rows * detail::sums_pitch(columns);
}

// Memory for the sums along the rows of a C of rows x columns, aligned to 16 bytes. As a tensor, it gives each row's
// sum. As an output, it takes reduce(tile).
inline detail::PartialSums partial_sums(float* data, std::int64_t rows, std::int64_t columns) {
  const std::int64_t pitch = detail::sums_pitch(columns);
  return {{data, rows, pitch, pitch, {}, {{}, columns}}};
}

inline detail::PartialSumsOutput output(const detail::PartialSums& sums) {
  return {{sums.data, sums.rows, sums.cols, sums.row_stride, {}, {{}, sums.columns.summed}}};
}

inline Batch<detail::PartialSumsOutput> output(const Batch<detail::PartialSums>& sums) {
  return {output(sums.first), sums.count, sums.stride};
}

}  // namespace weft
