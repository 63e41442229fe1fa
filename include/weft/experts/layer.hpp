// An expert layer with its types erased: the checks that it makes sense, and how it divides its workspace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/device/call/reordered_request.hpp>
#include <weft/device/launch/workspace.hpp>

namespace weft::detail {

struct ExpertLayer {
  AnyView x;
  AnyView gate_up;
  AnyView down;
  AnyView choices;
  AnyView weights;

  [[nodiscard]] std::int64_t experts() const { return gate_up.memory.batches; }
  [[nodiscard]] std::int64_t pairs() const { return choices.rows * choices.cols; }

  // Of the two products' results. Their rows are whole vectors.
  [[nodiscard]] std::int64_t inner_stride() const { return round_up(down.rows, 16 / x.memory.element_bytes); }
  [[nodiscard]] std::int64_t output_stride() const { return round_up(down.cols, 16 / x.memory.element_bytes); }

  [[nodiscard]] Status check() const {
    constexpr std::int64_t most_pairs = max_group_extent / 2;
    Status status =
        first_failure({check_view("x", x), check_view("gate_up", gate_up), check_view("down", down),
                       check_view("the routing's experts", choices), check_view("the routing's weights", weights)});
    if (!status.ok()) return status;
    if (gate_up.rows != x.cols || gate_up.cols != 2 * down.rows) {
      return invalid_argument("x is ", x.rows, " x ", x.cols, ", gate_up is ", gate_up.rows, " x ", gate_up.cols,
                              " and down is ", down.rows, " x ", down.cols,
                              ", but they must be tokens x k, k x 2i and i x n");
    }
    if (experts() < 1 || down.memory.batches != experts()) {
      return invalid_argument("gate_up has ", experts(), " experts and down has ", down.memory.batches,
                              ", but they must have the same number, and at least 1");
    }
    if (max(max(pairs(), experts()), max(gate_up.cols, down.cols)) > most_pairs ||
        pairs() * (inner_stride() + output_stride()) > max_span_bytes / 4) {
      return unsupported("an expert layer takes up to ", most_pairs,
                         " experts, columns, and pairs of a token and an expert");
    }
    return {};
  }

  // y may be x, which has been read by the time that y is written.
  [[nodiscard]] Status check_output(const AnyView& y, const Options& options) const {
    if (Status status = first_failure({check_view("y", y), check_options(options, {})}); !status.ok()) return status;
    if (y.rows != x.rows || y.cols != down.cols) {
      return invalid_argument("y is ", y.rows, " x ", y.cols, ", but must be ", x.rows, " x ", down.cols);
    }
    if (options.alpha != 1 || options.beta != 0) return invalid_argument("an expert layer takes no alpha or beta");
    const StridedMemory workspace = memory_of(options.workspace);
    const StridedMemory word{options.fault, sizeof *options.fault, options.fault != nullptr ? 1 : 0, 1, 1};
    for (const AnyView* view : {&x, &gate_up, &down, &choices, &weights, &y}) {
      const StridedMemory memory = normalised(view->memory);
      if (overlap(workspace, memory) || overlap(word, memory) || overlap(word, workspace)) {
        return invalid_argument("the workspace and the fault word must overlap nothing else");
      }
      if (view != &x && view != &y && overlap(normalised(y.memory), memory)) {
        return invalid_argument("y must not overlap the experts or the routing");
      }
    }
    return {};
  }
};

// The parts of the workspace, in bytes from an aligned start.
struct ExpertWorkspace {
  std::size_t offsets = 0;
  std::size_t tokens;
  std::size_t rows;
  std::size_t inner;
  std::size_t products;
  std::size_t end;
  std::size_t reordering;  // what the products need beyond that

  explicit ExpertWorkspace(const ExpertLayer& layer)
      : tokens(after(offsets, (layer.experts() + 1) * 4)),
        rows(after(tokens, layer.pairs() * 4)),
        inner(after(rows, layer.pairs() * 4)),
        products(after(inner, layer.pairs() * layer.inner_stride() * layer.x.memory.element_bytes)),
        end(after(products, layer.pairs() * layer.output_stride() * layer.x.memory.element_bytes)),
        reordering(max(copy_for(layer.gate_up, layer.pairs()), copy_for(layer.down, layer.pairs()))) {}

  // The caller's pointer may have any alignment.
  [[nodiscard]] std::size_t bytes() const { return end + reordering + WorkspacePlan::alignment - 1; }

  static std::span<std::byte> aligned(std::span<std::byte> workspace) {
    const auto address = reinterpret_cast<std::uintptr_t>(workspace.data());
    return workspace.subspan(WorkspacePlan::padded(address) - address);
  }

 private:
  static std::size_t copy_for(const AnyView& b, std::int64_t rows) {
    return b.reordered ? reordered_bytes(reordered_copy(1, rows, b.rows)) : 0;
  }

  static std::size_t after(std::size_t start, std::int64_t bytes) {
    return start + WorkspacePlan::padded(static_cast<std::size_t>(bytes));
  }
};

}  // namespace weft::detail
