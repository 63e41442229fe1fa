// The cost model behind a C interface, for script/fit.py.
#include <cstddef>

#include <weft/device/costs/cost_model.hpp>

extern "C" void weft_predict(const weft::detail::Costs* costs, const weft::detail::CostInputs* inputs,
                             std::size_t count, double* microseconds) {
  for (std::size_t i = 0; i < count; ++i) microseconds[i] = weft::detail::CostModel(inputs[i], *costs).microseconds();
}
