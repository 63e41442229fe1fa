// The Operation for one signature. Only the generated translation units include this: it instantiates the kernels.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include <weft/gemm.hpp>

#include "support/operations/ask_selector.hpp"
#include "support/operations/operation.hpp"
#include "support/operations/typed_operands.hpp"

namespace weft::support {

template <class Packed>
Result<PackedInput> erased(const Result<Packed>& packed) {
  if (!packed.ok()) return packed.status();
  return PackedInput(packed.value());
}

// What does not depend on how the product is called.
template <class Input, class Output, Storage storage_a, Storage storage_b, Storage storage_c, Variant variant,
          Quantisation... quantisation>
class OperationBase : public Operation {
 public:
  [[nodiscard]] Signature signature() const final {
    return {element_of<Input>(), element_of<Output>(), storage_a, storage_b, storage_c, variant, quantisation...};
  }

  [[nodiscard]] std::size_t packed_size([[maybe_unused]] const InputMatrix& b,
                                        [[maybe_unused]] Storage storage) const final {
    if constexpr (detail::packed_element<Input> == 0) {
      return 0;
    } else {
      return storage == Storage::row ? weft::packed_size(typed<const Input, Storage::row>(b))
                                     : weft::packed_size(typed<const Input, Storage::col>(b));
    }
  }

  [[nodiscard]] Result<PackedInput> pack([[maybe_unused]] const InputMatrix& b, [[maybe_unused]] Storage storage,
                                         [[maybe_unused]] std::span<std::byte> buffer,
                                         [[maybe_unused]] Stream stream) const final {
    if constexpr (detail::packed_element<Input> == 0) {
      return detail::unsupported("this operation's B cannot be packed");
    } else {
      return erased(storage == Storage::row ? weft::pack(typed<const Input, Storage::row>(b), buffer, stream)
                                            : weft::pack(typed<const Input, Storage::col>(b), buffer, stream));
    }
  }

  [[nodiscard]] std::size_t packed_size([[maybe_unused]] const QuantisedInput& b) const final {
    return (std::size_t{0} + ... + weft::packed_size(typed<Input, quantisation>(b)));
  }

  [[nodiscard]] Result<PackedInput> pack([[maybe_unused]] const QuantisedInput& b,
                                         [[maybe_unused]] std::span<std::byte> buffer,
                                         [[maybe_unused]] Stream stream) const final {
    if constexpr (sizeof...(quantisation) > 0) {
      return erased(weft::pack(typed<Input, quantisation>(b)..., buffer, stream));
    } else {
      return detail::unsupported("this operation's B is not quantised");
    }
  }

  [[nodiscard]] std::vector<std::byte> list(std::span<const Operands> products) const final {
    std::vector<Entry> entries;
    for (const Operands& operands : products) {
      entries.push_back(
          {a_of<Input, storage_a>(operands), b_of<Input, storage_b>(operands), c_of<Output, storage_c>(operands)});
    }
    const auto bytes = std::as_bytes(std::span(entries));
    return {bytes.begin(), bytes.end()};
  }

 protected:
  using Entry =
      Product<View<const Input, storage_a>,
              std::conditional_t<storage_b == Storage::packed, PackedMatrix<Input>, View<const Input, storage_b>>,
              View<Output, storage_c>>;
};

template <class Input, class Output, Storage storage_a, Storage storage_b, Storage storage_c,
          Variant variant = Variant::plain, Quantisation... quantisation>
class TypedOperation final
    : public OperationBase<Input, Output, storage_a, storage_b, storage_c, variant, quantisation...> {
 public:
  // Only the arguments' types matter here.
  [[nodiscard]] std::vector<Config> instances() const override {
    Operands none;
    if constexpr (storage_b == Storage::packed) none.packed_b = typename PackedType<Input, quantisation...>::Type{};
    return weft::instances(a(none), b(none), c(none), epilogue(none));
  }

  Status gemm(const Operands& operands, const Options& options) const override {
    return weft::gemm(a(operands), b(operands), c(operands), options, epilogue(operands));
  }

  Status gemm_with(const Config& instance, const Operands& operands, const Options& options) const override {
    return weft::gemm_with(instance, a(operands), b(operands), c(operands), options, epilogue(operands));
  }

  [[nodiscard]] Result<Choice> explain(const Operands& operands, const Options& options) const override {
    return weft::explain(a(operands), b(operands), c(operands), options, epilogue(operands));
  }

  [[nodiscard]] Result<SelectorReport> selector_report(const Operands& operands,
                                                       const Options& options) const override {
    const auto a_view = a(operands);
    const auto b_view = b(operands);
    const auto c_view = c(operands);
    auto call = detail::make_call(a_view, b_view, c_view, epilogue(operands));
    return ask_selector(detail::catalog_of<decltype(call)>(),
                        detail::make_request(call, a_view, b_view, c_view, options));
  }

  [[nodiscard]] std::size_t workspace_size(const Operands& operands, const Options& options) const override {
    return weft::workspace_size(a(operands), b(operands), c(operands), options, epilogue(operands));
  }

 private:
  static constexpr bool has_blocks = storage_b == Storage::blocks;

  static auto a(const Operands& operands) {
    return with_scales<has_blocks, 1>(a_of<Input, storage_a, variant>(operands), operands.a_block_scales);
  }
  static auto b(const Operands& operands) {
    return with_scales<has_blocks, scale_block_k>(b_of<Input, storage_b, variant, quantisation...>(operands),
                                                  operands.b_block_scales);
  }
  static auto c(const Operands& operands) { return c_of<Output, storage_c, variant>(operands); }
  static auto epilogue(const Operands& operands) { return epilogue_of<Output, variant>(operands); }
};

template <class Input, class Output, Storage storage_a, Storage storage_b, Storage storage_c>
class TypedOperation<Input, Output, storage_a, storage_b, storage_c, Variant::list> final
    : public OperationBase<Input, Output, storage_a, storage_b, storage_c, Variant::list> {
 public:
  Status gemm(const Operands& operands, const Options& options) const override {
    return grouped_gemm(static_cast<const typename TypedOperation::Entry*>(operands.products), operands.count, options);
  }

  [[nodiscard]] std::vector<Config> instances() const override { return {}; }
  Status gemm_with(const Config&, const Operands&, const Options&) const override { return no_instances(); }
  [[nodiscard]] Result<Choice> explain(const Operands&, const Options&) const override { return no_instances(); }
  [[nodiscard]] Result<SelectorReport> selector_report(const Operands&, const Options&) const override {
    return no_instances();
  }
  [[nodiscard]] std::size_t workspace_size(const Operands& operands, const Options&) const override {
    return weft::workspace_size(static_cast<const typename TypedOperation::Entry*>(operands.products), operands.count);
  }

 private:
  static Status no_instances() { return detail::unsupported("a list of products has no instances"); }
};

}  // namespace weft::support
