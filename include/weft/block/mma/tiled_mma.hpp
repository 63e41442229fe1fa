// The product of two tiles by some warps. It owns its accumulator, its fences and its waits. mma.hpp chooses the atom.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/block/mma/mma_operands.hpp>
#include <weft/block/mma/relayout.hpp>
#include <weft/block/mma/widths.hpp>

namespace weft {
namespace detail {

// Whether runs of K are multiplied by themselves, and then folded into the accumulator.
enum class Folding : std::uint8_t {
  none,
  promoted,  // They are added in float, because wgmma keeps only about 14 bits of a sum of fp8.
  scaled,    // The same for a quantised operand, whose runs are short and go on side by side for all of a warp's atoms.
};

// An operand that lacks its scales. Each `run` of its steps has the same ones, and scales(repeat, step)(i) gives that
// of a lane's accumulator i. The whole warp calls `scales`.
template <class Operand>
concept LacksScales = Operand::lacks_scales;

// A left operand that makes each fragment when asked for it, and wants that done between one wgmma and the next.
template <class Operand>
concept MadeByStep = Operand::made_by_step;

template <class Operand>
WEFT_HOST_DEVICE constexpr int run_of() {
  if constexpr (LacksScales<Operand>) {
    return Operand::run;
  } else {
    return 0;
  }
}

template <class Operand>
WEFT_DEVICE auto scales_of([[maybe_unused]] const Operand& operand, [[maybe_unused]] int repeat,
                           [[maybe_unused]] int step) {
  if constexpr (LacksScales<Operand>) {
    return operand.scales(repeat, step);
  } else {
    return [](int) { return 1.0F; };
  }
}

}  // namespace detail

// All of its warps make each call, with the same operands. U is the right operand's element type.
template <class TilingType, class U, detail::Folding Folds>
class TiledMma {
  using Atom = typename TilingType::Atom;

 public:
  using Tiling = TilingType;
  using Value = typename Atom::Value;
  using Accumulator = typename Tiling::Accumulators;
  template <class T>
  using Tile = RegisterTile<T, typename Tiling::Layout>;
  using LhsRegisters = detail::RegisterOperand<typename Tiling::Lhs>;
  using RhsRegisters = detail::RegisterOperand<typename Tiling::Rhs>;

  static constexpr Shape tile{Tiling::lhs_rows, Tiling::rhs_rows, Tiling::tile_k};
  static constexpr int warps = Tiling::warps;
  static constexpr int threads = Tiling::threads;
  // 1 if a product may still run when accumulate returns, and else 0.
  static constexpr int lag = Atom::asynchronous && Folds == detail::Folding::none ? 1 : 0;

  // The accumulator starts at zero.
  WEFT_DEVICE TiledMma() : TiledMma(warp_index()) {}
  WEFT_DEVICE explicit TiledMma(int warp) : place_(Tiling::place(warp)) {}

  // Under wgmma this costs nothing: the next product overwrites the accumulator.
  WEFT_DEVICE void clear() {
    if constexpr (promoted) partial_ = {};  // Otherwise they would hold their registers until the next product.
    if constexpr (lag > 0) {
      products_ = 0;
    } else {
      accumulator_ = {};
    }
  }

  // Starts to add lhs * transpose(rhs). The operands must stay as they are until a wait has covered this product.
  // With a Width, wgmma takes only so many rows of rhs, and the others' accumulators are garbage.
  template <int Width = 0, class Lhs, class Rhs>
  WEFT_DEVICE void accumulate(Lhs&& lhs, const Rhs& rhs) {
    constexpr int values = Width > 0 ? Subtile::size * Width / Tiling::width : Subtile::size;
    using Left = std::remove_cvref_t<Lhs>;
    static_assert(!detail::is_register_operand<Left> || std::is_lvalue_reference_v<Lhs>,
                  "wgmma reads its left operand until the wait, so give the registers a name that lives that long");
    constexpr bool by_wgmma = Atom::asynchronous && detail::suits_wgmma<typename Tiling::Lhs, Left>() &&
                              detail::suits_wgmma<typename Tiling::Rhs, Rhs>();
    const auto& left = detail::fragments_of<typename Tiling::Lhs, Value, by_wgmma>(lhs, place_);
    const auto& right = detail::fragments_of<typename Tiling::Rhs, U, by_wgmma>(rhs, place_);
    // What the caller did to the accumulator must not sink below the fence.
    if constexpr (by_wgmma && detail::is_shared_tile<Rhs>) pin(accumulator_.subtiles);

    constexpr bool scaled = detail::LacksScales<Left> || detail::LacksScales<Rhs>;
    static_assert(!scaled || (lag == 0 && by_wgmma == Atom::asynchronous));
    if constexpr (Atom::asynchronous && !by_wgmma) {
      multiply_steps<typename Atom::Synchronous>(wait().subtiles, left, right, {0, 0, Tiling::k_steps}, true);
    } else if constexpr (promoted && Width > 0) {
      Partial own;  // ptxas would serialise wgmmas of several widths that all overwrite the member.
      fold_runs<values>(own.subtiles, left, right, lhs, rhs);
    } else if constexpr (promoted) {
      fold_runs<values>(partial_.subtiles, left, right, lhs, rhs);
    } else if constexpr (scaled) {
      Subtile unscaled[Folds == detail::Folding::scaled ? Tiling::repeats : 1];
      fold_runs<values>(unscaled, left, right, lhs, rhs);
    } else if constexpr (detail::MadeByStep<Left>) {
      multiply_by_step<values>(left, right);
    } else {
      multiply_steps<Atom, values>(accumulator_.subtiles, left, right, {0, 0, Tiling::k_steps}, products_ > 0);
      if constexpr (lag > 0) ++products_;
    }
    if constexpr (!by_wgmma && (Atom::asynchronous || detail::is_shared_tile<Left> || detail::is_shared_tile<Rhs>)) {
      detail::fence_any_async_proxy();
    }
  }

  template <class Lhs, class Rhs>
  WEFT_DEVICE void multiply(Lhs&& lhs, const Rhs& rhs) {
    clear();
    accumulate(std::forward<Lhs>(lhs), rhs);
  }

  // Waits for all of this warp's products, whichever Mma started them, but the newest.
  WEFT_DEVICE static void wait_for_previous() {
    if constexpr (lag > 0) detail::wgmma_wait<1>();
  }

  // Waits for this Mma's products, and gives the accumulator, which the caller may change. Each argument is another Mma
  // that has started one product since, which need not be waited for.
  template <class... Later>
  WEFT_DEVICE Accumulator& wait(const Later&... /*later*/) {
    if constexpr (lag > 0) {
      detail::wgmma_wait<(0 + ... + Later::lag)>();
      pin(accumulator_.subtiles);
      if (products_ == 0) {
        accumulator_ = {};
        pin(accumulator_.subtiles);  // so that this stays a branch, and does not become a select for each register
        products_ = 1;
      }
    }
    return accumulator_;
  }

  // Rounds a register tile of Tile.m x Tile.k to this Mma's type, as its left operand.
  template <class T, class Layout>
  WEFT_DEVICE static LhsRegisters as_operand(const RegisterTile<T, Layout>& source) {
    static_assert(std::is_same_v<Layout, detail::RegisterLayout<typename Atom::AccumulatorLayout, Tiling::lhs_rows,
                                                                Tiling::tile_k, Tiling::lhs_warps, 1>>,
                  "as_operand takes a tile of Tile.m x Tile.k, from an Mma with the same WarpsM and a WarpsN of 1");
    const auto numbers = source.template convert<float>();
    return LhsRegisters::from([&](int repeat, int step) {
      return detail::fragment_of<Value>(detail::Relayout<Atom>::step_of(numbers[repeat], step)).words;
    });
  }

  // These load an operand into registers, for several products to use.
  template <class Operand>
  WEFT_DEVICE LhsRegisters load_lhs(const Operand& operand) const {
    return held<typename Tiling::Lhs, Value>(operand);
  }

  template <class Operand>
  WEFT_DEVICE RhsRegisters load_rhs(const Operand& operand) const {
    return held<typename Tiling::Rhs, U>(operand);
  }

 private:
  static constexpr bool promoted = Folds == detail::Folding::promoted;
  using Subtile = Array<typename Tiling::Accumulator, Tiling::atom_accumulators>;

  struct Steps {
    int first_repeat;
    int start;
    int end;
  };

  // While one warpgroup folds, another has the tensor cores. `left` and `right` are the operands' fragments.
  template <int Values, int Repeats, class Lhs, class Rhs>
  WEFT_DEVICE void fold_runs(Subtile (&partial)[Repeats], const auto& left, const auto& right, const Lhs& lhs,
                             const Rhs& rhs) {
    constexpr int longest = detail::gcd(Tiling::k_steps, promoted ? 128 / Atom::k : 0);
    constexpr int run = detail::gcd(longest, detail::gcd(detail::run_of<Lhs>(), detail::run_of<Rhs>()));
    WEFT_UNROLL
    for (int first = 0; first < Tiling::repeats; first += Repeats) {
      WEFT_UNROLL
      for (int start = 0; start < Tiling::k_steps; start += run) {
        WEFT_UNROLL
        for (int i = 0; i < (promoted ? 0 : Repeats); ++i) partial[i] = {};
        multiply_steps<Atom, Values>(partial, left, right, {first, start, start + run}, false);
        const auto rhs_scale = detail::scales_of(rhs, 0, start);
        WEFT_UNROLL
        for (int i = 0; i < Repeats; ++i) {
          const auto lhs_scale = detail::scales_of(lhs, first + i, start);
          if constexpr (Atom::asynchronous) {
            if (i == 0) detail::wgmma_wait<0>();
            if (i == 0) pin<Values>(partial);
          }
          Subtile& sums = accumulator_[first + i];
          WEFT_UNROLL
          for (int j = 0; j < Values; ++j) {
            if constexpr (detail::LacksScales<Lhs> || detail::LacksScales<Rhs>) {
              sums[j] = detail::multiply_add(partial[i][j], lhs_scale(j) * rhs_scale(j), sums[j]);
            } else {
              sums[j] += partial[i][j];
            }
          }
          if constexpr (promoted) pin<Values>(sums);
        }
      }
    }
  }

  // Unless `adds`, the first wgmma overwrites the sums, which saves clearing them.
  template <class By, int Values = Subtile::size, int Repeats, class Lhs, class Rhs>
  WEFT_DEVICE static void multiply_steps(Subtile (&sums)[Repeats], const Lhs& lhs, const Rhs& rhs, Steps steps,
                                         [[maybe_unused]] bool adds) {
    if constexpr (By::asynchronous) detail::wgmma_fence();
    WEFT_UNROLL
    for (int step = steps.start; step < steps.end; ++step) {
      const auto& wide = rhs(0, step);
      WEFT_UNROLL
      for (int i = 0; i < Repeats; ++i) {
        if constexpr (By::asynchronous) {
          By::multiply(detail::first_of<Values>(sums[i]), lhs(steps.first_repeat + i, step), wide,
                       adds || step > steps.start);
        } else {
          By::multiply(sums[i], lhs(steps.first_repeat + i, step), wide);
        }
      }
    }
    if constexpr (By::asynchronous) detail::wgmma_commit();
  }

  // Each step is made while the one before it runs, in the registers of the one before that.
  template <int Values>
  WEFT_DEVICE void multiply_by_step(const auto& left, const auto& right) {
    static_assert(lag > 0 && Tiling::k_steps % 2 == 0);
    WEFT_UNROLL
    for (int step = 0; step < Tiling::k_steps; ++step) {
      if (step > 0) wait_for_previous();
      auto& made = made_[step % 2];
      WEFT_UNROLL
      for (int i = 0; i < Tiling::repeats; ++i) {
        made[i] = left(i, step);
        WEFT_UNROLL
        for (int w = 0; w < made[i].size; ++w) detail::pin_register(made[i][w]);
      }
      multiply_steps<Atom, Values>(
          accumulator_.subtiles, [&](int i, int) -> const auto& { return made[i]; }, right, {0, step, step + 1},
          step > 0 || products_ > 0);
    }
    ++products_;
  }

  template <class Share, class T, class Operand>
  WEFT_DEVICE detail::RegisterOperand<Share> held(const Operand& operand) const {
    const auto result = detail::RegisterOperand<Share>::from(detail::fragments_of<Share, T, false>(operand, place_));
    if constexpr (detail::is_shared_tile<Operand>) detail::fence_any_async_proxy();
    return result;
  }

  template <int Values>
  WEFT_DEVICE static void pin(Subtile& sums) {
    WEFT_UNROLL
    for (int j = 0; j < Values; ++j) detail::pin_register(sums[j]);
  }

  template <int Values = Subtile::size, int Repeats>
  WEFT_DEVICE static void pin(Subtile (&sums)[Repeats]) {
    WEFT_UNROLL
    for (int i = 0; i < Repeats; ++i) pin<Values>(sums[i]);
  }

  struct Partial {
    Subtile subtiles[1];
  };
  struct NoPartial {};

  WarpPlace place_;
  Accumulator accumulator_{};
  std::conditional_t<promoted, Partial, NoPartial> partial_{};
  Array<Array<detail::Words<16>, Tiling::repeats>, 2> made_{};
  int products_ = 0;  // since the last clear
};

}  // namespace weft
