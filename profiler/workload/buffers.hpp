// One shape's data on the device.
#pragma once

#include <cstddef>
#include <vector>

#include "instances/device.hpp"
#include "profiler/workload/formula.hpp"
#include "profiler/workload/workload.hpp"

namespace weft::profiler {

class Buffers {
 public:
  // B exists in equal copies that total `rotation_bytes`, so that no launch finds its own in the cache.
  Buffers(const Workload& workload, const Extents& shape, std::size_t rotation_bytes, Stream stream);

  [[nodiscard]] int copies_of_b() const { return copies_; }
  [[nodiscard]] Formula formula(int copy) const;

 private:
  Formula first_;
  int copies_;
  std::vector<catalog::DeviceBuffer> memory_;
};

}  // namespace weft::profiler
