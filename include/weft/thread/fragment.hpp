// The elements that one thread holds in registers.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/arch.hpp>
#include <weft/core/elements.hpp>

namespace weft {

// Narrow elements are packed into 32-bit words, the first in the lowest bits. Index it only with constants.
template <class T, int Size>
struct Fragment {
  static constexpr int size = Size;
  static constexpr int element_bytes = detail::bytes_of<T>;
  static_assert(element_bytes <= 8, "elements are 1, 2, 4 or 8 bytes");

  detail::Words<Size * element_bytes> words;

  WEFT_HOST_DEVICE constexpr T get(int i) const {
    if constexpr (element_bytes > 4) {
      return detail::bit_cast<T>(vector<1>(i));
    } else {
      return detail::bit_cast<T>(static_cast<Bits>(vector<1>(i)[0]));
    }
  }

  WEFT_HOST_DEVICE constexpr void set(int i, T value) {
    if constexpr (element_bytes > 4) {
      set_vector<1>(i, detail::bit_cast<detail::Words<element_bytes>>(value));
    } else {
      set_vector<1>(i, {detail::bit_cast<Bits>(value)});
    }
  }

  // Count elements from `first`, which is a multiple of Count. Bits beyond them are whatever follows.
  template <int Count>
  WEFT_HOST_DEVICE constexpr detail::Words<Count * element_bytes> vector(int first) const {
    const int byte = first * element_bytes;
    detail::Words<Count * element_bytes> result{};
    WEFT_UNROLL
    for (int w = 0; w < result.size; ++w) result[w] = words[byte / 4 + w] >> (byte % 4 * 8);
    return result;
  }

  template <int Count>
  WEFT_HOST_DEVICE constexpr void set_vector(int first, const detail::Words<Count * element_bytes>& vector) {
    const int byte = first * element_bytes;
    const int shift = byte % 4 * 8;
    WEFT_UNROLL
    for (int w = 0; w < vector.size; ++w) {
      words[byte / 4 + w] = (words[byte / 4 + w] & ~(mask<Count> << shift)) | vector[w] << shift;
    }
  }

 private:
  using Bits = std::conditional_t<element_bytes == 1, std::uint8_t,
                                  std::conditional_t<element_bytes == 2, std::uint16_t, std::uint32_t>>;

  template <int Count>
  static constexpr std::uint32_t mask = ~0U >> (32 - 8 * detail::min(Count * element_bytes, 4));
};

namespace detail {

// The same value, of which the compiler then knows nothing. So it is held in registers, and not worked out again.
template <class T>
WEFT_DEVICE T pinned(T value) {
  auto words = bit_cast<Words<sizeof(T)>>(value);
  WEFT_UNROLL
  for (int w = 0; w < words.size; ++w) pin_register(words[w]);
  return bit_cast<T>(words);
}

// thread_index() as a new value each time. The compiler would otherwise work out a rare path's addresses before the
// main loop, and hold them in registers that the main loop needs.
WEFT_DEVICE int fresh_thread_index() { return pinned(thread_index()); }

WEFT_DEVICE int fresh_lane_index() { return divide(fresh_thread_index(), Constant<warp_size>{}).remainder; }

// It saturates, and ties go to even: in a float of this size, the last bits are the integer.
WEFT_HOST_DEVICE std::int8_t nearest_int8(float value) {
  constexpr float shift = 0x1.8p23F;
  return static_cast<std::int8_t>(bit_cast<std::uint32_t>(min(max(value, -128.0F), 127.0F) + shift));
}

// Number is float, or T itself.
template <class Number, class T, int Size>
WEFT_DEVICE Array<Number, Size> values_of(const Fragment<T, Size>& fragment) {
  Array<Number, Size> values;
  WEFT_UNROLL
  for (int i = 0; i < Size; ++i) {
    if constexpr (std::is_same_v<Number, T>) {
      values[i] = fragment.get(i);
    } else {
      values[i] = widen(fragment.get(i));
    }
  }
  return values;
}

template <class T, class Number, int Size>
WEFT_DEVICE Fragment<T, Size> fragment_of(const Array<Number, Size>& values) {
  Fragment<T, Size> fragment{};
  if constexpr (is_fp8<T>) {
    WEFT_UNROLL
    for (int i = 0; i < Size; i += 2)
      fragment.words[i / 4] |= round_pair<T>(values[i], i + 1 < Size ? values[i + 1] : 0) << (i % 4 * 8);
  } else if constexpr (is_half<T>) {
    WEFT_UNROLL
    for (int i = 0; i < Size; i += 2)
      fragment.words[i / 2] = round_pair<T>(values[i], i + 1 < Size ? values[i + 1] : 0);
  } else if constexpr (std::is_same_v<T, std::int8_t> && std::is_same_v<Number, float>) {
    WEFT_UNROLL
    for (int i = 0; i < Size; ++i) fragment.set(i, nearest_int8(values[i]));
  } else {
    WEFT_UNROLL
    for (int i = 0; i < Size; ++i) fragment.set(i, static_cast<T>(values[i]));
  }
  return fragment;
}

}  // namespace detail
}  // namespace weft
