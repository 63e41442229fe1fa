// The constants of the cost model.
#pragma once

#include <weft/core/release.hpp>

// Fitted on an H100 to rank instances (docs/performance.md says how), so they are not quite the hardware's own.
// Other GPUs, AMD's too, use them for want of their own.
// Times are in microseconds, and rates are per microsecond.
namespace weft::detail::fitted {

// Multiply-adds on one multiprocessor, and what slows them. K counts in 2 bytes, whatever the element.
inline constexpr double wgmma_rate = 3.516e6;
inline constexpr double mma_rate = 2e6;  // also MFMA's, which is about an MI300X's rating
inline constexpr double unpacked_direct_mma_rate = 3.145e5;
inline constexpr double fma_rate = 3e5;
inline constexpr double wgmma_from_ring = 1.187;
inline constexpr double narrow_wgmma = 4.169;  // as if it were so much wider
inline constexpr double idle_power = 0.105;    // how much of an idle share comes back as clock
inline constexpr double lockstep = 1.068;      // under multicast
inline constexpr double promotion = 1.15;      // with one or two warpgroups, whose pauses leave gaps
inline constexpr double promotion_by_three = 1.04;
inline constexpr double fp8_mma = 2;  // Hopper converts its operands to f16
inline constexpr double any_alignment = 2.032;
inline constexpr double through_registers = 1.943;

// Bytes into one multiprocessor, and how long the first takes.
inline constexpr double tma_rate = 1.504e5;
inline constexpr double thread_rate = 7.338e4;
inline constexpr double tma_latency = 1.091;
inline constexpr double thread_latency = 1.473;
inline constexpr double load_lockstep = 1.13;  // under multicast
inline constexpr double crowding = 2.027;
inline constexpr double store_rate = 1.9e4;  // out of it, while all others store too

// Bytes from memory, and what changes them.
inline constexpr double memory_rate = 3.328e6;
inline constexpr double pair_rate = 7.865e4;  // into the two multiprocessors that share a port
inline constexpr double reread = 0.2981;
inline constexpr double mma_ring_traffic = 0.9422;
inline constexpr double small_l1_traffic = 1.2;  // replaces mma_ring_traffic where another kernel has shrunk the L1
inline constexpr double wgmma_ring_traffic = 1.04;
inline constexpr double neighbour_gain = 0.01685;
inline constexpr double imbalance = 0.2146;
inline constexpr double a_l2_rate = 5.989e6;
inline constexpr double distinct_rows = 12.49;  // of tiles; with fewer, neighbours ask for the same A
inline constexpr double b_l2_rate = 6.607e7;
inline constexpr double overlap = 3.355;
inline constexpr double realign_rate = 5.292e6;

// Once in a launch, or for each element of a tile.
inline constexpr double launch = 0.7872;
inline constexpr double first_multiply = 0.1053;
inline constexpr double multicast_launch = 0.1971;
inline constexpr double workspace_launch = 1.278;
inline constexpr double split_doubling = 1.118;
inline constexpr double split_doubling_mma = 1.3;
inline constexpr double split_wave = 3.134;
inline constexpr double split_element = 4.823e-5;
inline constexpr double partial_read = 7.789e-5;
inline constexpr double partial_written = 3.537e-5;
inline constexpr double stored_element = 3.566e-5;
inline constexpr double promoted_element = 3e-5;
inline constexpr double stored_subtile = 0.1211;
inline constexpr double last_element = 6.229e-5;

// For a quantised B, whose kernels are so short that what is small beside the others' loads shows.
namespace quantised {

// Elements of B that one multiprocessor converts, and its multiply-adds, which hardly overlap that.
inline constexpr double mma_conversion_rate = 6.505e4;
inline constexpr double wgmma_conversion_rate = 4.603e4;
inline constexpr double mma_rate = 6.624e6;
inline constexpr double wgmma_rate = 5.575e6;
inline constexpr double wgmma_overlap = 2.562;
inline constexpr double few_warps = 2.027;  // it is slower by this over the number of them
inline constexpr double from_ring = 1.169;

inline constexpr double pair_rate = 6.678e4;
inline constexpr double crowding = 0.6213;
inline constexpr double split_doubling_mma = 0.8227;
inline constexpr double warps_meet = 0.3898;  // to add a tile's accumulators
inline constexpr double multicast_launch = 1.072;

}  // namespace quantised

// For fp8 with block scales.
namespace block_scaled {

inline constexpr double folding_alone = 1.852;  // a single warpgroup leaves the tensor cores idle while it folds
inline constexpr double warps_meet = 0.2086;
inline constexpr double row = 0.007851;  // of a tile, once in a launch
inline constexpr double split_doubling = 0.9637;

}  // namespace block_scaled

}  // namespace weft::detail::fitted
