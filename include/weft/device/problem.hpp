// A call's matrices with their types erased, and the checks that they make sense. Nothing here is a template, so it is
// compiled once however many kinds of call a file makes.
#pragma once

#include <cstdint>
#include <initializer_list>

#include <weft/block/operand.hpp>
#include <weft/core/status.hpp>
#include <weft/device/options.hpp>
#include <weft/device/overlap.hpp>

namespace weft::detail {

// Far beyond any GPU's memory, and small enough that a tile which overhangs a matrix cannot overflow a 64-bit offset.
inline constexpr std::int64_t max_span_bytes = std::int64_t{1} << 50;

// K blocks are counted in 32 bits, and none is shorter than 16.
inline constexpr std::int64_t max_k = (std::int64_t{1} << 35) - 4096;

// A view as the caller gave it.
struct AnyView {
  std::int64_t rows;
  std::int64_t cols;
  Lines memory;
};

struct Problem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;  // 0 if alpha is, since A and B are then not read
  Lines a{};
  Lines b{};
  Lines c{};

  [[nodiscard]] bool empty() const { return m == 0 || n == 0; }
};

inline Status check_view(const char* name, const AnyView& view) {
  const Lines& memory = view.memory;
  if (view.rows < 0 || view.cols < 0) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, ", but an extent must be at least 0");
  }
  if (memory.stride < memory.length) {
    return invalid_argument("the leading dimension of ", name, " is ", memory.stride, ", but must be at least ",
                            memory.length);
  }
  if (memory.empty()) return {};
  const std::int64_t max_elements = max_span_bytes / memory.element_bytes;
  if (memory.length > max_elements || memory.count - 1 > (max_elements - memory.length) / memory.stride) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, " with a leading dimension of ", memory.stride,
                            ", which overflows the limit of 2^50 bytes");
  }
  if (memory.data == nullptr) {
    return invalid_argument(name, " is ", view.rows, " x ", view.cols, ", so its pointer must not be null");
  }
  if (memory.address() % static_cast<unsigned>(memory.element_bytes) != 0) {
    return invalid_argument("the pointer to ", name, " must be aligned to its element's ", memory.element_bytes,
                            " bytes");
  }
  return {};
}

// A single line has no stride to speak of, so it gets one that stands in no kernel's way.
inline Lines normalised(Lines memory) {
  if (memory.empty()) return {nullptr, memory.element_bytes};
  if (memory.count == 1) memory.stride = round_up(memory.length, 16);
  return memory;
}

inline Lines as_lines(std::span<std::byte> buffer) {
  const auto bytes = static_cast<std::int64_t>(min<std::size_t>(buffer.size(), max_span_bytes));
  return {buffer.data(), 1, 1, bytes, bytes};
}

inline Status check_disjoint(const Problem& problem, const Options& options) {
  if (overlap(problem.c, problem.a)) return invalid_argument("C shares elements with A, but must not overlap an input");
  if (overlap(problem.c, problem.b)) return invalid_argument("C shares elements with B, but must not overlap an input");
  const Lines workspace = as_lines(options.workspace);
  if (workspace.data == nullptr && !workspace.empty()) {
    return invalid_argument("the workspace has ", workspace.length, " bytes, so its pointer must not be null");
  }
  const char* name = overlap(workspace, problem.a)   ? "A"
                     : overlap(workspace, problem.b) ? "B"
                     : overlap(workspace, problem.c) ? "C"
                                                     : nullptr;
  return name == nullptr ? Status{} : invalid_argument("the workspace must not overlap ", name);
}

inline Result<Problem> make_problem(const AnyView& a, const AnyView& b, const AnyView& c, const Options& options) {
  if (Status status = check_view("A", a); !status.ok()) return status;
  if (Status status = check_view("B", b); !status.ok()) return status;
  if (Status status = check_view("C", c); !status.ok()) return status;
  if (a.cols != b.rows || c.rows != a.rows || c.cols != b.cols) {
    return invalid_argument("A is ", a.rows, " x ", a.cols, ", B is ", b.rows, " x ", b.cols, " and C is ", c.rows,
                            " x ", c.cols, ", but they must be m x k, k x n and m x n");
  }
  Problem problem{c.rows, c.cols, a.cols, normalised(a.memory), normalised(b.memory), normalised(c.memory)};
  if (problem.empty()) return problem;
  if (problem.k > max_k) return unsupported("K is ", problem.k, ", but must be at most ", max_k);
  if (Status status = check_disjoint(problem, options); !status.ok()) return status;
  if (options.alpha == 0) {
    problem.k = 0;
    problem.a = {nullptr, a.memory.element_bytes};
    problem.b = {nullptr, b.memory.element_bytes};
  }
  return problem;
}

}  // namespace weft::detail
