#include <vector>

#include <weft/arch/arch.hpp>
#include <weft/arch/devices.hpp>
#include <weft/block/cluster.hpp>

#include "test/harness/operation_case.hpp"

namespace weft::test {

std::vector<Config> sample_of(const std::vector<Config>& instances) {
  static Random random(1);
  const detail::DeviceInfo device = detail::device_info(0).value();
  std::vector<Config> sample;
  for (const Config& config : instances) {
    const bool runs = detail::check_target(config.target, device).ok() &&
                      detail::ClusterLayout::size_of(config.cluster) <= device.multiprocessors;
    if (runs && (!support::emulated || random.one_in(config == unscheduled(config) ? 2 : 12))) sample.push_back(config);
  }
  return sample;
}

}  // namespace weft::test
