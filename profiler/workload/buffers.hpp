// One shape's data on the device.
#pragma once

#include <cstddef>
#include <vector>

#include "profiler/workload/workload.hpp"
#include "support/reference/formula.hpp"
#include "support/runtime/device.hpp"

namespace weft::profiler {

class Buffers {
 public:
  // B exists in equal copies that total `rotation_bytes`, so that no launch finds its own in the cache.
  Buffers(const Workload& workload, const Extents& shape, std::size_t rotation_bytes, Stream stream);

  [[nodiscard]] int copies_of_b() const { return copies_; }
  [[nodiscard]] support::Formula formula(int copy) const;

 private:
  support::Formula first_;
  int copies_;
  std::vector<support::DeviceBuffer> memory_;
};

}  // namespace weft::profiler
