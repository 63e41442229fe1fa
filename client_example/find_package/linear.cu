#include "linear.hpp"

#include <weft/gemm.hpp>

std::vector<weft::Config> Linear::instances() const { return weft::instances(x, weight, y); }

std::size_t Linear::workspace_size() const { return weft::workspace_size(x, weight, y); }

weft::Status Linear::run(const weft::Config& instance, const weft::Options& options) const {
  return weft::gemm_with(instance, x, weight, y, options);
}
