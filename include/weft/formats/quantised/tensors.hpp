// The tensors of a quantised B that has not been packed, with their checks and the launch that packs or unpacks them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/device/call/overlap.hpp>
#include <weft/device/launch/device_kernels.hpp>
#include <weft/formats/quantised/matrix.hpp>
#include <weft/formats/quantised/pack_kernel.hpp>

namespace weft::detail {

// One tensor, as the kernel reads it and as the host checks it.
struct FieldTensor {
  Fields fields{};
  AnyView view{};
};

template <class T, Layout Order>
FieldTensor fields_of(const Matrix<T, Order>& matrix) {
  constexpr bool by_rows = Order == Layout::row_major;
  return {{.data = const_cast<std::remove_const_t<T>*>(matrix.data),
           .rows = matrix.rows,
           .cols = matrix.cols,
           .row_stride = by_rows ? stride_of(matrix) : 1,
           .column_stride = by_rows ? 1 : stride_of(matrix),
           .is_unsigned = std::is_unsigned_v<T>},
          erase(matrix)};
}

template <Layout Order, class T>
auto dense_matrix(const T* data, std::int64_t rows, std::int64_t cols) {
  if constexpr (Order == Layout::row_major) {
    return row_major(data, rows, cols);
  } else {
    return col_major(data, rows, cols);
  }
}

// A tensor of int32s or of bytes, which holds rows x cols unsigned fields.
template <Layout Order, class Word>
FieldTensor fields_in_words(const Word* words, std::int64_t rows, std::int64_t cols, int bits, Fields::Order order) {
  const auto in_words = [&](std::int64_t fields) {
    return fields < 0 ? fields : ceil_div(fields, 8 * bytes_of<Word> / bits);
  };
  const bool down = order == Fields::Order::down_a_column || order == Fields::Order::down_a_column_in_bytes;
  FieldTensor tensor =
      fields_of(dense_matrix<Order>(words, down ? in_words(rows) : rows, down ? cols : in_words(cols)));
  tensor.fields.rows = rows;
  tensor.fields.cols = cols;
  tensor.fields.order = order;
  return tensor;
}

// A matrix of `cols` columns, of which each `repeats` neighbours are one column in memory.
template <class T>
FieldTensor repeated_fields(const T* data, std::int64_t rows, std::int64_t cols, std::int64_t repeats) {
  FieldTensor tensor = fields_of(col_major(data, rows, cols < 0 ? cols : ceil_div(cols, repeats)));
  tensor.fields.cols = cols;
  tensor.fields.repeats = repeats;
  return tensor;
}

// T is the type of the scales. Writable says whether unpack may fill the tensors.
template <class T, Quantisation quantisation, bool Writable = false>
struct QuantisedTensors {
  FieldTensor codes;
  FieldTensor scales;
  FieldTensor zero_points{};
  FieldTensor group_indices{};
  FieldTensor global_scales{};
  bool has_zero_points = quantisation.zero_points;
  bool global_scales_divide = false;

  [[nodiscard]] std::int64_t k() const { return codes.fields.rows; }
  [[nodiscard]] std::int64_t n() const { return codes.fields.cols; }
};

inline Status check_fields(const char* name, const FieldTensor& tensor, std::int64_t rows, std::int64_t cols,
                           std::span<const std::byte> packed) {
  if (Status status = check_view(name, tensor.view); !status.ok()) return status;
  if (tensor.fields.rows != rows || tensor.fields.cols != cols) {
    return invalid_argument(name, " is ", tensor.fields.rows, " x ", tensor.fields.cols, ", but must be ", rows, " x ",
                            cols);
  }
  if (overlap(memory_of(packed), normalised(tensor.view.memory))) {
    return invalid_argument("the packed buffer must not overlap ", name);
  }
  return {};
}

template <bool Undoes, class T, Quantisation quantisation, bool Writable>
Status check_quantised_tensors(const QuantisedTensors<T, quantisation, Writable>& plain, std::int64_t k, std::int64_t n,
                               std::span<const std::byte> packed) {
  const std::int64_t groups = groups_of(quantisation, k);
  const auto check_if = [&](bool used, const char* name, const FieldTensor& tensor, std::int64_t rows,
                            std::int64_t cols) {
    return used ? check_fields(name, tensor, rows, cols, packed) : Status{};
  };
  Status status = first_failure(
      {check_if(true, "the matrix of codes", plain.codes, k, n),
       check_if(groups > 0, "the matrix of scales", plain.scales, groups, n),
       check_if(groups > 0 && plain.has_zero_points, "the matrix of zero points", plain.zero_points, groups, n),
       check_if(plain.group_indices.fields.data != nullptr, "g_idx", plain.group_indices, k, 1),
       check_if(QuantisedLayout<T, quantisation>::has_global_scales, "the row of global scales", plain.global_scales, 1,
                n)});
  if (!Undoes || !status.ok()) return status;
  const FieldTensor* written[] = {&plain.codes, &plain.scales, &plain.zero_points, &plain.global_scales};
  for (const FieldTensor* one : written) {
    for (const FieldTensor* other : written) {
      if (one != other && overlap(normalised(one->view.memory), normalised(other->view.memory))) {
        return invalid_argument("the codes, the scales and the zero points must not overlap each other");
      }
    }
  }
  return {};
}

template <bool Undoes, class T, Quantisation quantisation, bool Writable>
static Status launch_quantised_pack(const QuantisedTensors<T, quantisation, Writable>& plain,
                                    const QuantisedMatrix<T, quantisation>& b, Stream stream, std::uint64_t* fault) {
  using Body = QuantisedPackKernel<T, quantisation, Undoes>;
  const auto packed = operand_of<Role::b>(b);
  const std::span bytes(b.data(), packed.memory().span_bytes());
  Status status = first_failure(
      {erase(b).refusal, check_fault_word(fault), check_quantised_tensors<Undoes>(plain, b.rows(), b.cols(), bytes)});
  if (!status.ok() || bytes.empty()) return status;
  if (fault != nullptr && overlap(memory_of(bytes), memory_of(std::as_bytes(std::span(fault, 1))))) {
    return invalid_argument("the packed buffer must not overlap the fault word");
  }

  const Result<LoadedKernel> kernel = load_for<Body>(stream);
  if (!kernel.ok()) return kernel.status();
  // The bytes [first, end) of so many strips.
  const auto move = [&](QuantisedPart part, std::int64_t first, std::int64_t end, std::int64_t strips) {
    const std::int64_t words = (end - first) / 4;
    if (!status.ok() || words * strips == 0) return;
    const std::int64_t blocks = ceil_div(strips * words, Body::threads);
    const typename Body::Arguments arguments{
        .plain = {.codes = plain.codes.fields,
                  .scales = plain.scales.fields,
                  .zero_points = plain.zero_points.fields,
                  .group_indices = plain.group_indices.fields,
                  .global_scales = plain.global_scales.fields,
                  .global_scales_divide = plain.global_scales_divide},
        .packed = reinterpret_cast<std::uint32_t*>(const_cast<std::byte*>(b.data())),
        .order = packed.order(),
        .strip_words = packed.strip_bytes / 4,
        .code_words = packed.code_bytes / 4,
        .part = part,
        .first_word = first / 4,
        .moved_words = Divisor(words),
        .all_words = strips * words,
        .blocks = static_cast<int>(min<std::int64_t>(blocks, kernel.value().resident_clusters[1])),
        .fault = fault};
    status = kernel.value().launch(arguments.blocks, 1, stream, &arguments);
  };
  const std::int64_t numbers_end = packed.strip_bytes - QuantisedLayout<T, quantisation>::global_bytes;
  move(QuantisedPart::order, packed.strips * packed.strip_bytes, std::ssize(bytes), 1);
  move(QuantisedPart::numbers, packed.code_bytes, numbers_end, packed.strips);
  move(QuantisedPart::global_scales, numbers_end, packed.strip_bytes, packed.strips);
  move(QuantisedPart::codes, 0, packed.code_bytes, packed.strips);
  return status;
}

}  // namespace weft::detail
