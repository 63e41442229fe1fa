// Starts a kernel that is built from the tile layer.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <weft/device/launch/device_kernels.hpp>
#include <weft/kernel/argument.hpp>

namespace weft {

// The shared memory that a block can have on every GPU of the default target. On AMD, NamedBarrier takes some.
static constexpr int max_shared_bytes = capabilities_of(default_target).shared_bytes - (detail::for_amd ? 64 : 0);

struct KernelTraits {
  int threads = 0;
  int cluster = 1;          // blocks. They form a cluster only from Hopper on.
  int resident_blocks = 1;  // that must fit on a multiprocessor together
  // The kernel calls wait_for_previous_kernel itself, in each thread before that touches global memory.
  bool starts_early = false;
  // The oldest that it runs on. fp8 needs sm89 or gfx950, and its FNUZ types gfx942.
  Target target = detail::oldest_target;
};

struct Grid {
  std::int64_t blocks = 1;
  bool persistent = false;  // launch no more of them than the GPU runs at once: see block_count
  Stream stream = nullptr;
};

namespace detail {

template <class K>
struct KernelBody {
  using Arguments = K;
  using Shared = typename K::Shared;
  static constexpr KernelTraits traits = K::traits;
  static constexpr Target target = traits.target;
  static constexpr bool fp8 = target == Target::gfx942;
  static constexpr int threads = traits.threads;
  static constexpr int resident_blocks = traits.resident_blocks;
  static constexpr int shared_bytes = sizeof(Shared);

  static_assert(threads > 0 && threads <= 1024 && threads % warp_size == 0,
                "a kernel's traits.threads is whole warps, and at most 1024");
  static_assert(traits.cluster >= 1 && traits.cluster <= max_cluster_blocks, "a kernel's traits.cluster is 1 to 8");
  static_assert(is_amd(target) == for_amd,
                "a kernel's traits.target is another vendor's than this file is compiled for");
  static_assert(std::is_trivially_copyable_v<K>,
                "a kernel's members are copied to the GPU, so they must be trivially copyable");
  static_assert(std::is_trivially_default_constructible_v<Shared>,
                "nothing constructs a kernel's Shared, so it must have no initialisers");

  WEFT_DEVICE static void run(const K& kernel) {
    prepare_named_barriers();
    if constexpr (!traits.starts_early) wait_for_previous_kernel();
    kernel(*reinterpret_cast<Shared*>(held_shared_memory()));
  }
};

inline Status check_grid(const Grid& grid, int cluster) {
  if (grid.blocks < 0 || grid.blocks % cluster != 0) {
    return invalid_argument("the grid has ", grid.blocks,
                            " blocks, but needs at least 0, and a multiple of the cluster's ", cluster);
  }
  if (!grid.persistent && grid.blocks > std::numeric_limits<int>::max()) {
    return unsupported("the grid has ", grid.blocks, " blocks, but holds at most 2^31 - 1");
  }
  return {};
}

inline Status start(Kernel kernel, int cluster, const Grid& grid, const DeviceKernels& device, bool has_clusters,
                    const void* arguments) {
  if (has_clusters) kernel.target = best_target_for(device.info());  // so that its clusters are counted
  const Result<LoadedKernel> loaded = device.load(kernel);
  if (!loaded.ok()) return loaded.status();
  // Code for an older GPU knows nothing of clusters.
  const int formed = has_clusters && loaded.value().waits_for_previous ? cluster : 1;
  const int resident = loaded.value().resident_clusters[formed] * formed;
  if (resident == 0) {
    return unsupported("a cluster of ", formed, " such blocks does not fit the ", device.info().multiprocessors,
                       " multiprocessors of this context");
  }
  const std::int64_t most = grid.persistent ? max(resident / cluster, 1) * cluster : grid.blocks;
  return loaded.value().launch(static_cast<int>(min(grid.blocks, most)), formed, grid.stream, arguments);
}

template <class K, int... I, class... Arguments>
K make_kernel([[maybe_unused]] LaunchContext& context, Indices<I...>, const Arguments&... arguments) {
  return K{argument_of(arguments, context, I + 1)...};
}

}  // namespace detail

// K is a struct with `traits`, a type Shared for its shared memory, and a device function operator()(Shared&) const.
// The arguments become its members, in order: a view becomes a TileSource, a TileSink or a Feed, once it has been
// checked.
template <class K, class... Arguments>
static Status launch(const Grid& grid, const Arguments&... arguments) {
  using Body = detail::KernelBody<K>;
  static_assert(Body::shared_bytes <= capabilities_of(default_target).most_shared_bytes,
                "a kernel's Shared is larger than a block's shared memory: take fewer stages or smaller tiles");
  if (Status status = detail::check_grid(grid, K::traits.cluster); !status.ok() || grid.blocks == 0) return status;
  const Result<detail::DeviceKernels> device = detail::kernels_for(grid.stream);
  if (!device.ok()) return device.status();

  const Capabilities gpu =
      capabilities_of(detail::for_amd ? Body::target : detail::best_target_for(device.value().info()));
  detail::LaunchContext context{.has_tma = gpu.tma};
  const K kernel = detail::make_kernel<K>(context, detail::IndicesBelow<sizeof...(Arguments)>{}, arguments...);
  if (!context.status.ok()) return context.status;
  return detail::start(detail::kernel_of<Body>(), K::traits.cluster, grid, device.value(), gpu.clusters, &kernel);
}

}  // namespace weft
