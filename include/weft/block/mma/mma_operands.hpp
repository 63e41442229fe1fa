// What an MMA's operand may be, and how each kind becomes fragments: a function from (repeat, K step) to what an atom
// takes, which is a lane's words or, for wgmma, a matrix descriptor.
#pragma once

#include <type_traits>

#include <weft/arch/matrix_descriptor.hpp>
#include <weft/block/mma/mma_tiling.hpp>
#include <weft/block/tiles/shared_fragment.hpp>
#include <weft/block/tiles/shared_tile.hpp>

namespace weft::detail {

// A swizzled tile whose owner makes the fences.
template <class SwizzleType>
struct UnfencedTile {
  using Swizzle = SwizzleType;
  typename Swizzle::Value* elements;

  friend WEFT_DEVICE auto* elements_of(const UnfencedTile& tile) { return tile.elements; }
};

template <class Operand>
concept IsSwizzled = requires { typename Operand::Swizzle; };

template <class>
inline constexpr bool is_tile_in = false;
template <class TensorType>
inline constexpr bool is_tile_in<TileIn<TensorType>> = true;

// A warp's fragments of a K block, in its registers.
template <class Share>
struct RegisterOperand {
  using Value = typename Share::Atom::Value;
  static constexpr int values =
      decltype(Share::fragments(dense<int>(Constant<Share::rows>{}, Constant<Share::Atom::k>{}))
                   .template length<3>())::value;

  using OfAtom = Words<values * bytes_of<Value>>;

  OfAtom fragments[Share::repeats][Share::k_steps];

  WEFT_DEVICE const auto& operator()(int repeat, int step) const { return fragments[repeat][step]; }

  // The pins keep the compiler from putting the work off until a wgmma has started.
  template <class Make>
  WEFT_DEVICE static RegisterOperand from(const Make& make) {
    RegisterOperand result;
    for_each_fragment<Share>([&](int repeat, int step) {
      auto& words = result.fragments[repeat][step] = make(repeat, step);
      WEFT_UNROLL
      for (int w = 0; w < words.size; ++w) pin_register(words[w]);
    });
    return result;
  }
};

template <class>
inline constexpr bool is_register_operand = false;
template <class Share>
inline constexpr bool is_register_operand<RegisterOperand<Share>> = true;

// wgmma transposes only 16-bit elements, and only from the start of a panel. It takes no right operand from registers.
template <class Share, class Operand>
WEFT_HOST_DEVICE constexpr bool suits_wgmma() {
  if constexpr (IsSwizzled<Operand>) {
    using Swizzle = typename Operand::Swizzle;
    return Swizzle::k_major ||
           (is_half<typename Swizzle::Value> && (Share::is_lhs || Share::tile_rows % Swizzle::panel_width == 0));
  } else {
    return Share::is_lhs && !is_tile_in<Operand>;
  }
}

// Each lane loads its own fragments: by ldmatrix where it can, which transposes only 16-bit elements.
template <class Share, class TensorType>
WEFT_DEVICE auto loaded_fragments(const TensorType& tensor, TileAt at, WarpPlace place) {
  using Index = typename TensorType::Layout::Index;
  const Index down = static_cast<Index>(at.down) * (Share::repeats * Share::warps) + Share::first_tile(place);
  const Index across = (static_cast<Index>(at.across) * Share::Tiling::k_warps + place.k) * Share::k_steps;
  return [all = tensor.with(Share::fragments(tensor.descriptor)), down, across](int repeat, int step) {
    constexpr bool transposed = !has_matrix_rows<TensorType, 1>;
    constexpr bool by_matrices =
        Share::Atom::made_of_matrices &&
        (!transposed || (has_matrix_rows<TensorType, 0> && is_half<typename TensorType::Value>));
    return shared_fragment<by_matrices, transposed>(all, down + repeat * Share::warps, across + step, lane_index())
        .read()
        .words;
  };
}

template <class Share, int Rows, Descriptor D>
WEFT_HOST_DEVICE constexpr auto matrices_of(const D& tile) {
  if constexpr (Share::is_lhs) {
    return Share::Atom::lhs(tile);
  } else {
    return Share::Atom::template rhs<Rows>(tile);
  }
}

// As loaded_fragments, from a swizzled, K-major tile. Rows that are a multiple of 8 apart are a constant distance
// apart. The compiler does not see that, and would work out every address again in each K block.
template <class Share, class Swizzle>
WEFT_DEVICE auto k_major_fragments(auto* elements, WarpPlace place) {
  using Atom = typename Share::Atom;
  constexpr int rows = gcd(Share::tile_rows, Atom::rows);  // that are read at once
  auto* own = elements + Swizzle::corner_offset(Share::first_tile(place) * Share::tile_rows, 0);
  return [own, across = place.k * Share::k_steps](int repeat, int step) {
    constexpr auto layout = matrices_of<Share, rows>(Swizzle::row_layout());
    constexpr int words = decltype(layout.template length<3>())::value * bytes_of<typename Swizzle::Value> / 4;
    Words<4 * Share::tile_rows / rows * words> fragment;
    WEFT_UNROLL
    for (int part = 0; part < Share::tile_rows / rows; ++part) {
      auto* first = own + Swizzle::corner_offset(repeat * Share::warps * Share::tile_rows + part * rows, 0);
      const auto read = shared_fragment<Atom::made_of_matrices, false>(shared_tensor<16>(first, layout), 0,
                                                                       across + step, lane_index())
                            .read();
      WEFT_UNROLL
      for (int w = 0; w < words; ++w) fragment[part * words + w] = read.words[w];
    }
    return fragment;
  };
}

// wgmma reads shared memory itself, from the first row of the whole warpgroup. Every corner that it is pointed to lies
// at an outer index that the swizzle leaves alone, so offsets add.
template <class Share, class Swizzle>
WEFT_DEVICE auto matrix_descriptors(const typename Swizzle::Value* elements, WarpPlace place) {
  constexpr int warp_k = Share::k_steps * Share::Atom::k;
  static_assert(!Swizzle::k_major || Share::Tiling::k_warps == 1 || warp_k % Swizzle::panel_width == 0 ||
                    Swizzle::panel_width % warp_k == 0,
                "under wgmma, a warp's share of K must be whole panels or lie within one");
  using Matrix = MatrixDescriptor<Swizzle::panel_bytes, Swizzle::outer * Swizzle::panel_bytes, !Swizzle::k_major>;
  constexpr int group = Share::is_lhs ? warps_per_warpgroup : 1;
  const int row = divide(Share::first_tile(place), Constant<group>{}).quotient * group * Share::tile_rows;
  const Matrix corner(elements + Swizzle::corner_offset(row, place.k * warp_k));
  return [corner](int repeat, int step) {
    const int offset = Swizzle::corner_offset(repeat * Share::warps * Share::tile_rows, step * Share::Atom::k);
    return corner.advanced(offset * bytes_of<typename Swizzle::Value>);
  };
}

// T is the element type that the MMA takes on this side.
template <class Share, class T, bool ForWgmma, class Operand>
WEFT_DEVICE decltype(auto) fragments_of(const Operand& operand, [[maybe_unused]] WarpPlace place) {
  if constexpr (IsSwizzled<Operand>) {
    using Swizzle = typename Operand::Swizzle;
    static_assert(std::is_same_v<typename Swizzle::Value, T>, "the shared tile has another element type than the Mma");
    static_assert((Swizzle::k_major ? Swizzle::outer : Swizzle::inner) == Share::rows &&
                      Swizzle::size == Share::rows * Share::Tiling::tile_k,
                  "an Mma's left operand is Tile.m x Tile.k and its right one Tile.n x Tile.k: see transposed()");
    if constexpr (ForWgmma) {
      return matrix_descriptors<Share, Swizzle>(elements_of(operand), place);
    } else if constexpr (Swizzle::k_major) {
      return k_major_fragments<Share, Swizzle>(elements_of(operand), place);
    } else {
      return loaded_fragments<Share>(Swizzle::by_rows(elements_of(operand)), {}, place);
    }
  } else if constexpr (is_tile_in<Operand>) {
    static_assert(std::is_same_v<typename decltype(operand.tensor)::Value, T>,
                  "the tensor has another element type than the Mma");
    return loaded_fragments<Share>(operand.tensor, operand.at, place);
  } else {
    static_assert(
        requires { operand(0, 0); },
        "an Mma's operand is a SharedTile, tile_in(tensor, at), or comes from as_operand, load_lhs, load_rhs or "
        "a Feed");
    static_assert(!is_register_operand<Operand> || std::is_same_v<Operand, RegisterOperand<Share>>,
                  "these registers were made for another Mma, or for its other operand");
    return (operand);
  }
}

}  // namespace weft::detail
