// A plain B in fragment order. docs/formats.md gives the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/core/interface/groups.hpp>
#include <weft/formats/packed/view.hpp>

namespace weft {

namespace detail {

template <class T, class... Types>
constexpr std::uint32_t position_in() {
  std::uint32_t position = 0;
  return (... || (++position, std::is_same_v<T, Types>)) ? position : 0;
}

template <class T>
inline constexpr std::uint32_t packed_element =
    position_in<T, bf16, f16, float, std::int8_t, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz>();

// The outer dimension counts strips, each of which is the tiles of 16 columns of B.
inline StridedMemory packed_memory(const void* data, std::int64_t k, std::int64_t n, int element_bytes) {
  const std::int64_t inner = round_up(k, PackedLayouts<std::int8_t>::k / element_bytes) * packed_rows;
  return {data, element_bytes, ceil_div(n, packed_rows), inner, inner};
}

inline Result<std::size_t> packed_bytes(std::int64_t k, std::int64_t n, int element_bytes, std::int64_t batches = 1) {
  if (k < 0 || n < 0) return invalid_argument("B is ", k, " x ", n, ", but an extent must be at least 0");
  if (k == 0 || n == 0 || batches <= 0) return std::size_t{0};
  if (k > max_k || ceil_div(n, packed_rows) >
                       max_span_bytes / element_bytes / batches / packed_memory(nullptr, k, n, element_bytes).inner) {
    return invalid_argument("B is ", k, " x ", n, ", but a packed K is at most ", max_k, " and a packed B 2^50 bytes");
  }
  return packed_memory(nullptr, k, n, element_bytes).span_bytes() * static_cast<std::size_t>(batches);
}

template <class T>
struct PlainFormat {
  static constexpr std::uint32_t element = packed_element<T>;
  static constexpr std::uint32_t group_size = 0;
  static Result<std::size_t> bytes(std::int64_t k, std::int64_t n) { return packed_bytes(k, n, sizeof(T)); }
};

}  // namespace detail

// A view of a packed B, from pack or open_packed. It owns nothing, and goes where B goes.
template <class T>
class PackedMatrix : public detail::PackedView<detail::PlainFormat<T>> {
  static_assert(detail::packed_element<T> != 0, "a packed B is bf16, f16, float, int8 or fp8");

 public:
  PackedMatrix() = default;
  PackedMatrix(const typename PackedMatrix::PackedView& view) : PackedMatrix::PackedView(view) {}

  [[nodiscard]] WEFT_HOST_DEVICE const T* data() const { return reinterpret_cast<const T*>(this->bytes()); }
};

// Views a buffer that pack once wrote, after checking its record. The buffer is in device memory.
template <class T>
Result<PackedMatrix<detail::Element<T>>> open_packed(const PackedRecord& record, std::span<const std::byte> buffer) {
  return PackedMatrix<detail::Element<T>>::open(record, buffer);
}

// Packed matrices that follow one another, as pack leaves a batch.
template <class T>
Batch<PackedMatrix<T>> batched(const PackedMatrix<T>& first, std::int64_t count) {
  return {first, count, detail::packed_memory(nullptr, first.rows(), first.cols(), sizeof(T)).span()};
}

}  // namespace weft
