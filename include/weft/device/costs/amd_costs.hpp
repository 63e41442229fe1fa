// The cost model's constants for AMD's GPUs, none of which has been timed. The rates come from AMD's data sheets, and
// the latencies and shares are the H100's.
#pragma once

#include <initializer_list>

#include <weft/arch/kernel.hpp>
#include <weft/arch/targets.hpp>
#include <weft/device/costs/fitted_costs.hpp>

namespace weft::detail {

struct DataSheet {
  double gigahertz;
  double multiply_adds;  // of 16 bits, by one multiprocessor in a cycle
  double shared_bytes;   // the same
  double terabytes;      // from memory, in a second
  double cache_megabytes;
};

// The GPU to which the constants were fitted.
inline constexpr DataSheet h100_sheet{1.83, 2048, 128, 3.35, 50};

// One die of an MI250X, an MI300X and an MI355X.
inline constexpr DataSheet gfx90a_sheet{1.7, 512, 128, 1.64, 8};
inline constexpr DataSheet gfx942_sheet{2.1, 1024, 128, 5.3, 256};
inline constexpr DataSheet gfx950_sheet{2.4, 2048, 256, 8, 256};

// A fitted rate is not quite the hardware's own, so it is scaled by the ratio of the two sheets.
constexpr Costs costs_from(const DataSheet& sheet) {
  const double clock = sheet.gigahertz / h100_sheet.gigahertz;
  const double memory = sheet.terabytes / h100_sheet.terabytes;
  Costs costs;
  costs.wgmma_rate *= clock * sheet.multiply_adds / h100_sheet.multiply_adds;
  costs.mma_rate = costs.wgmma_rate;  // MFMA is how these GPUs reach their peak.
  costs.shared_rate *= clock * sheet.shared_bytes / h100_sheet.shared_bytes;
  for (double* rate : {&costs.mma_conversion_rate, &costs.request_rate, &costs.thread_load_rate, &costs.store_rate,
                       &costs.exchange_rate}) {
    *rate *= clock;
  }
  for (double* rate : {&costs.memory_rate, &costs.workspace_rate, &costs.misaligned_rate}) *rate *= memory;
  costs.cached_bytes *= sheet.cache_megabytes / h100_sheet.cache_megabytes;
  return costs;
}

constexpr Costs costs_for(const DeviceInfo& device) {
  if (!for_amd) return {};
  return costs_from(device.capability == amd_capability_of(Target::gfx950)   ? gfx950_sheet
                    : device.capability == amd_capability_of(Target::gfx942) ? gfx942_sheet
                                                                             : gfx90a_sheet);
}

}  // namespace weft::detail
