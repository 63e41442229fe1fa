// How a kernel reports bad input. `word` is the caller's, in device memory, or null.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/core/interface/fault.hpp>

namespace weft::detail {

// For a fault that also shows in the result.
WEFT_DEVICE void report(std::uint64_t* word, Fault fault) {
  if (word != nullptr) store_largest(word, fault.word());
  note_fault(fault);
}

// For a fault that would not show.
WEFT_DEVICE void report_or_trap(std::uint64_t* word, Fault fault) {
  if (word == nullptr) trap(fault);
  report(word, fault);
}

}  // namespace weft::detail
