// The host's side of the emulator. Its devices are what emulator::settings() says, and a launch returns when its kernel
// has ended, with the kernel's fault if it had one.
#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include <weft/arch/devices.hpp>
#include <weft/arch/kernel.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/emulator/launch.hpp>
#include <weft/emulator/settings.hpp>

namespace weft {
namespace detail {

inline constexpr Target emulated_target = Target::WEFT_EMULATE;

// As under HIP, gfx942 has no list of its own.
constexpr bool builds_for(Target target) {
  return target == (emulated_target == Target::gfx942 ? oldest_target : emulated_target);
}

constexpr int capability_of(Target target) {
  if (is_amd(target)) return amd_capability_of(target);
  if (capabilities_of(target).tma) return target == Target::sm90 ? 90 : target == Target::sm120 ? 120 : 100;
  return target == Target::sm89 ? 89 : 80;
}

// sm80 stands for an A100, and every other target for its smallest GPU.
inline constexpr int emulated_shared_bytes = emulated_target == Target::sm80
                                                 ? capabilities_of(emulated_target).most_shared_bytes
                                                 : capabilities_of(emulated_target).shared_bytes;

// What Kernel::function points to.
struct EmulatedEntry {
  void (*run)(const void* arguments);
  int resident_blocks;
};

inline Status check_ordinal(int ordinal) {
  const int devices = emulator::settings().devices;
  if (ordinal >= 0 && ordinal < devices) return {};
  return {StatusCode::runtime_error,
          text("could not find a GPU: the emulator has ", devices, ", and no device ", ordinal)};
}

inline Result<int> current_device() {
  if (Status status = check_ordinal(emulator::settings().device); !status.ok()) return status;
  return emulator::settings().device;
}

inline Result<DeviceInfo> device_info(int ordinal) {
  if (Status status = check_ordinal(ordinal); !status.ok()) return status;
  const emulator::Settings& settings = emulator::settings();
  return DeviceInfo{ordinal, capability_of(emulated_target), settings.multiprocessors,
                    settings.shared_bytes > 0 ? settings.shared_bytes : emulated_shared_bytes,
                    for_amd && emulated_target != Target::gfx90a ? min(8, settings.multiprocessors) : 1};
}

// Another limit on clusters stands for another context.
inline Result<DeviceInfo> device_of(Stream /*stream*/) {
  const Result<DeviceInfo> whole = device_info(emulator::settings().device);
  DeviceInfo info = whole.value();
  info.context_id = static_cast<std::uint64_t>(emulator::settings().largest_cluster);
  return {info, whole.status()};
}

// On NVIDIA, a kernel gets over 48 KB of shared memory only on the devices for which it was loaded.
class SharedAllowances {
 public:
  static constexpr int default_bytes = 48 * 1024;

  static SharedAllowances& of_process() {
    static auto& allowances = *new SharedAllowances;  // A call may come after static objects have been destroyed.
    return allowances;
  }

  void grant(const Kernel& kernel, int ordinal) {
    if (covers(kernel, ordinal)) return;
    const std::scoped_lock lock(mutex_);
    granted_.emplace_back(kernel.function, ordinal);
  }

  bool covers(const Kernel& kernel, int ordinal) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [function, device] : granted_) {
      if (function == kernel.function && device == ordinal) return true;
    }
    return for_amd || kernel.shared_bytes <= default_bytes;
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<const void*, int>> granted_;
};

inline Result<LoadedKernel> load_kernel(const Kernel& kernel, const DeviceInfo& device) {
  if (kernel.target == Target::sm90 && emulated_target != Target::sm90) {
    return unsupported("the kernel is for sm90: compile this file with -DWEFT_EMULATE=sm90");
  }
  if (Status status = check_target(kernel.target, device); !status.ok()) return status;
  if (kernel.shared_bytes > device.shared_bytes) {
    return Status(StatusCode::runtime_error, text("could not load a kernel: it needs ", kernel.shared_bytes,
                                                  " bytes of shared memory, and the device has ", device.shared_bytes));
  }
  SharedAllowances::of_process().grant(kernel, device.ordinal);

  // A kernel is taken to use all the registers that its bounds allow and, on NVIDIA, to start early as on Hopper.
  LoadedKernel loaded{kernel, !for_amd};
  const int fitting =
      (device.shared_bytes + shared_bytes_reserved) / max(kernel.shared_bytes + shared_bytes_reserved, 1);
  const int resident = min(fitting, static_cast<const EmulatedEntry*>(kernel.function)->resident_blocks);
  for (int size = 1; size <= (capabilities_of(kernel.target).clusters ? max_cluster_blocks : 1); ++size) {
    loaded.resident_clusters[size] =
        size <= emulator::settings().largest_cluster ? max(resident * device.multiprocessors / size, 1) : 0;
  }
  return loaded;
}

inline Status run_on_current_device(const emulation::Grid& grid) {
  const Result<DeviceInfo> device = device_info(emulator::settings().device);
  return device.ok() ? emulation::run_grid(grid, device.value().shared_bytes) : device.status();
}

inline Status launch_kernel(const LoadedKernel& loaded, int blocks, int cluster, Stream /*stream*/,
                            const void* arguments) {
  const Kernel& kernel = loaded.kernel;
  if (!SharedAllowances::of_process().covers(kernel, emulator::settings().device)) {
    return {StatusCode::runtime_error,
            text("could not launch a kernel: it was not loaded for device ", emulator::settings().device)};
  }
  const auto& entry = *static_cast<const EmulatedEntry*>(kernel.function);
  return run_on_current_device(
      {.run = entry.run,
       .context = arguments,
       .blocks = blocks,
       .threads = kernel.threads,
       .shared_bytes = kernel.shared_bytes,
       .cluster = cluster,
       .has = capabilities_of(kernel.target),
       .starts_early = loaded.waits_for_previous,
       .resident_blocks = entry.resident_blocks,
       .arguments = {static_cast<const std::byte*>(arguments), static_cast<std::size_t>(kernel.argument_bytes)}});
}

template <class Body>
static Kernel kernel_of() {
  using Arguments = typename Body::Arguments;
  static constexpr EmulatedEntry entry{
      [](const void* arguments) { Body::run(*static_cast<const Arguments*>(arguments)); }, Body::resident_blocks};
  return {&entry, Body::target, Body::threads, Body::shared_bytes, sizeof(Arguments), &load_kernel, &launch_kernel};
}

inline Status encode_tensor_map(TensorMap& map, const TensorMapSpec& spec) {
  static_assert(sizeof(emulation::EncodedMap) <= sizeof map);
  return emulation::encode_tensor_map(&map, spec);
}

}  // namespace detail

template <class... Parameters, class... Arguments>
Status launch(void (*kernel)(Parameters...), const Launch& how, const Arguments&... arguments) {
  const auto call = [&] { kernel(arguments...); };
  return detail::run_on_current_device({.run = [](const void* context) { (*static_cast<decltype(&call)>(context))(); },
                                        .context = &call,
                                        .blocks = how.blocks,
                                        .threads = how.threads,
                                        .shared_bytes = how.shared_bytes,
                                        .cluster = how.cluster,
                                        .has = capabilities_of(detail::emulated_target)});
}

}  // namespace weft
