// Rotary position embedding, for the product that makes queries and keys.
#pragma once

#include <cstdint>

#include <weft/epilogue/fusion/fusion.hpp>
#include <weft/fusions/column_maps.hpp>

namespace weft {

// Which two columns of a head turn together.
enum class Pairing : std::uint8_t {
  halves,    // i and i + head / 2, as in GPT-NeoX and transformers' Llama
  adjacent,  // 2 i and 2 i + 1, as in GPT-J
};

namespace detail {

template <int Head, int Distance>
struct Rotate {
  std::int64_t columns;

  template <class Tile>
  WEFT_DEVICE auto operator()(const Tile& given, auto at, auto cosines, auto sines) const {
    const auto x = given.template convert<float>();
    const int turned = near(columns - at.column());
    const auto turn = [turned](float own, float other, float cosine, float sine, int column) {
      const float result = multiply_add(other, (column & Distance) != 0 ? sine : -sine, rounded_product(own, cosine));
      // Whole heads are turned, so a subtile's columns in one of them share this comparison.
      return (column & -Head) < turned ? result : own;
    };
    return x.map(turn, at.template neighbours<Distance>(x), cosines.load(), sines.load(), Tile::column_numbers());
  }
};

// The column map of the tables, whose check also covers the columns that are turned.
template <int Head, int Block, int Period>
struct HeadColumns : FoldedColumns<Block, Period> {
  std::int64_t turned;

  Status check(const char* name, std::int64_t cols, std::int64_t n, const char* whose) const {
    if (turned < 0 || turned > n || turned % Head != 0) {
      return invalid_argument("rotary is to turn ", turned, " columns, but takes whole heads of ", Head, " among C's ",
                              n);
    }
    return FoldedColumns<Block, Period>::check(name, cols, n, whose);
  }
};

}  // namespace detail

// Turns the first `columns` of C, which are heads of Head columns. The others, such as the values of a joint QKV
// product, stay. The two matrices have a row for each of C's, and Head / 2 columns: one for each pair.
template <int Head, Pairing pairing = Pairing::halves, class View>
auto rotary(const View& cosines, const View& sines, std::int64_t columns) {
  static_assert(Head >= 2 && Head <= 256 && (Head & (Head - 1)) == 0, "rotary's Head is a power of two up to 256");
  constexpr int distance = pairing == Pairing::halves ? Head / 2 : 1;
  using Map =
      detail::HeadColumns<Head, pairing == Pairing::halves ? 1 : 2, pairing == Pairing::halves ? Head / 2 : Head>;
  using Table = detail::MappedView<View, Map>;
  return on_tiles<2 * distance>(detail::Rotate<Head, distance>{columns}, Table{cosines, {{}, columns}},
                                Table{sines, {{}, columns}});
}

}  // namespace weft
