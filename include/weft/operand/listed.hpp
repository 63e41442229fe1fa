// An operand of grouped_gemm: each product has a matrix of its own, whose view is in device memory.
#pragma once

#include <utility>

#include <weft/operand/operand.hpp>

namespace weft::detail {

// `Find{}(entry)` gives an entry's operand. If Aligned, the kernel meets only entries that TMA and 16-byte vectors can
// move, and under TMA `maps` has a tensor map for each.
template <class Entry, class Find, bool Aligned, class Operand = decltype(Find{}(std::declval<Entry>()))>
struct ListedOperand : Operand {
  static constexpr bool listed = true;
  static constexpr bool is_a = Find::is_a;
  static constexpr bool strided = Operand::strided && !Aligned;

  const Entry* list;
  TensorMap* maps;

  // It stands for matrices that the host cannot see, and meets only the needs that they all meet.
  [[nodiscard]] StridedMemory memory() const {
    constexpr int size = bytes_of<typename Operand::Value>;
    alignas(16) static constexpr char somewhere[16]{};
    if (Operand::packed) return {};
    return Aligned ? StridedMemory{somewhere, size, 1, 16, 16} : StridedMemory{somewhere + size, size, 1, 1, 1};
  }
  void move_to(const StridedMemory&) {}

  WEFT_HOST_DEVICE void select(const Member& member) { static_cast<Operand&>(*this) = Find{}(list[member.index]); }

  // This is only the pattern for the entries' maps.
  [[nodiscard]] BoxPlan<MatrixBoxes> boxes(BoxRequest request) const
    requires(Aligned && !Operand::packed)
  {
    return {.possible = true,
            .spec = {.data = maps,
                     .element_bytes = bytes_of<typename Operand::Value>,
                     .extents = {16, 1, 1, 1, 1},
                     .box = {request.inner, request.outer, 1, 1, 1}}};
  }

  // The outer extent of an entry's boxes, if its C has so many rows.
  WEFT_HOST_DEVICE static int box_outer(int of_tile, int rows) {
    return is_a && Operand::k_major ? min(of_tile, rows) : of_tile;
  }
};

}  // namespace weft::detail
