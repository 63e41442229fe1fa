// Which kernels the current device can run. Each host thread asks the runtime once and remembers, so nothing is shared
// between threads and nothing is locked.
#pragma once

#include <cstddef>
#include <vector>

#include <weft/arch/arch.hpp>
#include <weft/arch/devices.hpp>
#include <weft/core/status.hpp>

namespace weft::detail {

class DeviceKernels {
 public:
  // It stays valid until this thread next calls current().
  static Result<DeviceKernels*> current() {
    thread_local std::vector<DeviceKernels> devices;
    const Result<int> ordinal = current_device();
    if (!ordinal.ok()) return ordinal.status();
    const Result<DeviceInfo> info = device_info(ordinal.value());
    if (!info.ok()) return info.status();
    for (DeviceKernels& known : devices) {
      if (known.info_ == info.value()) return &known;
    }
    devices.emplace_back().info_ = info.value();
    return &devices.back();
  }

  [[nodiscard]] const DeviceInfo& info() const { return info_; }

  Result<LoadedKernel> load(const Kernel& kernel) {
    for (const Entry& entry : entries_) {
      if (entry.function == kernel.function) return entry.loaded;
    }
    Result<LoadedKernel> loaded = load_afresh(kernel);
    // An error of the runtime may pass, but a refusal stands.
    if (loaded.status().code() != StatusCode::runtime_error) entries_.push_back({kernel.function, loaded});
    return loaded;
  }

 private:
  struct Entry {
    const void* function;
    Result<LoadedKernel> loaded;
  };

  Result<LoadedKernel> load_afresh(const Kernel& kernel) const {
    if (Status status = check_target(kernel.target, info_); !status.ok()) return status;
    if (kernel.shared_bytes > info_.shared_bytes) {
      return unsupported("the kernel needs ", kernel.shared_bytes, " bytes of shared memory, but this GPU has ",
                         info_.shared_bytes);
    }
    return load_kernel(kernel, info_);
  }

  DeviceInfo info_{};
  std::vector<Entry> entries_;
};

}  // namespace weft::detail
