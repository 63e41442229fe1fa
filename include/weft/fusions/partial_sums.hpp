// Sums along rows that one epilogue leaves unfinished and a later one adds up, so that no kernel comes between them.
//
// A row has a header of four words, whose first is an int32 count, and then so many floats: one for each subtile of the
// kernel that wrote it.
#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/epilogue/ready_made.hpp>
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

// The lanes that share a row divide its partials among them.
template <class At>
struct PartialSumsReader {
  using Layout = typename At::Layout;
  using Axis = typename Layout::RowAxis;

  const SumsMemory<false>& sums;
  const At& at;

  WEFT_DEVICE RegisterTile<float, Layout> load() const {
    constexpr int sharing = warp_size - 1 - Axis::lane_bits;
    int sharers = 1;
    int sharer = 0;
    WEFT_UNROLL
    for (int bit = 1; bit < warp_size; bit *= 2) {
      sharer += (lane_index() & sharing & bit) != 0 ? sharers : 0;
      sharers *= (sharing & bit) != 0 ? 2 : 1;
    }

    // All rows have the same count. Memory that no epilogue wrote may hold any, and gives NaN unless that could be one.
    const float* first = sums.at(at.corner.member, at.corner.row, 0);
    const std::uint32_t given = load_global<4>(first, 0, at.rows > 0)[0];
    const bool sound = given > 0 && given <= sums.cols - sums_header;
    const int count = sound ? static_cast<int>(given) : 0;
    auto totals = RegisterVector<float, Axis>::filled(sound ? 0 : __builtin_nanf(""));
    constexpr int in_flight = max(8 / Axis::size, 1);
    WEFT_NO_UNROLL
    for (int start = 4 * sharer; start < count; start += 4 * sharers * in_flight) {
      Array<Words<16>, Axis::size * in_flight> loaded;
      WEFT_UNROLL
      for (int i = 0; i < loaded.size; ++i) {
        const int row = at.own.row + Axis::distance(i / in_flight);
        const int partial = start + i % in_flight * 4 * sharers;
        loaded[i] =
            load_global<16>(first, sums.offset(row, 0) + sums_header + partial, both(row < at.rows, partial < count));
      }
      WEFT_UNROLL
      for (int i = 0; i < 4 * loaded.size; ++i) {
        const bool counts = start + i / 4 % in_flight * 4 * sharers + i % 4 < count;
        totals.values[i / 4 / in_flight] += counts ? bit_cast<float>(loaded[i / 4][i % 4]) : 0;
      }
    }
    combine_lanes(totals, Add{});
    return RegisterTile<float, Layout>{}.map([](float, float total) { return total; }, totals);
  }
};

struct PartialSums : SumsMemory<false> {
  static constexpr TensorTraits traits{.sums_rows = true, .alignment = 16};

  template <class At>
  WEFT_DEVICE PartialSumsReader<At> open(const At& at, NoState&) const {
    return {*this, at};
  }

  // The count is not known yet. Kernels with few rows have narrow subtiles, and so leave many partials.
  template <int Rows, int Width, int Threads>
  WEFT_DEVICE void prefetch(const PositionInC& corner, SubtileOffset extent) const {
    const ExtraTensor<float, std::int64_t, Constant<1>> matrix{
        .data = data, .rows = rows, .cols = cols, .row_stride = row_stride, .batch_stride = batch_stride};
    matrix.prefetch<Rows, sums_header + (Rows <= 32 ? 256 : 64), Threads>({corner.member, corner.row, 0}, extent);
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
