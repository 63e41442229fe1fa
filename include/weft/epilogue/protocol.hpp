// What takes a finished tile from the accumulators to C: what it declares and has, and what a pipeline may ask of it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <weft/block/cluster.hpp>
#include <weft/core/interface/config.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/core/plan.hpp>
#include <weft/schedule/work.hpp>

namespace weft {
namespace detail {

// The slots that Work speaks of. Under stream-K there is a counter for each, which is 0 when the kernel starts.
struct WorkspaceSlots {
  void* partials = nullptr;
  int* counters = nullptr;
};

// What a reduction goes over: C, or a batch of them, or one whose rows are in groups.
struct ReducedExtents {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t products = 1;
  const std::int32_t* offsets = nullptr;
};

}  // namespace detail

// As an epilogue's lead, this is a tile's first K block.
inline constexpr int whole_tile = 0x7FFFFFFF;

struct EpilogueTraits {
  // Its two regions of the shared-memory plan.
  Region<std::byte> partials{};
  Region<std::byte> staging{};
  // Whether it adds up a tile whose K was split over a block's warps, over a cluster, or through the workspace. A
  // config that needs what it lacks is refused.
  bool splits_warps = false;
  bool splits_cluster = false;
  bool splits_workspace = false;
  // It has expect(work), which comes during a tile's last K block, and resume(k), which comes in K block k of the next.
  bool overlaps = false;
  int awaited_bytes = 0;    // of each tile, that must leave before the next one can start: for the selector
  bool approaches = false;  // It has approach(work), which may come lead() K blocks before a tile's end.
  // The rows (m) and columns (n) on which it applies a fusion at a time. With none, it takes only a functor.
  Shape subtile{};
};

// Real is double for a C of double.
template <class Fusion, class Real = float>
struct EpilogueOptions {
  Real alpha;
  Real beta;
  detail::WorkspaceSlots workspace;
  std::int64_t rows;  // of C
  std::int64_t columns;
  Fusion fusion;
};

namespace detail {

template <class C, class Fusion>
using OptionsFor = EpilogueOptions<Fusion, RealOf<typename C::Value>>;

}  // namespace detail

// Where a warp finds itself.
struct EpiloguePlace {
  std::byte* partials;
  std::byte* staging;
  const ClusterPlace& cluster;
  int warp;
};

// Every multiplying warp calls write for each tile, and finish before the block exits.
template <class E, class Tiled, class C, class Fusion>
concept EpiloguePolicy =
    requires(E epilogue, const C& c, const detail::OptionsFor<C, Fusion>& options, Status& status,
             const typename E::Arguments& arguments, const EpiloguePlace& place,
             typename Tiled::Accumulators& accumulators, const Work& work) {
      { E::traits } -> std::convertible_to<EpilogueTraits>;
      { E::arguments(c, options, status) } -> std::same_as<typename E::Arguments>;
      E(arguments, place);
      epilogue.write(accumulators, work);
      epilogue.finish();
    } &&
    E::traits.overlaps == requires(E epilogue, const Work& work) { epilogue.expect(work); } &&
    E::traits.overlaps == requires(E epilogue) { epilogue.resume(0); } &&
    (!E::traits.approaches || requires(E epilogue, const Work& work) {
      epilogue.approach(work);
      { epilogue.lead() } -> std::convertible_to<int>;
    });

namespace detail {

// An epilogue as a pipeline gets it, if it does not overlap.
template <class E>
struct WithoutOverlap : E {
  using E::E;
  WEFT_DEVICE void expect(const Work&) const {}
  WEFT_DEVICE void resume(int) const {}
};

template <class T>
WEFT_HOST_DEVICE constexpr Region<std::byte> in_bytes(Region<T> region) {
  return {region.count * bytes_of<T>, region.alignment, region.phases};
}

}  // namespace detail
}  // namespace weft
