// The form of grouped_gemm: a list of products whose views are in device memory.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/device/call/list_entries.hpp>
#include <weft/device/call/request.hpp>
#include <weft/operand/listed.hpp>

namespace weft::detail {

template <Role role>
struct OperandInEntry {
  static constexpr bool is_a = role == Role::a;

  template <class Entry>
  WEFT_HOST_DEVICE auto operator()(const Entry& product) const {
    if constexpr (role == Role::a) {
      return operand_of<role>(product.a);
    } else if constexpr (role == Role::b) {
      return operand_of<role>(product.b);
    } else {
      return operand_of<role>(product.c);
    }
  }
};

template <class Entry>
struct ProductList : OneProduct {
  static constexpr bool grouped = true;
  static constexpr bool listed = true;

  const Entry* list;
  Entries taken = Entries::all;

  static constexpr bool shares_tiles(const Config&) { return false; }

  template <class, Config config, bool ByWholeWarps>
  using Map = GroupTileMap<ListedExtents<Entry>, config.tile.m, ByWholeWarps>;

  template <class M>
  M map(const Schedule& schedule, const Problem& problem, Shape tile) const {
    return M(schedule, entries(problem, tile), schedule.resident_clusters);
  }

  [[nodiscard]] ListedExtents<Entry> entries(const Problem& problem, Shape tile) const {
    return {list, taken, problem.k > 0, problem.fault, BasicDivisor<int>(tile.n), BasicDivisor<int>(tile.k)};
  }
};

// What the aligned entries' launch needs in the workspace.
struct ListWorkspace {
  TensorMap* a_maps = nullptr;
  TensorMap* b_maps = nullptr;
  PreparedExtents extents{};
};

template <class Entry>
struct MappedProductList : ProductList<Entry> {
  PreparedExtents prepared;
  LoadedKernel maps_kernel{};

  template <class, Config config, bool ByWholeWarps>
  using Map = GroupTileMap<PreparedExtents, config.tile.m, ByWholeWarps>;

  template <class M>
  M map(const Schedule& schedule, const Problem&, Shape) const {
    return M(schedule, prepared, schedule.resident_clusters);
  }

  template <class Arguments>
  Status prepare(const Arguments& gemm, const Problem& problem, Shape tile, Stream stream) const {
    using Maps = ListMapsKernel<Entry>;
    typename Maps::Arguments arguments{
        .sides = {{gemm.a.whole_box, gemm.a.operand.maps, gemm.a.box_outer, gemm.a.operand.k_major}},
        .entries = this->entries(problem, tile),
        .prepared = prepared,
        .count = static_cast<int>(problem.products)};
    if constexpr (requires { gemm.b.whole_box; })
      arguments.sides[1] = {gemm.b.whole_box, gemm.b.operand.maps, gemm.b.box_outer, false};
    return maps_kernel.launch(2 * ceil_div(arguments.count, Maps::threads), 1, stream, &arguments);
  }
};

// How a kernel copies its entries. All but the first take only those that are aligned.
enum class ListCopy : std::uint8_t { elements, vectors, tma };

template <ListCopy copy, class A, class B, class C, class Function>
auto make_list_call(const Product<A, B, C>* list, const Function& epilogue, const ListWorkspace& workspace = {}) {
  using Entry = Product<A, B, C>;
  using Found = decltype(first_mistake<A, B, C, Function, true, true>());
  if constexpr (Mistake<Found>) {
    return Found{};
  } else {
    constexpr bool aligned = copy != ListCopy::elements;
    using Form = std::conditional_t<copy == ListCopy::tma, MappedProductList<Entry>, ProductList<Entry>>;
    Form form{};
    form.list = list;
    form.taken = aligned ? Entries::aligned : Entries::all;
    if constexpr (copy == ListCopy::tma) form.prepared = workspace.extents;
    return Call<ListedOperand<Entry, OperandInEntry<Role::a>, aligned>,
                ListedOperand<Entry, OperandInEntry<Role::b>, aligned>,
                ListedOperand<Entry, OperandInEntry<Role::c>, aligned>,
                ListedOperand<Entry, OperandInEntry<Role::c_transposed>, aligned>, decltype(as_fusion(epilogue)), Form>{
        {{}, list, workspace.a_maps}, {{}, list, workspace.b_maps}, {{}, list, nullptr},
        {{}, list, nullptr},          as_fusion(epilogue),          form};
  }
}

template <Mistake CallType>
Result<Problem> make_list_problem(const CallType&, std::int64_t, const Options&) {
  return Problem{};
}

template <class CallType>
Result<Problem> make_list_problem(const CallType& call, std::int64_t count, const Options& options) {
  if (count < 0 || count > max_group_extent)
    return invalid_argument("the list has ", count, " products, but must have 0 to ", max_group_extent);
  if (count == 0) return Problem{};
  const auto address = reinterpret_cast<std::uintptr_t>(call.form.list);
  if (address == 0 || address % 8 != 0)
    return invalid_argument("the pointer to the list must be aligned to 8 bytes, and not null");

  // The selector needs some extents.
  constexpr std::int64_t guess = 1024;
  const Problem problem{.m = guess * count,
                        .n = guess,
                        .k = options.alpha == 0 ? 0 : guess,
                        .a = call.a.memory(),
                        .b = call.b.memory(),
                        .products = count,
                        .grouped = true,
                        .fault = options.fault};
  Status status =
      first_failure({check_options(options, CallType::kind), check_epilogue_tensors(call, problem, options)});
  if (!status.ok()) return status;
  const std::int64_t bytes = count * static_cast<std::int64_t>(sizeof *call.form.list);
  if (overlap(memory_of(options.workspace), {call.form.list, 1, 1, bytes, bytes})) {
    return invalid_argument("the workspace must not overlap the list");
  }
  return problem;
}

}  // namespace weft::detail
