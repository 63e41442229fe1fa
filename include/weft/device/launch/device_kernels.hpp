// Which kernels a device can run. Each host thread asks the runtime once and remembers, so nothing is shared between
// threads and nothing is locked.
#pragma once

#include <cstddef>
#include <vector>

#include <weft/arch/arch.hpp>
#include <weft/arch/devices.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/core/per_thread.hpp>

namespace weft::detail {

class DeviceKernels {
 public:
  struct Known {
    const void* function;
    DeviceInfo device;
    Result<LoadedKernel> loaded;
  };

  DeviceKernels() = default;
  // Without `known`, it remembers nothing.
  DeviceKernels(const DeviceInfo& info, std::vector<Known>* known) : info_(info), known_(known) {}

  [[nodiscard]] const DeviceInfo& info() const { return info_; }

  Result<LoadedKernel> load(const Kernel& kernel) const {
    if (known_ == nullptr) return load_afresh(kernel);
    for (const Known& entry : *known_) {
      if (entry.function == kernel.function && entry.device == info_) return entry.loaded;
    }
    Result<LoadedKernel> loaded = load_afresh(kernel);
    if (known_->size() == capacity) known_->clear();
    // An error of the runtime may pass, but a refusal stands.
    if (loaded.status().code() != StatusCode::runtime_error) known_->push_back({kernel.function, info_, loaded});
    return loaded;
  }

 private:
  // A program may go on making new contexts.
  static constexpr std::size_t capacity = 4096;

  Result<LoadedKernel> load_afresh(const Kernel& kernel) const {
    if (Status status = check_target(kernel.target, info_); !status.ok()) return status;
    if (kernel.shared_bytes > info_.shared_bytes) {
      return unsupported("the kernel needs ", kernel.shared_bytes, " bytes of shared memory, but this GPU has ",
                         info_.shared_bytes);
    }
    return kernel.load(kernel, info_);
  }

  DeviceInfo info_{};
  std::vector<Known>* known_ = nullptr;
};

// Of the device that a stream's kernels run on.
static inline Result<DeviceKernels> kernels_for(Stream stream) {
  const Result<DeviceInfo> info = device_of(stream);
  if (!info.ok()) return info.status();
  return DeviceKernels(info.value(), per_thread<std::vector<DeviceKernels::Known>>());
}

// For a kernel that needs no choosing.
template <class Body>
static Result<LoadedKernel> load_for(Stream stream) {
  const Result<DeviceKernels> device = kernels_for(stream);
  return device.ok() ? device.value().load(kernel_of<Body>()) : device.status();
}

}  // namespace weft::detail
