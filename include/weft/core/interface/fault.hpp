// Bad input that only the device sees, and the word of device memory in which a kernel reports it.
#pragma once

#include <cstdint>

#include <weft/core/interface/status.hpp>
#include <weft/core/qualifiers.hpp>

namespace weft {
namespace detail {

enum class FaultCause : std::uint8_t {
  none,
  code_out_of_range,
  zero_point_out_of_range,
  zero_point_not_symmetric,
  nan_weight,
  rows_reordered,
  offset_falls,
  offset_beyond_rows,
  extents_differ,
  bad_leading_dimension,
  bad_pointer,
  bad_gather_index,
  bad_scatter_index,
  bad_expert,
  group_too_small,
  e2m1_out_of_range,
};

// The message is `before`, the index, and `after`.
struct FaultText {
  const char* before;
  const char* after;
};

constexpr FaultText text_of(FaultCause cause) {
  switch (cause) {
    case FaultCause::code_out_of_range:
      return {"column ",
              " of B has an int4 code out of range: give -8 to 7 as std::int8_t, or 0 to 15 as std::uint8_t"};
    case FaultCause::zero_point_out_of_range:
      return {"column ",
              " of B has an int4 zero point out of range: give -8 to 7 as std::int8_t, or 0 to 15 as std::uint8_t"};
    case FaultCause::zero_point_not_symmetric:
      return {"column ",
              " of B has a zero point off the middle of its range: set Quantisation::zero_points, or check v2"};
    case FaultCause::nan_weight:
      return {"column ", " of B has a code or a zero point that is NaN"};
    case FaultCause::rows_reordered:
      return {"g_idx[",
              "] is not that row's own group: set Quantisation::reordered for a checkpoint with desc_act, or check the "
              "group size"};
    case FaultCause::group_too_small:
      return {"g_idx gives group ", " too few rows: it has another group size, or an entry that is no group"};
    case FaultCause::e2m1_out_of_range:
      return {"column ", " of B has an e2m1 code above 15: give each code a byte to itself"};
    case FaultCause::offset_falls:
      return {"offset ", " of the groups is below the one before it, or below 0"};
    case FaultCause::offset_beyond_rows:
      return {"offset ", " of the groups is beyond the rows of A, or its columns for groups along K"};
    case FaultCause::extents_differ:
      return {"entry ", " of the list has extents that are not m x k, k x n and m x n, each from 0 to 2^31 - 8192"};
    case FaultCause::bad_leading_dimension:
      return {"entry ", " of the list has a leading dimension that is below its extent, or over 2^31 - 8192"};
    case FaultCause::bad_pointer:
      return {"entry ", " of the list has a pointer that is null, or not aligned to its element"};
    case FaultCause::bad_gather_index:
      return {"index ", " of the gather is not a row of its matrix"};
    case FaultCause::bad_scatter_index:
      return {"index ", " of the scatter is not a row of its matrix"};
    case FaultCause::bad_expert:
      return {"entry ", " of the routing is not the number of an expert"};
    case FaultCause::none:
      break;
  }
  return {nullptr, nullptr};
}

// In a word, the cause has the low byte and the index's complement the rest. Threads keep the largest word, so the
// lowest index wins whichever of them comes first.
struct Fault {
  FaultCause cause = FaultCause::none;
  std::int64_t index = 0;

  static constexpr Fault in(std::uint64_t word) {
    return {static_cast<FaultCause>(word & 0xFF), static_cast<std::int64_t>(~word >> 8)};
  }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr std::uint64_t word() const {
    return ~static_cast<std::uint64_t>(index) << 8 | static_cast<std::uint64_t>(cause);
  }
};

inline Status check_fault_word(const std::uint64_t* word) {
  if (reinterpret_cast<std::uintptr_t>(word) % sizeof *word == 0) return {};
  return invalid_argument("the pointer to the fault word must be aligned to 8 bytes");
}

}  // namespace detail

// What a fault word says, once it has been copied to the host. A word of 0 is a success.
inline Status fault_status(std::uint64_t word) {
  if (word == 0) return {};
  const detail::Fault fault = detail::Fault::in(word);
  const auto [before, after] = detail::text_of(fault.cause);
  if (before == nullptr) return detail::invalid_argument("the fault word holds no fault of Weft's: it must start as 0");
  return {fault.cause == detail::FaultCause::rows_reordered ? StatusCode::unsupported : StatusCode::invalid_argument,
          detail::text(before, fault.index, after)};
}

}  // namespace weft
