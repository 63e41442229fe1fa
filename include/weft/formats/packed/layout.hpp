// A packed B as a kernel sees it. docs/formats.md gives the format.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/arch/atoms.hpp>
#include <weft/operand/strided.hpp>

namespace weft::detail {

// B as pack wrote it: the fragments of PackedLayouts' tiles, with zeros beyond its edges.
template <class T>
struct PackedOperand {
  using Value = std::remove_const_t<T>;
  using Operation = Identity;
  static constexpr bool strided = false;
  static constexpr bool packed = true;
  static constexpr bool k_major = true;
  using Layouts = PackedLayouts<Value>;
  using Values = Constant<16 / bytes_of<T>>;  // in a lane
  static constexpr int tile_size = warp_size * Values::value;

  T* data;
  std::int64_t row_tiles;
  std::int64_t k_steps;
  Identity operation;

  // In memory, the outer dimension counts rows of tiles.
  [[nodiscard]] StridedMemory memory() const {
    return {data, bytes_of<T>, row_tiles, k_steps * tile_size, k_steps * tile_size};
  }
  void move_to(const StridedMemory& memory) {
    data = static_cast<T*>(const_cast<void*>(memory.data));
    row_tiles = memory.outer;
    k_steps = memory.inner / tile_size;
  }
  static constexpr int outer_of(int tile_outer) { return tile_outer / packed_rows; }

  // (tile down, K step, lane, value)
  WEFT_HOST_DEVICE auto tiles(Whole = {}) const {
    const auto all = dense(row_tiles, k_steps, Constant<warp_size>{}, Values{});
    return global_tensor<16>(data, transform(all, pad(), pad(), pass_through<2>()));
  }

  // The origin is the corner of a tile.
  WEFT_HOST_DEVICE auto tiles(Origin origin) const {
    const StridedOperand<T, true> memory{data, row_tiles, k_steps * tile_size, k_steps * tile_size, {}};
    const auto rest = memory.template in_memory_order<16>(
        {divide(origin.outer, Constant<packed_rows>{}).quotient, origin.inner * packed_rows});
    return rest.with(transform(rest.descriptor, pass_through(), unmerge(Rest{}, Constant<warp_size>{}, Values{})));
  }

  // (row, K)
  template <int>
  WEFT_HOST_DEVICE auto in_memory_order(auto... origin) const {
    const auto tensor = tiles(origin...);
    return tensor.with(Layouts::undo_lhs(tensor.descriptor));
  }

  template <int, class Share>
  WEFT_HOST_DEVICE auto fragments(auto... origin) const {
    static_assert(Share::is_lhs || for_amd, "a packed B that is fed directly must be the first_operand");
    const auto tensor = tiles(origin...);
    if constexpr (!std::is_base_of_v<Layouts, typename Share::Atom>) {
      return tensor.with(Share::fragments(Layouts::undo_lhs(tensor.descriptor)));
    } else if constexpr (Share::is_lhs) {
      return tensor;
    } else {
      return tensor.with(Share::Atom::template side_by_side<Share::tile_rows>(tensor.descriptor));
    }
  }
};

}  // namespace weft::detail
