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

// An int32 tensor of rows x cols unsigned fields.
template <Layout Order>
FieldTensor fields_in_words(const std::int32_t* words, std::int64_t rows, std::int64_t cols, int bits,
                            Fields::Order order) {
  const auto in_words = [&](std::int64_t fields) { return fields < 0 ? fields : ceil_div(fields, 32 / bits); };
  const bool down = order == Fields::Order::down_a_column;
  FieldTensor tensor =
      fields_of(dense_matrix<Order>(words, down ? in_words(rows) : rows, down ? cols : in_words(cols)));
  tensor.fields.rows = rows;
  tensor.fields.cols = cols;
  tensor.fields.order = order;
  return tensor;
}

// T is the type of the scales. Writable says whether unpack may fill the tensors.
template <class T, Quantisation quantisation, bool Writable = false>
struct QuantisedTensors {
  FieldTensor codes;
  FieldTensor scales;
  FieldTensor zero_points{};
  FieldTensor group_indices{};
  bool has_zero_points = quantisation.zero_points;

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
static Status launch_quantised_pack(const QuantisedTensors<T, quantisation, Writable>& plain,
                                    const QuantisedMatrix<T, quantisation>& b, Stream stream, std::uint64_t* fault) {
  using Body = QuantisedPackKernel<T, quantisation, Undoes>;
  const auto packed = operand_of<Role::b>(b);
  const std::span bytes(b.data(), packed.memory().span_bytes());
  const std::int64_t groups = QuantisedLayout<quantisation>::groups(b.rows());
  const auto check_if = [&](bool used, const char* name, const FieldTensor& tensor, std::int64_t rows,
                            std::int64_t cols) {
    return used ? check_fields(name, tensor, rows, cols, bytes) : Status{};
  };
  Status status = first_failure(
      {erase(b).refusal, check_fault_word(fault),
       check_if(true, "the matrix of codes", plain.codes, b.rows(), b.cols()),
       check_if(groups > 0, "the matrix of scales", plain.scales, groups, b.cols()),
       check_if(groups > 0 && plain.has_zero_points, "the matrix of zero points", plain.zero_points, groups, b.cols()),
       check_if(plain.group_indices.fields.data != nullptr, "g_idx", plain.group_indices, b.rows(), 1)});
  if (!status.ok() || bytes.empty()) return status;
  if (fault != nullptr && overlap(memory_of(bytes), memory_of(std::as_bytes(std::span(fault, 1))))) {
    return invalid_argument("the packed buffer must not overlap the fault word");
  }
  const auto meet = [](const FieldTensor& x, const FieldTensor& y) {
    return overlap(normalised(x.view.memory), normalised(y.view.memory));
  };
  if (Undoes && (meet(plain.codes, plain.scales) || meet(plain.codes, plain.zero_points) ||
                 meet(plain.scales, plain.zero_points))) {
    return invalid_argument("the codes, the scales and the zero points must not overlap each other");
  }

  const Result<LoadedKernel> kernel = load_for<Body>(stream);
  if (!kernel.ok()) return kernel.status();
  const auto move = [&](bool codes) {
    const std::int64_t words = (codes ? packed.code_bytes : packed.strip_bytes - packed.code_bytes) / 4;
    const std::int64_t blocks = ceil_div(packed.strips * words, Body::threads);
    const typename Body::Arguments arguments{
        .plain = {plain.codes.fields, plain.scales.fields, plain.zero_points.fields, plain.group_indices.fields},
        .packed = reinterpret_cast<std::uint32_t*>(const_cast<std::byte*>(b.data())),
        .strips = packed.strips,
        .strip_words = packed.strip_bytes / 4,
        .code_words = packed.code_bytes / 4,
        .moves_codes = codes,
        .moved_words = Divisor(words),
        .blocks = static_cast<int>(min<std::int64_t>(blocks, kernel.value().resident_clusters[1])),
        .fault = fault};
    return kernel.value().launch(arguments.blocks, 1, stream, &arguments);
  };
  status = move(false);
  return status.ok() ? move(true) : status;
}

}  // namespace weft::detail
