// PyTorch's side: checks the tensors, allocates, and registers the operators.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <optional>
#include <string_view>
#include <tuple>

#include "layer.hpp"

namespace {

using at::Tensor;

// For stream-K, and to realign rows of up to this many bytes in all. PyTorch's allocator makes it free.
constexpr std::int64_t workspace_bytes = 32 << 20;

std::span<std::byte> bytes_of(const Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.data_ptr()), tensor.nbytes()};
}

// Weft takes any stride between rows, so only other layouts are copied.
Tensor by_rows(const Tensor& matrix) {
  return matrix.stride(1) == 1 && matrix.stride(0) >= matrix.size(1) ? matrix : matrix.contiguous();
}

std::int64_t row_stride(const Tensor& matrix) { return matrix.size(0) > 1 ? matrix.stride(0) : matrix.size(1); }

void check_like(const Tensor& x, const Tensor& other, const char* name, at::ScalarType type, std::int64_t dimensions) {
  TORCH_CHECK(other.device() == x.device(), name, " is on ", other.device(), ", but must be on ", x.device());
  TORCH_CHECK(other.scalar_type() == type, name, " is ", other.scalar_type(), ", but must be ", type);
  TORCH_CHECK(other.dim() == dimensions, name, " has ", other.dim(), " dimensions, but must have ", dimensions);
}

void check_half(const Tensor& tensor, const char* name) {
  TORCH_CHECK(tensor.scalar_type() == at::kBFloat16 || tensor.scalar_type() == at::kHalf, name, " is ",
              tensor.scalar_type(), ", but must be bfloat16 or float16");
}

Activation activation_named(std::string_view name) {
  if (name == "relu") return Activation::relu;
  if (name == "gelu") return Activation::gelu;
  if (name == "silu") return Activation::silu;
  TORCH_CHECK(name == "none" || name == "swiglu", "the activation is none, relu, gelu, silu or swiglu, and not ", name);
  return Activation::none;
}

template <class T, Weight weight>
weft::Status run_fused(const Layer& layer, bool gated) {
  if (gated) return run<T, weight, Fusion::gate>(layer);
  return layer.bias != nullptr ? run<T, weight, Fusion::bias>(layer) : run<T, weight, Fusion::none>(layer);
}

// The layer has its weight, n and k.
template <Weight weight>
Tensor apply(Layer layer, const Tensor& x, std::optional<Tensor> bias, std::string_view activation) {
  const bool gated = activation == "swiglu";
  check_half(x, "x");
  TORCH_CHECK(x.dim() > 0 && x.size(-1) == layer.k, "x is ", x.sizes(), ", but the weight takes ", layer.k,
              " features");
  TORCH_CHECK(!gated || (!bias && layer.n % 2 == 0), "swiglu takes a weight with an even number of rows, and no bias");
  const c10::cuda::CUDAGuard guard(x.device());

  layer.activation = activation_named(activation);
  if (!bias && layer.activation != Activation::none) bias = at::zeros({layer.n}, x.options());
  if (bias) {
    check_like(x, *bias, "the bias", x.scalar_type(), 1);
    TORCH_CHECK(bias->size(0) == layer.n, "the bias has ", bias->size(0), " elements, but must have ", layer.n);
    bias = bias->contiguous();
    layer.bias = bias->data_ptr();
  }

  auto sizes = x.sizes().vec();
  sizes.back() = gated ? layer.n / 2 : layer.n;
  const Tensor y = at::empty(sizes, x.options());
  if (y.numel() == 0) return y;
  layer.m = y.numel() / sizes.back();
  const Tensor rows = by_rows(x.reshape({layer.m, layer.k}));
  const Tensor workspace = at::empty({workspace_bytes}, x.options().dtype(at::kByte));
  layer.x = rows.data_ptr();
  layer.x_stride = row_stride(rows);
  layer.y = y.data_ptr();
  layer.options = {.stream = c10::cuda::getCurrentCUDAStream(), .workspace = bytes_of(workspace)};

  const weft::Status status = x.scalar_type() == at::kHalf ? run_fused<weft::f16, weight>(layer, gated)
                                                           : run_fused<weft::bf16, weight>(layer, gated);
  TORCH_CHECK(status.ok(), status.message());
  return y;
}

Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias, c10::string_view activation) {
  check_like(x, weight, "the weight", x.scalar_type(), 2);
  const Tensor rows = by_rows(weight);
  return apply<Weight::dense>(
      {.n = rows.size(0), .k = rows.size(1), .weight = rows.data_ptr(), .weight_stride = row_stride(rows)}, x, bias,
      {activation.data(), activation.size()});
}

Tensor int4_linear(const Tensor& x, const Tensor& packed, at::IntArrayRef record, const std::optional<Tensor>& bias,
                   c10::string_view activation) {
  check_like(x, packed, "the packed weight", at::kByte, 1);
  TORCH_CHECK(packed.is_contiguous() && record.size() == 6,
              "the packed weight and its record must come from pack_int4");
  return apply<Weight::int4>({.n = record[5], .k = record[4], .packed = bytes_of(packed), .record = record.vec()}, x,
                             bias, {activation.data(), activation.size()});
}

std::tuple<Tensor, Record> pack(const Tensor& codes, const Tensor& scales) {
  check_half(scales, "scales");
  check_like(scales, codes, "codes", at::kChar, 2);
  const std::int64_t n = codes.size(0);
  const std::int64_t k = codes.size(1);
  const std::int64_t groups = (k + group_size - 1) / group_size;
  TORCH_CHECK(scales.sizes() == at::IntArrayRef({n, groups}), "scales is ", scales.sizes(), ", but must be ", n, " x ",
              groups);
  const c10::cuda::CUDAGuard guard(codes.device());

  const Tensor packed = at::empty({static_cast<std::int64_t>(int4_bytes(n, k))}, codes.options().dtype(at::kByte));
  const Tensor dense_codes = codes.contiguous();
  const Tensor dense_scales = scales.contiguous();
  const auto as = [&]<class T>(T /*element*/) {
    return pack_int4(dense_codes.data_ptr<std::int8_t>(), static_cast<const T*>(dense_scales.data_ptr()), n, k,
                     bytes_of(packed), c10::cuda::getCurrentCUDAStream());
  };
  const auto record = scales.scalar_type() == at::kHalf ? as(weft::f16{}) : as(weft::bf16{});
  TORCH_CHECK(record.ok(), record.message());
  return {packed, record.value()};
}

}  // namespace

TORCH_LIBRARY(weft, library) {
  library.def("linear(Tensor x, Tensor weight, Tensor? bias, str activation) -> Tensor");
  library.def("int4_linear(Tensor x, Tensor packed, int[] record, Tensor? bias, str activation) -> Tensor");
  library.def("pack_int4(Tensor codes, Tensor scales) -> (Tensor, int[])");
}

TORCH_LIBRARY_IMPL(weft, CUDA, library) {
  library.impl("linear", linear);
  library.impl("int4_linear", int4_linear);
  library.impl("pack_int4", pack);
}

// Without this, PyTorch would take the operators' derivatives to be zero.
TORCH_LIBRARY_IMPL(weft, Autograd, library) {
  library.impl("linear", torch::autograd::autogradNotImplementedFallback());
  library.impl("int4_linear", torch::autograd::autogradNotImplementedFallback());
}
