// A quantised B that has been packed, and its record. docs/quantised.md gives the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/block/quantised_operand.hpp>
#include <weft/device/views.hpp>

namespace weft {
namespace detail {

template <Quantisation quantisation>
Result<std::size_t> quantised_bytes(std::int64_t k, std::int64_t n) {
  // It is smaller than the same B in 16 bits, but for its padding.
  if (Result<std::size_t> plain = packed_bytes(k, n, 2); !plain.ok() || plain.value() == 0) return plain;
  return static_cast<std::size_t>(ceil_div(n, packed_rows) * QuantisedLayout<quantisation>::line_bytes(k));
}

template <class T, Quantisation quantisation>
class QuantisedMatrix {
  static_assert(is_half<T>, "a quantised B's scales have the type of A, which is bf16 or f16");

 public:
  static constexpr std::uint32_t element = packed_element<T> |
                                           (static_cast<std::uint32_t>(quantisation.codes) + 1) << 8 |
                                           (quantisation.zero_points ? 1U : 0U) << 16;

  QuantisedMatrix() = default;

  static Result<QuantisedMatrix> open(const PackedRecord& record, std::span<const std::byte> buffer) {
    const Status status =
        first_failure({check_record(record, element, quantisation.group_size),
                       check_packed_buffer(record.rows, record.cols,
                                           quantised_bytes<quantisation>(record.rows, record.cols), buffer)});
    if (!status.ok()) return status;
    return QuantisedMatrix(buffer.data(), record.rows, record.cols);
  }

  [[nodiscard]] const std::byte* data() const { return data_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }

  [[nodiscard]] PackedRecord record() const {
    return {packed_version, packed_family, element, static_cast<std::uint32_t>(quantisation.group_size), rows_, cols_};
  }

 private:
  QuantisedMatrix(const std::byte* data, std::int64_t rows, std::int64_t cols)
      : data_(data), rows_(rows), cols_(cols) {}

  const std::byte* data_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t cols_ = 0;
};

template <Role role, class T, Quantisation quantisation>
auto operand_of(const QuantisedMatrix<T, quantisation>& b) {
  static_assert(role == Role::b, "only B can be quantised");
  using Layout = QuantisedLayout<quantisation>;
  return QuantisedOperand<T, quantisation>{reinterpret_cast<const std::uint8_t*>(b.data()),
                                           ceil_div(b.cols(), packed_rows), Layout::code_bytes(b.rows()),
                                           Layout::line_bytes(b.rows())};
}

template <class T, Quantisation quantisation>
AnyView erase(const QuantisedMatrix<T, quantisation>& b) {
  return {b.rows(), b.cols(), operand_of<Role::b>(b).memory()};
}

}  // namespace detail

// A view of a packed, quantised B, from pack or open_packed. It owns nothing, and goes where B goes. T is A's type.
template <class T, Quantisation quantisation>
using QuantisedMatrix = detail::QuantisedMatrix<detail::Element<T>, quantisation>;

// Views a buffer that pack once wrote, after checking its record. The buffer is in device memory.
template <class T, Quantisation quantisation>
Result<QuantisedMatrix<T, quantisation>> open_packed(const PackedRecord& record, std::span<const std::byte> buffer) {
  return QuantisedMatrix<T, quantisation>::open(record, buffer);
}

// Quantised matrices that follow one another, each of packed_size bytes. Their batch stride counts in bytes.
template <class T, Quantisation quantisation>
Batch<detail::QuantisedMatrix<T, quantisation>> batched(const detail::QuantisedMatrix<T, quantisation>& first,
                                                        std::int64_t count) {
  return {first, count, detail::erase(first).memory.span()};
}

}  // namespace weft
