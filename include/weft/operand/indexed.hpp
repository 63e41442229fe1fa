// A gathered A or a scattered C: a strided matrix whose outer dimension goes through a table.
#pragma once

#include <cstdint>

#include <weft/core/interface/gather.hpp>
#include <weft/operand/operand.hpp>
#include <weft/thread/report.hpp>

namespace weft::detail {

template <class Matrix, FaultCause Cause>
struct IndexedOperand {
  using Value = typename Matrix::Value;
  using Operation = typename Matrix::Operation;
  static constexpr bool strided = false;
  static constexpr bool packed = false;
  static constexpr bool indexed = true;
  static constexpr bool k_major = Matrix::k_major;

  Matrix matrix;
  Gather rows;
  Operation operation;

  [[nodiscard]] StridedMemory memory() const { return matrix.memory(); }
  void move_to(const StridedMemory& memory) { matrix.move_to(memory); }

  WEFT_HOST_DEVICE void keep_outer(int first, int count) {
    rows.table += first;
    rows.count = count;
  }

  static constexpr int outer_of(int tile_outer) { return tile_outer; }

  template <int Alignment>
  WEFT_HOST_DEVICE auto in_memory_order(Whole = {}) const {
    const auto all = matrix.template in_memory_order<Alignment>();
    return all.with(layer<0>(all.descriptor, rows));
  }

  template <int Alignment, class Share>
  WEFT_HOST_DEVICE auto fragments(Whole = {}) const {
    const auto tensor = by_rows<Alignment>(*this);
    return tensor.with(Share::fragments(tensor.descriptor));
  }
};

// Checks the indices of one tile's rows. The row of a bad one reads as zeros and is not written, so only this makes it
// loud. The multiplying threads share the work.
template <int TileRows, int Threads, FaultCause Cause>
struct IndexCheck {
  const std::int32_t* table;
  std::int64_t count;
  std::int64_t limit;  // the matrix's rows
  std::uint64_t* fault;

  WEFT_DEVICE void operator()(const Work& work) const {
    const std::int64_t rows = work.member.rows > 0 ? work.member.rows : count;
    WEFT_UNROLL
    for (int first = 0; first < TileRows; first += Threads) {
      const int in_tile = first + thread_index();
      const std::int64_t row = work.m * TileRows + in_tile;
      const bool used = work.exists && thread_index() < Threads && in_tile < TileRows && row < rows;
      const auto index = static_cast<std::int32_t>(load_global<4>(table, work.member.first_row + row, used)[0]);
      if (used && (index < 0 || index >= limit)) report_or_trap(fault, {Cause, work.member.first_row + row});
    }
  }
};

struct NoCheck {
  WEFT_DEVICE void operator()(const Work&) const {}
};

template <int TileRows, int Threads, class Matrix, FaultCause Cause>
IndexCheck<TileRows, Threads, Cause> index_check(const IndexedOperand<Matrix, Cause>* operand, std::uint64_t* fault) {
  return {operand->rows.table, operand->rows.count, operand->matrix.outer, fault};
}

template <int, int>
NoCheck index_check(const void*, std::uint64_t*) {
  return {};
}

// The checks for both operands of a call.
template <class A, class C, int TileRows, int Threads>
class IndexChecks {
 public:
  static constexpr bool any = IsIndexed<A> || IsIndexed<C>;

  IndexChecks(const A& a, const C& c, std::uint64_t* fault)
      : a_(index_check<TileRows, Threads>(&a, fault)), c_(index_check<TileRows, Threads>(&c, fault)) {}

  WEFT_DEVICE void operator()(const Work& work) const {
    a_(work);
    c_(work);
  }

 private:
  decltype(index_check<TileRows, Threads>(static_cast<const A*>(nullptr), nullptr)) a_;
  decltype(index_check<TileRows, Threads>(static_cast<const C*>(nullptr), nullptr)) c_;
};

}  // namespace weft::detail
