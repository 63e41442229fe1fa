// How a call says what to do with each subtile of C before it is stored.
//
// A fusion is a step, a chain of two fusions, or a gate between two. Each has `traits`, gives its tensors by number,
// and applies itself to a register tile. That tile is alpha * a * b + beta * c after any reduction over K, as floats,
// or as int32 if C is.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/epilogue/fusion/extra_tensor.hpp>

namespace weft {
namespace detail {

// How the two halves of a gated B lie.
enum class Halves : std::uint8_t { none, side_by_side, interleaved };

// A bit for each of a fusion's tensors.
using TensorSet = std::uint64_t;

WEFT_HOST_DEVICE constexpr bool contains(TensorSet set, int tensor) { return (set >> tensor & 1) != 0; }

WEFT_HOST_DEVICE constexpr int count_below(TensorSet set, int end) {
  int count = 0;
  for (int tensor = 0; tensor < end; ++tensor) count += contains(set, tensor) ? 1 : 0;
  return count;
}

template <class Fusion, int I>
using TensorAt = std::remove_cvref_t<decltype(Fusion::template tensor<I>(*static_cast<Fusion*>(nullptr)))>;

// Whether it is read, and has an element for each of the product's.
template <class Extra>
inline constexpr bool is_full_input = Extra::by_row && Extra::by_column && !Extra::mapped && !Extra::traits.written;

struct FusionTraits {
  int tensors = 0;
  int tensors_before_gate = 0;
  int matrices = 0;
  int staged = 0;
  int columns = 1;  // of C, that a subtile must have side by side
  Halves halves = Halves::none;
  bool on_tiles = false;  // A function sees more than one element.
  bool only_scalars = true;
  bool mapped = false;
  bool periodic = false;  // A matrix's columns repeat along C's.
  bool writes = false;
  bool reduces = false;
  bool doubles = false;  // A tensor has those.

  WEFT_HOST_DEVICE constexpr FusionTraits operator+(const FusionTraits& next) const {
    return {.tensors = tensors + next.tensors,
            .tensors_before_gate = next.halves != Halves::none ? tensors : tensors_before_gate,
            .matrices = matrices + next.matrices,
            .staged = staged + next.staged,
            .columns = max(columns, next.columns),
            .halves = max(halves, next.halves),
            .on_tiles = on_tiles || next.on_tiles,
            .only_scalars = only_scalars && next.only_scalars,
            .mapped = mapped || next.mapped,
            .periodic = periodic || next.periodic,
            .writes = writes || next.writes,
            .reduces = reduces || next.reduces,
            .doubles = doubles || next.doubles};
  }

  // How many of B's columns make one of C's.
  WEFT_HOST_DEVICE constexpr int sources() const { return halves == Halves::none ? 1 : 2; }
  // A tile takes its columns from so many ranges of B's, and has a multiple of column_span of them.
  WEFT_HOST_DEVICE constexpr int ranges() const { return halves == Halves::side_by_side ? 2 : 1; }
  WEFT_HOST_DEVICE constexpr int column_span() const {
    return sources() * max(columns, halves == Halves::interleaved ? 8 : 1);
  }
  // Whether it is the same wherever a subtile starts, and has no effect but its result.
  WEFT_HOST_DEVICE constexpr bool by_elements() const { return !on_tiles && !mapped && staged == 0 && sources() == 1; }
  WEFT_HOST_DEVICE constexpr bool bare() const { return tensors == 0 && !on_tiles && sources() == 1; }
};

// As a variable template with designated initialisers, this would crash the compiler of CUDA 12.4.
template <class Extra>
WEFT_HOST_DEVICE constexpr FusionTraits traits_of_tensor() {
  constexpr bool matrix = Extra::by_row && Extra::by_column;
  FusionTraits traits;
  traits.tensors = 1;
  traits.matrices = matrix ? 1 : 0;
  traits.staged = Extra::traits.staged ? 1 : 0;
  traits.only_scalars = !Extra::by_row && !Extra::by_column && !Extra::traits.written;
  traits.mapped = Extra::mapped && (Extra::by_column || Extra::traits.written);
  traits.periodic = matrix && Extra::Columns::period > 0;
  traits.writes = Extra::traits.written;
  traits.reduces = Extra::traits.reduces;
  traits.doubles = std::is_same_v<typename Extra::Value, double>;
  return traits;
}

template <int I, class T>
WEFT_HOST_DEVICE T& item(TupleItem<I, T>& held) {
  return held.value;
}

template <int I, class T>
WEFT_HOST_DEVICE const T& item(const TupleItem<I, T>& held) {
  return held.value;
}

// Turning a float into an int32 C would silently truncate it.
template <class Number, class T, class Layout>
WEFT_DEVICE RegisterTile<Number, Layout> as_numbers(const RegisterTile<T, Layout>& tile) {
  static_assert(std::is_integral_v<T> || !std::is_integral_v<Number>, "for an int32 C, an epilogue must give integers");
  if constexpr (std::is_same_v<T, Number>) {
    return tile;
  } else {
    return tile.template convert<Number>();
  }
}

// As a step's Columns, this says that its function takes one element, and one value of each tensor.
inline constexpr int by_element = 0;

template <class Function, int Columns, class... Extras>
struct Step {
  static constexpr FusionTraits traits =
      (FusionTraits{.columns = max(Columns, 1), .on_tiles = Columns != by_element} + ... + traits_of_tensor<Extras>());

  Function function;
  Tuple<Extras...> extras;

  template <int I, class Self>
  WEFT_HOST_DEVICE static auto& tensor(Self& self) {
    return item<I>(self.extras);
  }

  // Its tensors are the whole fusion's from number Start on. `ready` has those that are already in registers.
  template <int Start, class Tile, class At, class Ready>
  WEFT_DEVICE auto apply(const Tile& x, const At& at, [[maybe_unused]] const Ready& ready) const {
    if constexpr (std::is_same_v<Step, Step<Identity, by_element>>) {
      return x;
    } else {
      return start<Start>(x, at.template with_columns<traits.columns>(at.corner.column), ready,
                          IndicesBelow<sizeof...(Extras)>{});
    }
  }

 private:
  WEFT_HOST_DEVICE static constexpr int staged_below(int end) {
    const bool staged[] = {Extras::traits.staged..., false};
    int count = 0;
    for (int i = 0; i < end; ++i) count += staged[i] ? 1 : 0;
    return count;
  }

  template <int Start, class Tile, class At, class Ready, int... I>
  WEFT_DEVICE auto start(const Tile& x, const At& at, const Ready& ready, Indices<I...> all) const {
    return run<Start>(x, at, ready, all, item<I>(extras).start(at)...);
  }

  template <int Start, class Tile, class At, class Ready, int... I, class... States>
  WEFT_DEVICE auto run(const Tile& x, const At& at, [[maybe_unused]] const Ready& ready, Indices<I...>,
                       States... states) const {
    const auto result = call(x, at, open<I, Start>(at, states, ready)...);
    (item<I>(extras).close(at, states), ...);
    return result;
  }

  template <int I, int Start, class At, class State, class Ready>
  WEFT_DEVICE auto open(const At& at, State& state, [[maybe_unused]] const Ready& ready) const {
    if constexpr (contains(Ready::tensors, Start + I)) {
      return ready.template open<Start + I>();
    } else if constexpr (staged_below(I + 1) > staged_below(I)) {
      return StagedReader<typename At::Layout>{{}, at.past_staged(staged_below(I)).staged.first + at.own.row};
    } else {
      return item<I>(extras).open(at, state);
    }
  }

  template <class Tile, class At, class... Opened>
  WEFT_DEVICE auto call(Tile x, [[maybe_unused]] const At& at, const Opened&... opened) const {
    if constexpr (Columns == by_element) {
      return x.map([&](auto value, const auto&... others) { return function(value, others...); }, opened.load()...);
    } else {
      return function(x, at, opened...);
    }
  }
};

using NoStep = Step<Identity, by_element>;

template <class First, class Second>
struct Chain {
  static constexpr FusionTraits traits = First::traits + Second::traits;

  First first;
  Second second;

  template <int I, class Self>
  WEFT_HOST_DEVICE static auto& tensor(Self& self) {
    if constexpr (I < First::traits.tensors) {
      return First::template tensor<I>(self.first);
    } else {
      return Second::template tensor<I - First::traits.tensors>(self.second);
    }
  }

  template <int Start, class Tile, class At, class Ready>
  WEFT_DEVICE auto apply(const Tile& x, const At& at, const Ready& ready) const {
    return second.template apply<Start + First::traits.tensors>(first.template apply<Start>(x, at, ready),
                                                                at.past_staged(First::traits.staged), ready);
  }
};

template <class Given>
inline constexpr bool is_fusion = false;
template <class Function, int Columns, class... Extras>
inline constexpr bool is_fusion<Step<Function, Columns, Extras...>> = true;
template <class First, class Second>
inline constexpr bool is_fusion<Chain<First, Second>> = true;

// Whether it is all in its member `function`.
template <class Fusion>
inline constexpr bool is_functor = false;
template <class Function>
inline constexpr bool is_functor<Step<Function, by_element>> = true;

// B, which has n columns, in the order in which the fusion wants them multiplied.
template <class Fusion, class Tiled, class B>
auto viewed_for(const B& b, [[maybe_unused]] std::int64_t n) {
  if constexpr (Fusion::traits.ranges() > 1) {
    return Fusion::template view<Tiled>(b, n);
  } else {
    return b;
  }
}

template <class Given>
auto as_fusion(const Given& given) {
  if constexpr (is_fusion<Given>) {
    return given;
  } else {
    return Step<Given, by_element>{given, {}};
  }
}

template <class First, class Second>
auto join(const First& first, const Second& second) {
  constexpr int sources = First::traits.sources() * Second::traits.sources();
  static_assert(sources <= 2, "an epilogue has at most one gate");
  if constexpr (std::is_same_v<First, NoStep>) {
    return second;
  } else if constexpr (std::is_same_v<Second, NoStep> || sources > 2) {
    return first;
  } else if constexpr (sources == 1) {
    return Chain<First, Second>{first, second};
  } else if constexpr (First::traits.sources() == 2) {
    return first.followed_by(second);
  } else {
    return second.preceded_by(first);
  }
}

}  // namespace detail

// function(x, at, tensors...) gets a subtile of C as a register tile, and returns what takes its place. The subtile has
// a multiple of Columns columns, and starts at one.
template <int Columns = 1, class Function, class... Tensors>
auto on_tiles(const Function& function, const Tensors&... tensors) {
  static_assert(Columns >= 1 && Columns <= 256 && (Columns & (Columns - 1)) == 0,
                "the Columns of on_tiles are a power of two up to 256");
  return detail::Step<Function, Columns, decltype(detail::extra_of(tensors))...>{function,
                                                                                 tuple(detail::extra_of(tensors)...)};
}

// function(x, one value of each tensor) for each element. It may also run beyond C's edges, where its result is
// dropped.
template <class Function, class... Tensors>
auto fuse(const Function& function, const Tensors&... tensors) {
  static_assert((... && !decltype(detail::extra_of(tensors))::traits.written),
                "fuse only reads its tensors: give outputs and reductions to on_tiles");
  return detail::Step<Function, detail::by_element, decltype(detail::extra_of(tensors))...>{
      function, tuple(detail::extra_of(tensors)...)};
}

// Each epilogue gets the result of the one before it, unrounded.
template <class First, class... Others>
auto chain(const First& first, const Others&... others) {
  if constexpr (sizeof...(Others) == 0) {
    return detail::as_fusion(first);
  } else {
    return detail::join(detail::as_fusion(first), chain(others...));
  }
}

}  // namespace weft
