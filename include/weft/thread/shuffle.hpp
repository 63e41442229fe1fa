// Values that pass between the lanes of a warp. The whole warp makes each call.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/arch.hpp>

namespace weft {
namespace detail {

template <class T, class Exchange>
WEFT_DEVICE T by_words(T value, const Exchange& exchange) {
  static_assert(std::is_trivially_copyable_v<T>, "a shuffle moves a value's bytes, so it must be trivially copyable");
  Words<sizeof(T)> words{};
  __builtin_memcpy(&words, &value, sizeof value);
  WEFT_UNROLL
  for (int w = 0; w < words.size; ++w) words[w] = exchange(words[w]);
  __builtin_memcpy(static_cast<void*>(&value), &words, sizeof value);
  return value;
}

}  // namespace detail

// The value that lane `source` passes.
template <class T>
WEFT_DEVICE T shuffle(T value, int source) {
  return detail::by_words(value, [source](std::uint32_t word) { return detail::shuffle_word(word, source); });
}

// The value of the lane whose number differs from this one's in `bits`.
template <class T>
WEFT_DEVICE T shuffle_xor(T value, int bits) {
  return detail::by_words(value, [bits](std::uint32_t word) { return detail::shuffle_word_xor(word, bits); });
}

namespace detail {

// Two lanes, whose numbers differ in the bit LaneBit, transpose the 2 x 2 values that they have.
template <int LaneBit, class T>
WEFT_DEVICE void transpose_with_lane(T& low, T& high) {
  const bool upper = (lane_index() & LaneBit) != 0;
  const T received = shuffle_xor(upper ? T{low} : T{high}, LaneBit);
  low = upper ? received : T{low};
  high = upper ? T{high} : received;
}

}  // namespace detail
}  // namespace weft
