// The tensors of a quantised B that has not been packed, with their checks and the launch that packs or unpacks them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <weft/device/device_kernels.hpp>
#include <weft/device/overlap.hpp>
#include <weft/device/quantised_matrix.hpp>
#include <weft/grid/quantised_pack_kernel.hpp>

namespace weft::detail {

// One tensor, as the kernel reads it and as the host checks it.
struct FieldTensor {
  Fields fields{};
  AnyView view{};
};

template <class T, Layout Order>
FieldTensor fields_of(const Matrix<T, Order>& matrix) {
  constexpr bool by_rows = Order == Layout::row_major;
  const AnyView view = erase(matrix);
  const std::int64_t stride = view.memory.count > 1 ? matrix.leading_dimension : 0;
  return {{const_cast<std::remove_const_t<T>*>(matrix.data), matrix.rows, matrix.cols, by_rows ? stride : 1,
           by_rows ? 1 : stride},
          view};
}

// A row-major int32 tensor of rows x cols unsigned fields, each of which is `less` below its unsigned code.
inline FieldTensor fields_in_words(const std::int32_t* words, std::int64_t rows, std::int64_t cols, int bits,
                                   Fields::Order order, int less = 0) {
  const auto in_words = [&](std::int64_t fields) { return fields < 0 ? fields : ceil_div(fields, 32 / bits); };
  FieldTensor tensor = fields_of(order == Fields::Order::down_a_column ? row_major(words, in_words(rows), cols)
                                                                       : row_major(words, rows, in_words(cols)));
  tensor.fields.rows = rows, tensor.fields.cols = cols;
  tensor.fields.order = order, tensor.fields.addend = (1 << (bits - 1)) + less;
  return tensor;
}

// T is the type of the scales. Writable says whether unpack may fill the tensors.
template <class T, Quantisation quantisation, bool Writable = false>
struct QuantisedTensors {
  FieldTensor codes;
  FieldTensor scales;
  FieldTensor zero_points{};
  const char* unsupported = nullptr;  // why they cannot be packed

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
  if (overlap(as_lines(packed), normalised(tensor.view.memory))) {
    return invalid_argument("the packed buffer must not overlap ", name);
  }
  return {};
}

template <bool Undoes, class Unit, class T, Quantisation quantisation, bool Writable>
Status launch_quantised_pack(const QuantisedTensors<T, quantisation, Writable>& plain,
                             const QuantisedMatrix<T, quantisation>& b, Stream stream) {
  using Body = QuantisedPackKernel<T, quantisation, Undoes>;
  const auto packed = operand_of<Role::b>(b);
  const std::span bytes(b.data(), packed.memory().span_bytes());
  const std::int64_t groups = QuantisedLayout<quantisation>::groups(b.rows());
  Status status = first_failure(
      {check_fields("the matrix of codes", plain.codes, b.rows(), b.cols(), bytes),
       b.rows() > 0 ? check_fields("the matrix of scales", plain.scales, groups, b.cols(), bytes) : Status{},
       b.rows() > 0 && quantisation.zero_points
           ? check_fields("the matrix of zero points", plain.zero_points, groups, b.cols(), bytes)
           : Status{}});
  if (!status.ok() || bytes.empty()) return status;

  const auto meet = [](const FieldTensor& x, const FieldTensor& y) {
    return overlap(normalised(x.view.memory), normalised(y.view.memory));
  };
  if (Undoes && (meet(plain.codes, plain.scales) || meet(plain.codes, plain.zero_points) ||
                 meet(plain.scales, plain.zero_points))) {
    return invalid_argument("the codes, the scales and the zero points must not overlap each other");
  }

  const Result<DeviceKernels*> device = DeviceKernels::current();
  if (!device.ok()) return device.status();
  const Result<LoadedKernel> kernel = device.value()->load(kernel_of<Body, Unit>());
  if (!kernel.ok()) return kernel.status();
  const auto words = static_cast<std::int64_t>(bytes.size() / 4);
  const typename Body::Arguments arguments{
      {plain.codes.fields, plain.scales.fields, plain.zero_points.fields},
      reinterpret_cast<std::uint32_t*>(const_cast<std::byte*>(b.data())),
      words,
      packed.code_bytes / 4,
      Divisor(packed.line_bytes / 4),
      static_cast<int>(min<std::int64_t>(ceil_div(words, Body::threads), kernel.value().resident_clusters[1]))};
  return launch_kernel(kernel.value(), arguments.blocks, 1, stream, &arguments);
}

}  // namespace weft::detail
