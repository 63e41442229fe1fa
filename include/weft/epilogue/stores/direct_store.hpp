// C straight from the accumulators. It needs no shared memory and no barrier, which suits small tiles.
#pragma once

#include <cstdint>

#include <weft/block/tiled_atom.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/core/plan.hpp>
#include <weft/operand/operand.hpp>
#include <weft/schedule/work.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

template <class Tiled>
inline constexpr int direct_width = gcd(Tiled::width, max(Tiled::k_warps > 1 ? 8 : 16, Tiled::Atom::least_width));

// A store moves C in subtiles of Atom::rows x subtile_width for each warp, and `group_warps` warps move theirs
// together. C's rows are those of the MMA's left operand, unless it is Transposed. A subtile is named by its position
// in all of C, counted in subtiles.
template <class Atom, int Width, class Operand, bool Transposed = false>
class DirectStore {
  using Value = typename Operand::Value;

 public:
  using Arguments = Operand;
  static constexpr int group_warps = 1;
  static constexpr int subtile_width = Width;
  using Subtile = Fragment<Value, Atom::rows * Width / warp_size>;

  WEFT_HOST_DEVICE static constexpr Region<Value> region() { return {}; }

  static Arguments arguments(const Operand& c, Status&) { return c; }

  WEFT_DEVICE DirectStore(const Arguments& arguments, Value*, int) : c_(arguments) {}

  WEFT_DEVICE void select(const Member& member) { member_ = member; }
  WEFT_DEVICE Subtile read(std::int64_t down, std::int64_t across) const { return load(window(down, across)); }
  WEFT_DEVICE void write(std::int64_t down, std::int64_t across, const Subtile& subtile) const {
    store(window(down, across), subtile);
  }
  WEFT_DEVICE void finish() const {}

 private:
  WEFT_DEVICE auto window(std::int64_t down, std::int64_t across) const {
    const auto c = by_rows<0>(narrowed(reread(c_), member_));
    return Window(c.with(Atom::template accumulator<Width>(transpose_if<Transposed>(c.descriptor))), down, across,
                  fresh_lane_index());
  }

  const Operand& c_;
  Member member_{};
};

}  // namespace weft::detail
