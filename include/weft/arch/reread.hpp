// Ways to keep a kernel's arguments, and what follows from them, out of its scalar registers.
#pragma once

#include <weft/core/qualifiers.hpp>

namespace weft::detail {

// A part of the kernel's arguments, to be read again from here on. AMD's compiler would otherwise read them all at the
// start and hold them through the main loop, in more scalar registers than there are. NVIDIA's reads them in place.
template <class T>
WEFT_DEVICE const T& reread(const T& argument) {
#if defined(__HIP_DEVICE_COMPILE__)
  // NOLINTBEGIN: only a C cast changes spaces
  auto* constant = (const __attribute__((address_space(4))) T*)&argument;
  asm volatile("" : "+s"(constant));
  return *(const T*)constant;
  // NOLINTEND
#else
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter)
#endif
}

// A wave-uniform value that AMD's compiler cannot see through, so it hoists nothing that is computed from it.
WEFT_DEVICE int fresh_scalar(int value) {
#if defined(__HIP_DEVICE_COMPILE__)
  asm volatile("" : "+s"(value));
#endif
  return value;
}

}  // namespace weft::detail
