// What the types of a call's views and epilogue must satisfy. They are checked before anything else uses them.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weft/device/call/block_scaled_views.hpp>
#include <weft/device/call/functor_checks.hpp>
#include <weft/device/call/views.hpp>
#include <weft/formats/quantised/matrix.hpp>
#include <weft/grid/element_checks.hpp>

namespace weft::detail {

enum class ViewKind : std::uint8_t { none, pointer, matrix, packed, tensor };

// What a view's type says. Its kind is that of the innermost view.
struct ViewFacts {
  ViewKind kind = ViewKind::none;
  bool quantised = false;
  bool takes_fp8 = false;  // as A, if it is quantised
  bool is_const = false;
  bool row_major = false;
  bool elementwise = false;
  bool bad_operation = false;
  int rank = 2;
  int batches = 0;  // how often it has been through batched()
  int groups = 0;   // and through grouped()
  int groups_along_k = 0;
  int gathers = 0;
  int scatters = 0;
  bool gathers_groups = false;  // A gather has been applied to groups.
  int block_width = 0;          // of its block scales, if it has any
  int under_scales = 0;         // how many wrappers it had by then
  bool bad_scales = false;

  [[nodiscard]] constexpr int wrappers() const { return batches + groups + groups_along_k + gathers + scatters; }
};

template <class View>
struct ViewTraits {
  static constexpr ViewFacts facts() {
    return {.kind = std::is_pointer_v<std::decay_t<View>> ? ViewKind::pointer : ViewKind::none};
  }
};

template <class T, Layout Order>
struct ViewTraits<Matrix<T, Order>> {
  static constexpr ViewFacts facts() {
    return {.kind = ViewKind::matrix, .is_const = std::is_const_v<T>, .row_major = Order == Layout::row_major};
  }
};

template <class T>
struct ViewTraits<PackedMatrix<T>> {
  static constexpr ViewFacts facts() { return {.kind = ViewKind::packed}; }
};

template <class T, Quantisation quantisation>
struct ViewTraits<QuantisedMatrix<T, quantisation>> {
  static constexpr ViewFacts facts() {
    return {.kind = ViewKind::packed, .quantised = true, .takes_fp8 = takes_fp8(quantisation)};
  }
};

template <class T, class D, int Alignment>
struct ViewTraits<Tensor<T, D, Space::global, Alignment>> {
  using Given = Tensor<T, D, Space::global, Alignment>;

  static constexpr ViewFacts facts() {
    return {.kind = ViewKind::tensor,
            .is_const = std::is_const_v<T>,
            .row_major = Given::vector_width(D::rank - 1) >= Given::vector_width(0),
            .rank = D::rank};
  }
};

template <class View>
struct ViewTraits<Result<View>> : ViewTraits<View> {};

template <class View, class Operation>
struct ViewTraits<Elementwise<View, Operation>> {
  static constexpr ViewFacts facts() {
    ViewFacts facts = ViewTraits<View>::facts();
    facts.elementwise = true;
    if constexpr (sees_device_code<Operation>) {
      facts.bad_operation = std::is_same_v<ResultOf<Operation, float&>, NotCallable>;
    }
    return facts;
  }
};

template <class View>
struct ViewTraits<Batch<View>> {
  static constexpr ViewFacts facts() {
    ViewFacts facts = ViewTraits<View>::facts();
    ++facts.batches;
    return facts;
  }
};

template <class View>
struct ViewTraits<Grouped<View>> {
  static constexpr ViewFacts facts() {
    ViewFacts facts = ViewTraits<View>::facts();
    ++facts.groups;
    return facts;
  }
};

template <class View>
struct ViewTraits<GroupedAlongK<View>> {
  static constexpr ViewFacts facts() {
    ViewFacts facts = ViewTraits<View>::facts();
    ++facts.groups_along_k;
    return facts;
  }
};

template <class View, bool Written>
struct ViewTraits<Indexed<View, Written>> {
  static constexpr ViewFacts facts() {
    ViewFacts facts = ViewTraits<View>::facts();
    facts.gathers_groups = facts.groups > 0;
    ++(Written ? facts.scatters : facts.gathers);
    return facts;
  }
};

template <class>
inline constexpr bool is_float_matrix = false;
template <class T, Layout Order>
inline constexpr bool is_float_matrix<Matrix<T, Order>> = std::is_same_v<const T, const float>;
template <class View>
inline constexpr bool is_float_matrix<Batch<View>> = is_float_matrix<View>;

template <class View, class Scales, int Width>
struct ViewTraits<BlockScaled<View, Scales, Width>> {
  static constexpr ViewFacts facts() {
    ViewFacts facts = ViewTraits<View>::facts();
    facts.bad_scales = !is_float_matrix<Scales> || ViewTraits<Scales>::facts().batches != facts.batches;
    facts.under_scales = facts.block_width > 0 ? -1 : facts.wrappers();
    facts.block_width = Width;
    return facts;
  }
};

template <int Reported>
constexpr BrokenRule block_scale_rules(const ViewFacts& a, const ViewFacts& b, const ViewFacts& c, bool listed) {
  if (a.block_width + b.block_width + c.block_width == 0) return {};
  const auto last = [](const ViewFacts& view) { return view.block_width == 0 || view.under_scales == view.wrappers(); };
  const auto matrix = [](const ViewFacts& view) { return view.kind == ViewKind::matrix && !view.elementwise; };
  WEFT_RULE(c.block_width == 0, "C cannot be block_scaled: the epilogue block_scales writes C with scales");
  WEFT_RULE(!listed && a.groups_along_k == 0, "block_scaled goes with neither grouped_gemm's list nor groups along K");
  WEFT_RULE(matrix(a) && (matrix(b) || (b.quantised && b.block_width == 0)),
            "block_scaled takes a row-major or column-major matrix, and the other operand is one too, or quantised");
  WEFT_RULE(last(a) && last(b), "block_scaled comes last, and once: give block_scaled(grouped(a, offsets), scales)");
  WEFT_RULE(!a.bad_scales && !b.bad_scales, "block scales are a float matrix, and a batch if their matrix is one");
  WEFT_RULE(a.block_width <= 1, "each row of A has scales of its own: only B takes block_scaled<128>");
  return {};
}

template <int Reported>
constexpr BrokenRule index_rules(const ViewFacts& a, const ViewFacts& b, const ViewFacts& c) {
  const auto sound = [](const ViewFacts& view) {
    return view.gathers + view.scatters == 0 || (view.gathers + view.scatters == 1 && view.kind == ViewKind::matrix &&
                                                 view.row_major && view.batches + view.groups_along_k == 0);
  };
  WEFT_RULE(a.scatters + b.gathers + b.scatters + c.gathers == 0, "only A takes gather(), and only C scatter()");
  WEFT_RULE(sound(a) && sound(c), "gather and scatter take one row-major matrix, and cannot be batched");
  WEFT_RULE(!a.gathers_groups, "A must be gathered before it is grouped: give grouped(gather(...), offsets)");
  return {};
}

template <int Reported>
constexpr BrokenRule k_group_rules(const ViewFacts& a, const ViewFacts& b, const ViewFacts& c) {
  WEFT_RULE(a.groups_along_k == 1 && a.kind == ViewKind::matrix && !a.row_major && a.batches + a.groups == 0,
            "A must be one column-major matrix to be grouped along K");
  WEFT_RULE(b.kind == ViewKind::matrix && b.row_major && b.batches == 0,
            "B must be one row-major matrix when A is grouped along K");
  WEFT_RULE(c.batches > 0, "C must be batched when A is grouped along K, with a matrix for each group");
  return {};
}

// `listed` is for the entries of grouped_gemm.
template <int Reported = no_rule>
constexpr BrokenRule view_rules(const ViewFacts& a, const ViewFacts& b, const ViewFacts& c, bool listed) {
  WEFT_RULE(a.kind != ViewKind::pointer, "A must be a view, not a pointer: give weft::row_major(a, m, k) or col_major");
  WEFT_RULE(b.kind != ViewKind::pointer, "B must be a view, not a pointer: give weft::row_major(b, k, n) or col_major");
  WEFT_RULE(c.kind != ViewKind::pointer, "C must be a view, not a pointer: give weft::row_major(c, m, n) or col_major");
  WEFT_RULE(a.kind != ViewKind::none, "A must come from row_major, col_major, elementwise, im2col or global_tensor");
  WEFT_RULE(a.kind != ViewKind::packed, "A cannot be packed or quantised: only B can");
  WEFT_RULE(a.rank == 2 && b.rank == 2 && c.rank == 2,
            "A, B and C, as tensors, must have two dimensions: merge the others");
  WEFT_RULE(b.kind != ViewKind::none,
            "B must come from row_major, col_major, elementwise, global_tensor, pack or open_packed. What quantised "
            "and the readers of checkpoints give goes through pack first");
  WEFT_RULE(c.kind == ViewKind::matrix || c.kind == ViewKind::tensor,
            "C must come from row_major, col_major or global_tensor");
  WEFT_RULE(!c.is_const, "C is written, so its elements must not be const");
  WEFT_RULE(!c.elementwise, "C cannot be elementwise: give its operation as the epilogue");
  WEFT_RULE(!a.bad_operation && !b.bad_operation,
            "the operation of an elementwise A or B needs a const operator() that takes one float");

  if (const BrokenRule broken = block_scale_rules<Reported>(a, b, c, listed)) return broken;

  const auto single = [](const ViewFacts& view) { return view.kind != ViewKind::tensor && view.wrappers() == 0; };
  WEFT_RULE(!listed || !b.quantised, "B cannot be quantised in grouped_gemm's list: use weft::grouped");
  WEFT_RULE(!listed || (!a.elementwise && !b.elementwise), "A and B cannot be elementwise in grouped_gemm's list");
  WEFT_RULE(!listed || (single(a) && single(b) && single(c)), "A, B and C are single matrices in grouped_gemm's list");

  WEFT_RULE(b.groups + c.groups + b.groups_along_k + c.groups_along_k == 0,
            "B and C cannot be grouped: only A takes grouped(), and C gets its groups");
  WEFT_RULE(a.batches <= 1 && b.batches <= 1 && c.batches <= 1, "A, B and C can each be batched only once");
  if (const BrokenRule broken = index_rules<Reported>(a, b, c)) return broken;
  if (a.groups_along_k > 0) return k_group_rules<Reported>(a, b, c);
  if (a.groups == 0) {
    WEFT_RULE(c.batches > 0 || a.batches == 0, "C must be batched when A is");
    WEFT_RULE(c.batches > 0 || b.batches == 0, "C must be batched when B is, unless A is grouped");
    return {};
  }
  WEFT_RULE(a.groups == 1 && a.batches == 0 && a.row_major,
            "A must be one matrix that is contiguous along K to be grouped");
  WEFT_RULE(b.batches > 0, "B must be batched when A is grouped, with a matrix for each group");
  WEFT_RULE(c.batches == 0 && c.row_major && c.kind == ViewKind::matrix,
            "C must be one row-major matrix when A is grouped");
  return {};
}

template <Role role, class View>
using ValueOf = typename decltype(operand_of<role>(std::declval<const View&>()))::Value;

template <int Line>
struct BadViews {
  static void report() { view_rules<Line>({}, {}, {}, false); }
};

template <class A, class B, class C, int Line>
struct BadElements {
  static void report() { element_rules<A, B, C, Line>(false); }
};

template <int Line>
struct BadFunctor {
  static void report() { functor_rules<Line>({}, false); }
};

struct NoMistake {};

// CallsFunctor is false under a user's Policies::Epilogue, which may use the functor as it likes.
template <class A, class B, class C, class Function, bool Listed, bool CallsFunctor>
auto first_mistake() {
  constexpr int of_views =
      view_rules(ViewTraits<A>::facts(), ViewTraits<B>::facts(), ViewTraits<C>::facts(), Listed).line;
  if constexpr (of_views != no_rule) {
    return BadViews<of_views>{};
  } else {
    using ValueA = ValueOf<Role::a, A>;
    constexpr ViewFacts b = ViewTraits<B>::facts();
    constexpr bool converted = b.quantised && (is_half<ValueA> || (is_fp8<ValueA> && b.takes_fp8));
    using ValueB = std::conditional_t<converted, ConvertedFor<ValueA>, ValueOf<Role::b, B>>;
    using ValueC = ValueOf<Role::c, C>;
    constexpr bool block_scaled = ViewTraits<A>::facts().block_width + b.block_width > 0;
    constexpr int of_elements = element_rules<ValueA, ValueB, ValueC>(block_scaled).line;
    if constexpr (of_elements != no_rule) {
      return BadElements<ValueA, ValueB, ValueC, of_elements>{};
    } else {
      constexpr int of_functor = functor_rules(functor_facts<Function, ValueC, CallsFunctor>(), Listed).line;
      return std::conditional_t<of_functor != no_rule, BadFunctor<of_functor>, NoMistake>{};
    }
  }
}

}  // namespace weft::detail
