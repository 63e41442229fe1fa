// The checks of an epilogue's tensors: by themselves, against the call's matrices, and against one another.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include <weft/device/call/problem.hpp>
#include <weft/epilogue/fusion/fusion.hpp>

namespace weft::detail {

// A tensor with its type erased.
struct AnyTensor {
  const char* name;
  AnyView view;
  Status columns;  // what its column map says of it
  bool by_row;
  bool row_major;
  // It has one element for each of C's, or before a gate for each of the product's, and no other lane touches that one.
  bool one_to_one;
  bool mapped;
  TensorTraits traits;
};

template <int I, class Fusion>
AnyTensor erase_tensor(const Fusion& fusion, const Problem& problem) {
  const auto& extra = Fusion::template tensor<I>(fusion);
  using Extra = std::remove_cvref_t<decltype(extra)>;
  constexpr bool before_gate = I < Fusion::traits.tensors_before_gate;
  constexpr int sources = before_gate ? 1 : Fusion::traits.sources();
  constexpr bool matrix = Extra::by_row && Extra::by_column;
  const char* name = Extra::traits.reduces   ? "the result of a reduction"
                     : Extra::traits.written ? "an output of the epilogue"
                                             : "a tensor of the epilogue";
  const std::int64_t inner = Extra::row_major ? extra.cols : extra.rows;
  const std::int64_t leading = Extra::row_major ? extra.offset(1, 0) : extra.offset(0, 1);
  return {.name = name,
          .view = {.rows = extra.rows,
                   .cols = extra.cols,
                   .memory = {.data = extra.data,
                              .element_bytes = bytes_of<typename Extra::Value>,
                              .outer = Extra::row_major ? extra.rows : extra.cols,
                              .inner = inner,
                              .stride = matrix ? leading : inner,
                              .batches = extra.batches,
                              .batch_stride = extra.batch_stride},
                   .batched = extra.batched,
                   .described_alignment = Extra::traits.alignment},
          .columns = Extra::by_column || Extra::mapped
                         ? extra.columns.check(name, extra.cols, problem.n / sources, sources == 1 ? "B" : "C")
                         : Status{},
          .by_row = Extra::by_row,
          .row_major = Extra::row_major,
          .one_to_one = matrix && !Extra::mapped,
          .mapped = Extra::mapped,
          .traits = Extra::traits};
}

// What the checks need to know of a call beyond its Problem.
struct TensorContext {
  bool c_strided;
  bool c_row_major;
  Array<StridedMemory, 7> inputs;  // A, B, their scales, and the tables that the kernel reads
};

inline Status check_output(const AnyTensor& output, const Problem& problem, const Options& options,
                           const TensorContext& context) {
  const StridedMemory memory = normalised(output.view.memory);
  const bool shared = !output.view.batched && !output.traits.reduces && !problem.grouped && problem.products > 1;
  const bool by_groups = problem.grouped && !output.traits.reduces;  // whose rows differ anyway
  if (shared || (!by_groups && batch_overlaps_itself(output.view.memory))) {
    return invalid_argument(output.name, " needs elements of its own for each of the ", problem.products,
                            " products: give a batch whose matrices do not overlap");
  }
  if (memory.batches > 1 && batch_overlaps_itself(memory)) return invalid_argument(output.name, " overlaps itself");
  if (overlap(memory, problem.c)) return invalid_argument(output.name, " must not overlap C");
  if (overlap(memory, memory_of(options.workspace)))
    return invalid_argument("the workspace must not overlap ", output.name);
  const StridedMemory word{options.fault, sizeof *options.fault, options.fault != nullptr ? 1 : 0, 1, 1};
  bool overlaps = overlap(memory, word);
  for (const StridedMemory& input : context.inputs.items) overlaps = overlaps || overlap(memory, input);
  return overlaps
             ? invalid_argument(output.name, " must not overlap A, B, their scales, their tables or the fault word")
             : Status{};
}

// An input may be C itself, or one of the outputs: the lane that writes an element has read it first.
inline Status check_tensor(const AnyTensor& tensor, const Problem& problem, const Options& options,
                           const TensorContext& context) {
  const AnyView& view = tensor.view;
  if (Status status =
          first_failure({check_view(tensor.name, view), check_batch_count(tensor.name, view, problem.products)});
      !status.ok()) {
    return status;
  }
  if (tensor.by_row && view.rows != problem.m) {
    return invalid_argument(tensor.name, " has ", view.rows, " rows, but A has ", problem.m);
  }
  if (!tensor.columns.ok()) {
    if (!tensor.one_to_one || !tensor.traits.written) return tensor.columns;
    return invalid_argument(tensor.columns.message(), ": for a range of the columns, use from_column");
  }
  if (options.batch_invariant && tensor.traits.sums_rows) {
    return unsupported(
        "the epilogue combines a row in an order that depends on the kernel, which batch_invariant rules out");
  }
  if (tensor.traits.written) return check_output(tensor, problem, options, context);
  const StridedMemory memory = normalised(view.memory);
  const bool lies_as_c = context.c_strided && tensor.row_major == context.c_row_major && !tensor.mapped;
  return lies_as_c && memory == problem.c ? Status{} : check_input(tensor.name, memory, problem, options);
}

inline Status check_tensors(std::initializer_list<AnyTensor> tensors, const Problem& problem, const Options& options,
                            const TensorContext& context) {
  const auto about = [&](const AnyTensor& tensor, const Status& status) {
    if (tensors.size() == 1) return status;
    return Status(status.code(), text(status.message(), " (it is number ", &tensor - tensors.begin() + 1,
                                      " of the epilogue's ", tensors.size(), " tensors)"));
  };
  for (const AnyTensor& tensor : tensors) {
    if (Status status = check_tensor(tensor, problem, options, context); !status.ok()) return about(tensor, status);
  }
  for (const AnyTensor& output : tensors) {
    for (const AnyTensor& other : tensors) {
      const StridedMemory written = normalised(output.view.memory);
      const StridedMemory memory = normalised(other.view.memory);
      const bool in_place = &other < &output && !other.traits.written && output.one_to_one && other.one_to_one &&
                            output.row_major == other.row_major && written == memory;
      if (output.traits.written && &other != &output && !in_place && overlap(written, memory)) {
        return about(output, invalid_argument(output.name,
                                              " shares elements with another of its tensors, but may only be the same "
                                              "matrix as an input that comes before it"));
      }
    }
  }
  return {};
}

template <class Fusion, int... I>
Status check_fusion([[maybe_unused]] const Fusion& fusion, [[maybe_unused]] const Problem& problem,
                    [[maybe_unused]] const Options& options, [[maybe_unused]] const TensorContext& context,
                    Indices<I...>) {
  if constexpr (sizeof...(I) == 0) {
    return {};
  } else {
    return check_tensors({erase_tensor<I>(fusion, problem)...}, problem, options, context);
  }
}

}  // namespace weft::detail
