// A device and a kernel, as the host sees them.
//
// Each translation unit has its own architecture flags and its own meaning of the null stream, and each shared library
// may have its own copy of the GPU's runtime. So every function that names a kernel or calls the runtime is `static`,
// and the code that units share reaches those through pointers. An unnamed namespace would not do: nvcc gives its
// members external linkage, under a name that two builds of one file have in common.
#pragma once

#include <cstdint>

#include <weft/arch/stream.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/interface/status.hpp>

namespace weft::detail {

// A GPU, or the part of one that a green context has.
struct DeviceInfo {
  int ordinal = 0;
  int capability = 0;  // 90 for sm_90, and 0x942 for gfx942
  int multiprocessors = 0;
  int shared_bytes = 0;              // the most that a block can have
  int dies = 1;                      // each has an L2 of its own, and consecutive blocks cycle through them
  int withheld_multiprocessors = 0;  // those of the GPU that the context lacks
  void* context = nullptr;           // CUDA's
  std::uint64_t context_id = 0;      // which, unlike its address, no later context gets

  friend bool operator==(const DeviceInfo&, const DeviceInfo&) = default;
};

struct LoadedKernel;

// A __global__ function.
struct Kernel {
  const void* function = nullptr;
  Target target = Target::automatic;
  int threads = 0;
  int shared_bytes = 0;
  int argument_bytes = 0;  // on the host
  // The caller has checked that the device has the kernel's target and enough shared memory.
  Result<LoadedKernel> (*load)(const Kernel& kernel, const DeviceInfo& device) = nullptr;
  // `arguments` points to the body's Arguments, which are copied.
  Status (*launch)(const LoadedKernel& loaded, int blocks, int cluster, Stream stream, const void* arguments) = nullptr;
};

// A kernel that a device can run.
struct LoadedKernel {
  Kernel kernel{};
  bool waits_for_previous = false;  // so it may be launched before the previous kernel has ended
  // By the number of blocks in a cluster: how many clusters the device runs at once.
  Array<int, max_cluster_blocks + 1> resident_clusters{};

  Status launch(int blocks, int cluster, Stream stream, const void* arguments) const {
    return kernel.launch(*this, blocks, cluster, stream, arguments);
  }
};

}  // namespace weft::detail
