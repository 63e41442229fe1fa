// B in fragment order, and the checks of its record. docs/architecture.md gives the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/core/groups.hpp>
#include <weft/core/packed_record.hpp>
#include <weft/device/any_view.hpp>

namespace weft {

namespace detail {

inline constexpr std::uint32_t packed_version = 1;
inline constexpr std::uint32_t packed_family = for_amd ? 2 : 1;
inline constexpr int packed_alignment = 16;

template <class T, class... Types>
constexpr std::uint32_t position_in() {
  std::uint32_t position = 0;
  return (... || (++position, std::is_same_v<T, Types>)) ? position : 0;
}

template <class T>
inline constexpr std::uint32_t packed_element =
    position_in<T, bf16, f16, float, std::int8_t, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz>();

// A line is the tiles of 16 columns of B.
inline Lines packed_lines(const void* data, std::int64_t k, std::int64_t n, int element_bytes) {
  const std::int64_t length = round_up(k, PackedLayouts<std::int8_t>::k / element_bytes) * packed_rows;
  return {data, element_bytes, ceil_div(n, packed_rows), length, length};
}

inline Result<std::size_t> packed_bytes(std::int64_t k, std::int64_t n, int element_bytes, std::int64_t members = 1) {
  if (k < 0 || n < 0) return invalid_argument("B is ", k, " x ", n, ", but an extent must be at least 0");
  if (k == 0 || n == 0 || members <= 0) return std::size_t{0};
  if (k > max_k || ceil_div(n, packed_rows) >
                       max_span_bytes / element_bytes / members / packed_lines(nullptr, k, n, element_bytes).length) {
    return invalid_argument("B is ", k, " x ", n, ", but a packed K is at most ", max_k, " and a packed B 2^50 bytes");
  }
  return packed_lines(nullptr, k, n, element_bytes).span_bytes() * static_cast<std::size_t>(members);
}

inline Status check_packed_buffer(std::int64_t k, std::int64_t n, const Result<std::size_t>& bytes,
                                  std::span<const std::byte> buffer) {
  if (!bytes.ok() || bytes.value() == 0) return bytes.status();
  if (buffer.size() < bytes.value()) {
    return invalid_argument("the buffer has ", buffer.size(), " bytes, but a packed ", k, " x ", n, " B needs ",
                            bytes.value());
  }
  if (buffer.data() == nullptr || reinterpret_cast<std::uintptr_t>(buffer.data()) % packed_alignment != 0) {
    return invalid_argument("the buffer for a packed B must be aligned to ", packed_alignment, " bytes, and not null");
  }
  return {};
}

inline Status check_record(const PackedRecord& record, std::uint32_t element, std::uint32_t group_size = 0) {
  const auto differs = [](const char* field, std::uint32_t found, std::uint32_t wanted) {
    return unsupported("the record's ", field, " is ", found, ", but this call reads only ", wanted);
  };
  if (record.version != packed_version) return differs("version", record.version, packed_version);
  if (record.family != packed_family) return differs("GPU family (1: NVIDIA, 2: AMD)", record.family, packed_family);
  if (record.element != element) {
    return differs("element type (1: bf16, 2: f16, 3: float, 4: int8, 5 to 8: fp8, over 256: quantised)",
                   record.element, element);
  }
  if (record.group_size != group_size) return differs("group size", record.group_size, group_size);
  return {};
}

}  // namespace detail

template <class T>
class PackedMatrix;

// Views a buffer that pack once wrote, after checking its record. The buffer is in device memory.
template <class T>
Result<PackedMatrix<detail::Element<T>>> open_packed(const PackedRecord& record, std::span<const std::byte> buffer);

// A view of a packed B, from pack or open_packed. It owns nothing, and goes where B goes.
template <class T>
class PackedMatrix {
  static_assert(detail::packed_element<T> != 0, "a packed B is bf16, f16, float, int8 or fp8");

 public:
  PackedMatrix() = default;

  [[nodiscard]] WEFT_HOST_DEVICE const T* data() const { return data_; }
  [[nodiscard]] WEFT_HOST_DEVICE std::int64_t rows() const { return rows_; }
  [[nodiscard]] WEFT_HOST_DEVICE std::int64_t cols() const { return cols_; }
  [[nodiscard]] PackedRecord record() const {
    return {detail::packed_version, detail::packed_family, detail::packed_element<T>, 0, rows_, cols_};
  }

 private:
  template <class U>
  friend Result<PackedMatrix<detail::Element<U>>> open_packed(const PackedRecord&, std::span<const std::byte>);

  const T* data_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
};

template <class T>
Result<PackedMatrix<detail::Element<T>>> open_packed(const PackedRecord& record, std::span<const std::byte> buffer) {
  using Value = detail::Element<T>;
  if (Status status = detail::check_record(record, detail::packed_element<Value>); !status.ok()) return status;
  const Result<std::size_t> bytes = detail::packed_bytes(record.rows, record.cols, sizeof(Value));
  if (Status status = detail::check_packed_buffer(record.rows, record.cols, bytes, buffer); !status.ok()) return status;
  PackedMatrix<Value> matrix;
  matrix.data_ = reinterpret_cast<const Value*>(buffer.data());
  matrix.rows_ = record.rows;
  matrix.cols_ = record.cols;
  return matrix;
}

// Packed matrices that follow one another, as pack leaves a batch.
template <class T>
Batch<PackedMatrix<T>> batched(const PackedMatrix<T>& first, std::int64_t count) {
  return {first, count, detail::packed_lines(nullptr, first.rows(), first.cols(), sizeof(T)).span()};
}

}  // namespace weft
