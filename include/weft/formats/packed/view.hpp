// What the views of a packed B have in common, plain or quantised: a buffer, its record, and the checks of both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/device/call/any_view.hpp>
#include <weft/formats/packed/record.hpp>

namespace weft::detail {

inline constexpr std::uint32_t packed_version = 1;
inline constexpr std::uint32_t packed_family = for_amd ? 2 : 1;
inline constexpr int packed_alignment = 16;

inline Status check_packed_buffer(std::int64_t k, std::int64_t n, const Result<std::size_t>& bytes,
                                  const auto& buffer) {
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

inline Status check_record(const PackedRecord& record, std::uint32_t element, std::uint32_t group_size) {
  const auto differs = [](const char* field, std::uint32_t found, std::uint32_t wanted) {
    return unsupported("the record's ", field, " is ", found, ", but this call reads only ", wanted);
  };
  if (record.version != packed_version) return differs("version", record.version, packed_version);
  if (record.family != packed_family) return differs("GPU family (1: NVIDIA, 2: AMD)", record.family, packed_family);
  if (record.element != element && min(record.element, element) >= QuantisedElement::codes) {
    return unsupported("the record's element type is ", record.element, ", but this call reads only ", element,
                       ": they differ in ", QuantisedElement::first_field(record.element ^ element));
  }
  if (record.element != element) {
    return differs("element type (1: bf16, 2: f16, 3: float, 4: int8, 5 to 8: fp8, over 256: quantised)",
                   record.element, element);
  }
  if (record.group_size != group_size) return differs("group size", record.group_size, group_size);
  return {};
}

// Format has the record's `element` and `group_size`, and bytes(k, n).
//
// The value() of a refused Result is an empty view that keeps what it was opened with, so a call that is given it can
// name the cause. It holds no Status, because lists of products take views to the device.
template <class Format>
class PackedView {
 public:
  PackedView() = default;

  [[nodiscard]] WEFT_HOST_DEVICE std::int64_t rows() const { return refused_ ? 0 : record_.rows; }
  [[nodiscard]] WEFT_HOST_DEVICE std::int64_t cols() const { return refused_ ? 0 : record_.cols; }
  [[nodiscard]] PackedRecord record() const { return record_for(rows(), cols()); }

  static Result<PackedView> open(const PackedRecord& record, const std::span<const std::byte>& buffer) {
    const Status status = check(record, buffer);
    return {PackedView(record, buffer, !status.ok()), status};
  }

  // What pack returns. It may have been given only its own part of a batch's buffer, whose end is then not known.
  static Result<PackedView> written(std::int64_t k, std::int64_t n, const std::span<const std::byte>& buffer,
                                    const Status& status) {
    PackedView view(record_for(k, n), buffer, !status.ok());
    if (status.ok()) view.bytes_ = max_span_bytes;
    return {view, status};
  }

 protected:
  [[nodiscard]] WEFT_HOST_DEVICE const std::byte* bytes() const { return refused_ ? nullptr : data_; }

 private:
  friend AnyView erase_packed(const PackedView& view, const StridedMemory& memory) {
    if (!view.refused_)
      return {.rows = view.rows(), .cols = view.cols(), .memory = memory, .buffer_bytes = view.bytes_};
    return {.refusal = first_failure({check(view.record_, {view.data_, static_cast<std::size_t>(view.bytes_)}),
                                      invalid_argument("B is the value of a pack that was refused")})};
  }

  static constexpr PackedRecord record_for(std::int64_t k, std::int64_t n) {
    return {packed_version, packed_family, Format::element, Format::group_size, k, n};
  }

  static Status check(const PackedRecord& record, const std::span<const std::byte>& buffer) {
    return first_failure(
        {check_record(record, Format::element, Format::group_size),
         check_packed_buffer(record.rows, record.cols, Format::bytes(record.rows, record.cols), buffer)});
  }

  PackedView(const PackedRecord& record, const std::span<const std::byte>& buffer, bool refused)
      : data_(buffer.data()), bytes_(memory_of(buffer).inner), record_(record), refused_(refused) {}

  const std::byte* data_ = nullptr;
  std::int64_t bytes_ = 0;
  PackedRecord record_{};
  bool refused_ = false;
};

}  // namespace weft::detail
