// The Operation for one signature. Only the generated translation units include this: it instantiates the kernels.
#pragma once

#include <any>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include <weft/gemm.hpp>

#include "instances/operation.hpp"

namespace weft::catalog {

template <class T>
inline constexpr Element element_of = std::is_same_v<T, bf16>  ? Element::bf16
                                      : std::is_same_v<T, f16> ? Element::f16
                                                               : Element::f32;

template <class Input, class Output, Storage storage_a, Storage storage_b, Storage storage_c>
class TypedOperation final : public Operation {
 public:
  [[nodiscard]] Signature signature() const override {
    return {element_of<Input>, element_of<Output>, storage_a, storage_b, storage_c};
  }

  // Only the views' types matter here.
  [[nodiscard]] std::vector<Config> instances() const override { return weft::instances(ViewA{}, ViewB{}, ViewC{}); }

  Status gemm(const Operands& operands, const Options& options) const override {
    return weft::gemm(a_of(operands), b_of(operands), c_of(operands), options);
  }

  Status gemm_with(const Config& instance, const Operands& operands, const Options& options) const override {
    return weft::gemm_with(instance, a_of(operands), b_of(operands), c_of(operands), options);
  }

  [[nodiscard]] Result<Choice> explain(const Operands& operands, const Options& options) const override {
    return weft::explain(a_of(operands), b_of(operands), c_of(operands), options);
  }

  [[nodiscard]] std::size_t workspace_size(const Operands& operands, const Options& options) const override {
    return weft::workspace_size(a_of(operands), b_of(operands), c_of(operands), options);
  }

  [[nodiscard]] std::size_t packed_size(const InputMatrix& b, Storage storage) const override {
    return storage == Storage::row ? weft::packed_size(view<const Input, Storage::row>(b))
                                   : weft::packed_size(view<const Input, Storage::col>(b));
  }

  [[nodiscard]] Result<PackedInput> pack(const InputMatrix& b, Storage storage, std::span<std::byte> buffer,
                                         Stream stream) const override {
    const auto packed = storage == Storage::row ? weft::pack(view<const Input, Storage::row>(b), buffer, stream)
                                                : weft::pack(view<const Input, Storage::col>(b), buffer, stream);
    if (!packed.ok()) return packed.status();
    return PackedInput(packed.value());
  }

 private:
  template <class T, Storage storage>
  using View = Matrix<T, storage == Storage::row ? Layout::row_major : Layout::col_major>;

  using ViewA = View<const Input, storage_a>;
  using ViewB = std::conditional_t<storage_b == Storage::packed, PackedMatrix<Input>, View<const Input, storage_b>>;
  using ViewC = View<Output, storage_c>;

  template <class T, Storage storage, class Void>
  static View<T, storage> view(const UntypedMatrix<Void>& matrix) {
    return {static_cast<T*>(matrix.data), matrix.rows, matrix.cols, matrix.leading_dimension};
  }

  static ViewA a_of(const Operands& operands) { return view<const Input, storage_a>(operands.a); }
  static ViewC c_of(const Operands& operands) { return view<Output, storage_c>(operands.c); }

  static ViewB b_of(const Operands& operands) {
    if constexpr (storage_b == Storage::packed) {
      return std::any_cast<const ViewB&>(operands.packed_b);
    } else {
      return view<const Input, storage_b>(operands.b);
    }
  }
};

}  // namespace weft::catalog
