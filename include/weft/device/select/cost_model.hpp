// How long a launch will take. It knows no shapes: only the bytes and the products of the busiest block, and what all
// the blocks ask of the L2 and of memory.
#pragma once

#include <weft/core/integers.hpp>
#include <weft/device/select/cost_inputs.hpp>
#include <weft/device/select/fitted_costs.hpp>

namespace weft::detail {

class CostModel {
 public:
  CostModel(const CostInputs& inputs, const Costs& costs) : in_(inputs), costs_(costs) {}

  [[nodiscard]] double microseconds() const {
    const double power = costs_.overlap;
    const double overlapped = __builtin_pow(__builtin_pow(loop(), power) + __builtin_pow(memory(), power), 1 / power);
    return overlapped + l2() + start() + end() + reduction() + realignment();
  }

 private:
  // These are ratios of instructions or of the hardware's sizes, and are not fitted.
  static constexpr double fma_slowness = 7;
  static constexpr double gathering_slowness = 6;  // of a direct B that is not packed
  static constexpr double wgmma_rows = 64;
  static constexpr double warpgroup = 4;
  static constexpr double accumulator_bytes = 4;

  // Nearly the longer of two things that go on together.
  static double longer(double x, double y) { return __builtin_sqrt(__builtin_sqrt(x * x * x * x + y * y * y * y)); }
  static double sharply_longer(double x, double y) { return __builtin_sqrt(longer(x * x, y * y)); }

  // A row of a box that crosses a line of 128 bytes is two requests, and the L2 no longer merges those of neighbouring
  // blocks. One that starts within a sector of 32 bytes also takes one more of those.
  [[nodiscard]] double requests(double alignment) const {
    return 1 + costs_.misaligned * (alignment >= 128 ? 0 : alignment >= 64 ? 1 : alignment >= 32 ? 1.6 : 3);
  }

  [[nodiscard]] double area() const { return in_.tile_m * in_.tile_n; }
  [[nodiscard]] double width() const { return in_.swapped > 0 ? in_.tile_m : in_.tile_n; }
  [[nodiscard]] double peers() const { return in_.cluster_m * in_.cluster_n; }

  // Bytes of a K block, and of a tile of C.
  [[nodiscard]] double a_block() const { return min(in_.m, in_.tile_m) * in_.tile_k * in_.a_bytes; }
  [[nodiscard]] double b_block() const { return min(in_.n, in_.tile_n) * in_.tile_k * in_.b_bytes; }
  [[nodiscard]] double c_tile() const { return min(in_.m, in_.tile_m) * min(in_.n, in_.tile_n) * in_.c_bytes; }

  // Bytes of the whole call, and how many times the L2 is asked for them.
  [[nodiscard]] double all_a() const { return in_.batches * in_.m * in_.k * in_.a_bytes; }
  [[nodiscard]] double all_b() const { return in_.distinct_bs * in_.n * in_.k * in_.b_bytes; }
  [[nodiscard]] double a_reads() const { return __builtin_ceil(in_.tiles_n / in_.cluster_n); }
  [[nodiscard]] double b_reads() const {
    return max(__builtin_ceil(in_.tiles_m / in_.cluster_m) / in_.distinct_bs, 1.0);
  }

  [[nodiscard]] double multiplying() const {
    const double products = area() * in_.tile_k * in_.a_bytes / 2;
    const double direct = 1 + in_.direct_b * costs_.direct;
    double time = products * direct / costs_.wgmma_rate;
    if (in_.wgmma == 0) {
      const double slowness = in_.fma > 0 ? fma_slowness : in_.direct_b > in_.packed_b ? gathering_slowness : 1;
      time = products * slowness / costs_.mma_rate;
    }
    time *= 1 + in_.unaligned * costs_.unaligned;
    time *= 1 + in_.promoted * (1 + in_.block_scaled) * costs_.folding * warpgroup / (in_.warps * in_.sharing);
    if (in_.quantised == 0) return time;
    const double rate = in_.wgmma > 0 ? costs_.wgmma_conversion_rate : costs_.mma_conversion_rate;
    return longer(time, in_.tile_n * in_.tile_k * direct * (1 + costs_.few_warps / (in_.warps * in_.sharing)) / rate);
  }

  // A K block is written to shared memory once, and wgmma reads its right operand for every 64 rows of the left one.
  // That, and not the tensor cores, bounds any tile up to 128 x 128.
  [[nodiscard]] double through_shared_memory() const {
    const double lhs = area() / width();
    const double rows = lhs / wgmma_rows * width() + (in_.direct_b + in_.quantised > 0 ? 0 : lhs);
    return (a_block() + (1 - in_.direct_b) * b_block() + in_.wgmma * rows * in_.tile_k * in_.a_bytes) /
           costs_.shared_rate;
  }

  [[nodiscard]] double loading_by_threads() const {
    return (in_.tma > 0 ? in_.direct_b * b_block() : a_block() + b_block()) / costs_.thread_load_rate;
  }

  // Blocks start while the previous kernel still runs, so they double up on the multiprocessors that it left idle.
  [[nodiscard]] double sharing() const {
    const bool crowded = in_.sharing < in_.room && peers() * in_.cluster_k == 1 && 2 * in_.blocks > in_.multiprocessors;
    return in_.sharing + (crowded ? costs_.crowding : 0);
  }

  [[nodiscard]] double k_block() const {
    const double longest = sharply_longer(sharply_longer(multiplying(), through_shared_memory()), loading_by_threads());
    const double busy = longest + costs_.shared_power * through_shared_memory();
    const double waiting = longer(costs_.load / max(in_.depth - in_.wgmma, 1.0), costs_.k_block);
    return sharply_longer(sharing() * busy, waiting) * (1 + costs_.lockstep * __builtin_log2(peers()));
  }

  [[nodiscard]] double warps_meet() const { return in_.k_warps > 1 ? costs_.warps_barrier : 0; }

  // A tile's store overlaps the next tile, but for its awaited bytes. A cluster that splits K starts afresh.
  [[nodiscard]] double loop() const {
    const double between = in_.wgmma * costs_.next_tile + in_.awaited_bytes / costs_.store_rate + warps_meet() +
                           (in_.cluster_k > 1 ? costs_.launch + costs_.cluster_barrier : 0);
    const double later_tiles = in_.iterations - 1;
    return longer(in_.k_blocks * k_block() + later_tiles * between, later_tiles * in_.sharing * store());
  }

  [[nodiscard]] double store() const {
    const double pattern = (1 + (requests(in_.c_alignment) - 1) / 4) * (1 + in_.transposed_c * costs_.transposing);
    return c_tile() * pattern / costs_.store_rate;
  }

  // The L2 is seldom the limit, but each byte that it delivers makes the loads later and the clock lower. Neighbours in
  // a single row of tiles ask for the same A, and it merges their requests if they are whole lines.
  [[nodiscard]] double l2() const {
    const bool merges = in_.tiles_m <= in_.cluster_m && in_.a_alignment >= 128;
    const double a = all_a() * a_reads() * requests(in_.a_alignment) / (merges ? 2 : 1);
    return (a + all_b() * b_reads() * requests(in_.b_alignment)) / costs_.l2_rate;
  }

  // A call that fuses tensors is a layer of a model, and starts while some other kernel ends. Its blocks then fill each
  // multiprocessor as that comes free, and find the L1 as small as the other kernel's shared memory has left it.
  [[nodiscard]] double memory() const {
    constexpr double with_small_l1 = 1.25;
    const double a_and_c = all_a() + in_.batches * in_.m * in_.n * in_.c_bytes;
    const double missed = 1 / (1 + __builtin_pow(costs_.cached_bytes / a_and_c, 4));
    const double others = (a_and_c + all_a() * costs_.reread * __builtin_log2(a_reads())) * missed;
    const bool streams = in_.direct_b > in_.wgmma;
    // The blocks that share one of several Bs run at the same time.
    const double rereads = in_.distinct_bs > 1 ? 0 : costs_.reread * __builtin_log2(b_reads());
    const double pattern =
        streams ? (in_.follows_others > 0 ? with_small_l1 : 1) : 1 + costs_.scattered / in_.cluster_n;
    return max((all_b() * (1 + rereads) * pattern + others) / costs_.memory_rate, busiest_pair());
  }

  // With a few more blocks than pairs, most of the memory's rate goes unused.
  [[nodiscard]] double busiest_pair() const {
    const double blocks =
        in_.follows_others > 0 ? min(2 * in_.room, in_.blocks) : __builtin_ceil(2 * in_.blocks / in_.multiprocessors);
    return blocks * in_.k_blocks * b_block() / (b_reads() * in_.cluster_m) / costs_.pair_rate;
  }

  // Blocks that leave room for the next kernel's also compete with them.
  [[nodiscard]] double start() const {
    const double multicast = in_.quantised + in_.block_scaled > 0 ? costs_.scaled_multicast : costs_.multicast;
    return costs_.launch + (peers() > 1 ? multicast : 0) + (a_block() + b_block()) / costs_.shared_rate +
           (in_.room > 1 ? costs_.company * in_.blocks / in_.multiprocessors : 0);
  }

  // A narrowed tile still rounds all of its kernel's accumulators.
  [[nodiscard]] double end() const {
    return warps_meet() + in_.staged_c * costs_.staging + store() * in_.widest / width() +
           in_.blocks * c_tile() / costs_.write_rate;
  }

  [[nodiscard]] double reduction() const {
    const double partials = area() / width() * in_.widest * accumulator_bytes;
    if (in_.cluster_k > 1) {
      return costs_.cluster_barrier * __builtin_log2(in_.cluster_k) + partials / costs_.exchange_rate;
    }
    if (in_.split_k > 1) return costs_.second_kernel + in_.blocks * partials / costs_.workspace_rate;
    if (in_.partials_read == 0) return 0;
    return costs_.second_kernel / 2 + partials * (in_.partials_read + in_.partials_written / 2) / costs_.exchange_rate;
  }

  [[nodiscard]] double realignment() const {
    return in_.realigned_bytes == 0 ? 0 : costs_.second_kernel + in_.realigned_bytes / costs_.memory_rate;
  }

  const CostInputs& in_;
  const Costs& costs_;
};

inline double predicted_microseconds(const CostInputs& inputs) { return CostModel(inputs, Costs{}).microseconds(); }

}  // namespace weft::detail
