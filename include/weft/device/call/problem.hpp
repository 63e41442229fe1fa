// A call's matrices with their types erased, and the checks that they make sense together. Nothing here is a template,
// so it is compiled once however many kinds of call a file makes.
#pragma once

#include <cstdint>
#include <initializer_list>

#include <weft/core/interface/fault.hpp>
#include <weft/core/interface/gather.hpp>
#include <weft/device/call/any_view.hpp>
#include <weft/device/call/options.hpp>
#include <weft/device/call/overlap.hpp>

namespace weft::detail {

// What a call's types say beyond its views.
struct CallKind {
  bool grouped = false;  // the host does not know the groups' extents
  bool along_k = false;  // The groups divide K, and C is a batch.
  int sources = 1;       // B's columns for each of C's
  bool integer_c = false;
};

struct Problem {
  std::int64_t m = 0;  // of all groups together, but of one product of a batch
  std::int64_t n = 0;  // B's
  std::int64_t k = 0;  // 0 if alpha is, since A and B are then not read
  StridedMemory a{};
  StridedMemory b{};
  StridedMemory c{};
  std::int64_t products = 1;
  bool grouped = false;
  std::uint64_t* fault = nullptr;
  bool along_k = false;
  std::int64_t given_k = 0;  // whatever alpha is

  [[nodiscard]] bool empty() const { return m == 0 || n == 0 || products == 0; }

  // For groups along K it is a guess: that they are even.
  [[nodiscard]] std::int64_t k_of_product() const { return along_k ? ceil_div(k, products) : k; }

  // How many products have rows, at most.
  [[nodiscard]] std::int64_t busy_products() const { return grouped ? min(products, m) : products; }
};

// Groups count their rows in 32 bits.
inline constexpr std::int64_t max_group_extent = tma_max_extent;

inline Status check_options(const Options& options, CallKind kind) {
  const StridedMemory workspace = memory_of(options.workspace);
  if (workspace.data == nullptr && !workspace.empty()) {
    return invalid_argument("the workspace has ", workspace.inner, " bytes, so its pointer must not be null");
  }
  if (Status status = check_fault_word(options.fault); !status.ok()) return status;
  if (kind.sources > 1 && options.beta != 0) {
    return invalid_argument("this epilogue gives C fewer columns than B, so beta must be 0");
  }
  for (const double factor : {options.alpha, options.beta}) {
    const bool whole = factor >= -0x1p24 && factor <= 0x1p24 && factor == static_cast<int>(factor);
    if (kind.integer_c && !whole)
      return invalid_argument("C is int32, so alpha and beta must be whole numbers up to 2^24");
  }
  return {};
}

inline Status check_batch_count(const char* name, const AnyView& view, std::int64_t products) {
  if (!view.batched || view.memory.batches == products) return {};
  return invalid_argument(name, " is a batch of ", view.memory.batches, ", but the call has ", products, " products");
}

inline Status check_input(const char* name, const StridedMemory& input, const Problem& problem,
                          const Options& options) {
  if (overlap(problem.c, input))
    return invalid_argument("C shares elements with ", name, ", but must not overlap an input");
  return overlap(memory_of(options.workspace), input) ? invalid_argument("the workspace must not overlap ", name)
                                                      : Status{};
}

inline Status check_extents(const AnyView& a, const AnyView& b, const AnyView& c, CallKind kind) {
  const bool columns_fit = b.cols % kind.sources == 0 && c.cols == b.cols / kind.sources;
  if (a.cols == b.rows && c.rows == a.rows && columns_fit) return {};
  return invalid_argument("A is ", a.rows, " x ", a.cols, ", B is ", b.rows, " x ", b.cols, " and C is ", c.rows, " x ",
                          c.cols, ", but they must be m x k, k x ", kind.sources > 1 ? text(kind.sources) : "",
                          "n and m x n");
}

inline Result<Problem> make_problem(const AnyView& a, const AnyView& b, const AnyView& c, const Options& options,
                                    CallKind kind) {
  const std::int64_t products = (kind.grouped ? b : c).memory.batches;
  if (Status status =
          first_failure({check_view("A", a), check_view("B", b), check_view("C", c), check_extents(a, b, c, kind),
                         check_batch_count("A", a, products), check_batch_count("B", b, products)});
      !status.ok()) {
    return status;
  }
  Problem problem{.m = c.rows,
                  .n = b.cols,
                  .k = a.cols,
                  .a = normalised(a.memory),
                  .b = normalised(b.memory),
                  .c = normalised(c.memory),
                  .products = products,
                  .grouped = kind.grouped,
                  .fault = options.fault,
                  .along_k = kind.along_k,
                  .given_k = a.cols};
  if (problem.empty()) return problem;
  if (problem.k > max_k) return unsupported("K is ", problem.k, ", but must be at most ", max_k);
  if (kind.grouped && max(max(problem.m, problem.n), products) > max_group_extent) {
    return unsupported("a grouped call has at most ", max_group_extent, " rows, columns and groups, but this has ",
                       problem.m, ", ", problem.n, " and ", products);
  }
  if (kind.along_k && max(max(problem.m, problem.n), max(problem.k, products)) > max_group_extent) {
    return unsupported("groups along K take an M, an N, a K and a count of up to ", max_group_extent);
  }
  if (batch_overlaps_itself(c.memory))
    return invalid_argument("C's batch stride is ", c.memory.batch_stride, ", so its matrices share elements");
  if (overlap(memory_of(options.workspace), problem.c)) return invalid_argument("the workspace must not overlap C");
  if (Status status = first_failure({check_options(options, kind), check_input("A", problem.a, problem, options),
                                     check_input("B", problem.b, problem, options)});
      !status.ok()) {
    return status;
  }
  if (options.alpha == 0) {
    problem.k = 0;
    problem.a = {nullptr, a.memory.element_bytes};
    problem.b = {nullptr, b.memory.element_bytes};
  }
  return problem;
}

// A table of 32-bit integers that the kernel reads, and checks.
inline Status check_table(const char* name, const std::int32_t* table, std::int64_t count, const Problem& problem,
                          const Options& options) {
  const AnyView view{1, count, {table, sizeof *table, 1, count, count}};
  if (Status status = check_view(name, view); !status.ok()) return status;
  const StridedMemory word{options.fault, sizeof *options.fault, options.fault != nullptr ? 1 : 0, 1, 1};
  if (overlap(word, view.memory) || overlap(word, problem.a) || overlap(word, problem.b)) {
    return invalid_argument("the fault word must not overlap an input");
  }
  return first_failure(
      {check_input(name, view.memory, problem, options), check_input("the fault word", word, problem, options)});
}

inline Status check_offsets(const std::int32_t* offsets, const Problem& problem, const Options& options) {
  return check_table("the list of offsets", offsets, problem.products + 1, problem, options);
}

inline Status check_indices(const Gather& rows, const Problem& problem, const Options& options) {
  return check_table("the list of indices", rows.table, rows.count, problem, options);
}

}  // namespace weft::detail
