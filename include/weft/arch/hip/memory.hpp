// Loads and stores. No load is behind a branch: the compiler could not count those in flight, and would wait for all.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

#include <weft/arch/hip/elements.hpp>
#include <weft/arch/types.hpp>

namespace weft::detail {

// The type that one access of so many bytes has for the compiler.
template <int Bytes>
struct Access {
  using Narrow =
      std::conditional_t<Bytes == 1, std::uint8_t, std::conditional_t<Bytes == 2, std::uint16_t, std::uint32_t>>;
  using Type [[gnu::may_alias]] = std::conditional_t<(Bytes > 4), Vector<std::uint32_t, (Bytes + 3) / 4>, Narrow>;

  WEFT_DEVICE static Words<Bytes> words(Type value) {
    if constexpr (Bytes > 4) {
      return bit_cast<Words<Bytes>>(value);
    } else {
      return {value};
    }
  }

  WEFT_DEVICE static Type value(const Words<Bytes>& w) {
    if constexpr (Bytes > 4) {
      return bit_cast<Type>(w);
    } else {
      return static_cast<Type>(w[0]);
    }
  }

  // Generic pointers would give flat accesses, which hold up both the counter of LDS and that of global memory.
  using Global = __attribute__((address_space(1))) Type*;
  using Shared = __attribute__((address_space(3))) Type*;

  WEFT_DEVICE static Global in_global(const void* pointer) { return (Global)pointer; }  // NOLINT: changes spaces
  WEFT_DEVICE static Shared in_shared(const void* pointer) { return (Shared)pointer; }  // NOLINT: changes spaces
};

// A masked load reads zeros from here.
template <int Bytes, Reuse Policy = Reuse::expected, class T>
WEFT_DEVICE Words<Bytes> load_global(const T* base, std::int64_t offset, bool valid) {
  alignas(16) static constexpr Words<16> zeros{};
  return Access<Bytes>::words(*Access<Bytes>::in_global(valid ? static_cast<const void*>(base + offset) : &zeros));
}

template <int Bytes, Reuse Policy, class T>
WEFT_DEVICE void reload_global(Words<Bytes>& w, const T* base, std::int64_t offset, bool valid) {
  w = load_global<Bytes, Policy>(base, offset, valid);
}

template <int Bytes, class T>
WEFT_DEVICE void store_global(T* base, std::int64_t offset, bool valid, const Words<Bytes>& w) {
  if (valid) *Access<Bytes>::in_global(base + offset) = Access<Bytes>::value(w);
}

// CDNA has no instruction that prefetches.
template <class T>
WEFT_DEVICE void prefetch_near(const T* /*base*/, std::int64_t /*offset*/, bool /*valid*/) {}

template <class T>
WEFT_DEVICE auto resource_of(Buffer<T> buffer) {
  constexpr int format_of_32_bits = 0x20000;  // With no format, every access would be out of bounds.
  return __builtin_amdgcn_make_buffer_rsrc(const_cast<std::remove_const_t<T>*>(buffer.base), 0, buffer.bytes,
                                           format_of_32_bits);
}

// Buffers move 16 bytes a lane.
template <int Bytes, Reuse Policy = Reuse::expected, class T>
WEFT_DEVICE Words<16> load_global(Buffer<T> buffer, int offset, bool valid) {
  static_assert(Bytes == 16);
  constexpr int streaming = 2;  // slc on gfx90a, and nt after it
  return bit_cast<Words<16>>(__builtin_amdgcn_raw_buffer_load_b128(
      resource_of(buffer), byte_offset(buffer, offset, valid), 0, Policy == Reuse::none ? streaming : 0));
}

template <int Bytes, class T>
WEFT_DEVICE void store_global(Buffer<T> buffer, int offset, bool valid, const Words<16>& w) {
  static_assert(Bytes == 16);
  __builtin_amdgcn_raw_buffer_store_b128(Access<16>::value(w), resource_of(buffer), byte_offset(buffer, offset, valid),
                                         0, 0);
}

template <int Bytes>
WEFT_DEVICE Words<Bytes> load_shared(const void* pointer) {
  return Access<Bytes>::words(*Access<Bytes>::in_shared(pointer));
}

template <int Bytes>
WEFT_DEVICE void store_shared(void* pointer, const Words<Bytes>& w) {
  *Access<Bytes>::in_shared(pointer) = Access<Bytes>::value(w);
}

// The scope of the device makes these write back, and invalidate, the L2 of an MI300's die.
WEFT_DEVICE int count_arrival(int* counter) {
  return __hip_atomic_fetch_add(counter, 1, __ATOMIC_ACQ_REL, __HIP_MEMORY_SCOPE_AGENT);
}

WEFT_DEVICE int read_arrivals(const int* counter) {
  return __hip_atomic_load(counter, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT);
}

WEFT_DEVICE void store_largest(std::uint64_t* word, std::uint64_t value) {
  __hip_atomic_fetch_max(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

// Copies to shared memory pass through registers, and are over when they return.
WEFT_DEVICE void commit_async_copies() {}

template <int Pending>
WEFT_DEVICE void wait_async_copies() {}

WEFT_DEVICE void fence_any_async_proxy() {}

}  // namespace weft::detail
