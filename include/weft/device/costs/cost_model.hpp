// How long a launch will take. It knows no shapes: only the bytes and the products of the busiest block, and what all
// the blocks ask of the L2 and of memory.
#pragma once

#include <weft/core/integers.hpp>
#include <weft/device/costs/cost_inputs.hpp>
#include <weft/device/costs/fitted_costs.hpp>

namespace weft::detail {

class CostModel {
 public:
  CostModel(const CostInputs& inputs, const Costs& costs) : in_(inputs), costs_(costs) {}

  [[nodiscard]] double microseconds() const {
    return longer(loop(), memory()) + misaligned_reads() + start() + end() + reduction() + realignment();
  }

 private:
  // These are ratios of instructions or of the hardware's sizes, or were timed by themselves. They are not fitted.
  static constexpr double fma_slowness = 15;  // against the tensor cores' products of 16 bits, as are the next two
  static constexpr double double_slowness = 16;
  static constexpr double split_float_slowness = 6.9;
  // A warp's loads of fragments take as long as so many more accumulators.
  static constexpr double fragment_area = 600;
  static constexpr double wgmma_rows = 64;
  static constexpr double warpgroup = 4;
  static constexpr double accumulator_bytes = 4;
  static constexpr double idle_warps = 1.2;  // of a multiprocessor, that wait for a barrier under fma

  // Nearly the longer of two things that go on together.
  static double longer(double x, double y) { return __builtin_sqrt(__builtin_sqrt(x * x * x * x + y * y * y * y)); }

  // A row of a box that crosses a line of 128 bytes is two requests, and the L2 no longer merges those of neighbouring
  // blocks. One that starts within a sector of 32 bytes also takes one more of those.
  static double misalignment(double bytes) { return bytes >= 128 ? 0 : bytes >= 64 ? 1 : bytes >= 32 ? 1.6 : 3; }

  [[nodiscard]] double area() const { return in_.tile_m * in_.tile_n; }
  [[nodiscard]] double width() const { return in_.swapped > 0 ? in_.tile_m : in_.tile_n; }
  [[nodiscard]] double lhs_rows() const { return area() / width(); }
  [[nodiscard]] double peers() const { return in_.cluster_m * in_.cluster_n; }
  [[nodiscard]] double cluster_size() const { return peers() * in_.cluster_k; }
  [[nodiscard]] double blocks_each() const { return in_.blocks / in_.multiprocessors; }
  [[nodiscard]] double partial_bytes() const { return lhs_rows() * in_.widest * max(in_.a_bytes, accumulator_bytes); }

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

  [[nodiscard]] double a_and_c() const { return all_a() + in_.batches * in_.m * in_.n * in_.c_bytes; }

  // The share of A and C that the L2 does not keep from call to call.
  [[nodiscard]] double missed() const { return 1 / (1 + __builtin_pow(costs_.cached_bytes / a_and_c(), 4)); }

  // How much more the tiles cover than C.
  [[nodiscard]] double overhang() const {
    const double covered = in_.tiles_m * a_reads() * in_.cluster_n * area();
    return min(max(covered / (in_.batches * in_.m * in_.n) - 1, 0.0), 1.0);
  }

  [[nodiscard]] double unpacked() const { return in_.direct_b > in_.packed_b ? costs_.unpacked : 0; }

  // Whether the product keeps all of a float's or a double's bits. Split float is the only float that is promoted.
  [[nodiscard]] bool is_exact() const {
    return in_.fma > 0 || in_.a_bytes > sizeof(float) || (in_.a_bytes == sizeof(float) && in_.promoted > 0);
  }

  [[nodiscard]] double exact_slowness() const {
    const double loads = 1 + fragment_area * in_.warps / area();
    if (in_.fma > 0) return fma_slowness * loads * (1 + idle_warps / (in_.warps * in_.sharing));
    return (in_.a_bytes > sizeof(float) ? double_slowness : split_float_slowness) * (1 + loads) / 2;
  }

  [[nodiscard]] double multiplying() const {
    const double unaligned = 1 + in_.unaligned * costs_.unaligned;
    if (is_exact()) return area() * in_.tile_k * exact_slowness() * unaligned / costs_.wgmma_rate;
    const double products = area() * in_.tile_k * in_.a_bytes / 2;
    const double direct = 1 + in_.direct_b * costs_.direct;
    double time = in_.wgmma > 0 ? products * direct / costs_.wgmma_rate : products / costs_.mma_rate;
    time *= unaligned;
    time *= 1 + in_.promoted * (1 + in_.block_scaled) * costs_.folding * warpgroup / (in_.warps * in_.sharing);
    // Under mma.sync, a stage's first fragments are loaded while nothing is multiplied.
    if (in_.quantised == 0) return time + (in_.tma > in_.wgmma + in_.direct_b ? costs_.k_block : 0);
    const double by_mma = costs_.mma_conversion_rate / (in_.room > 1 ? 1 : 1 + costs_.one_block);
    const double rate = (in_.wgmma > 0 ? costs_.wgmma_conversion_rate : by_mma) / (1 + in_.fp4 * costs_.fp4);
    return longer(time, in_.tile_n * in_.tile_k * direct * (1 + costs_.few_warps / (in_.warps * in_.sharing)) / rate);
  }

  // A K block is written to shared memory once, and wgmma reads its right operand for every 64 rows of the left one.
  // That, and not the tensor cores, bounds any tile up to 128 x 128.
  [[nodiscard]] double through_shared_memory() const {
    const double rows = area() / wgmma_rows + (in_.direct_b + in_.quantised > 0 ? 0 : lhs_rows());
    return (a_block() + (1 - in_.direct_b) * b_block() + in_.wgmma * rows * in_.tile_k * in_.a_bytes) /
           costs_.shared_rate;
  }

  [[nodiscard]] double loading_by_threads() const {
    const double bytes = in_.tma > 0 ? in_.direct_b * b_block() : a_block() + b_block();
    return bytes * (1 + in_.wgmma * unpacked()) / costs_.thread_load_rate;
  }

  // Blocks that multicast each ask for a part of a K block. Neighbours that do not still ask for the same B, and the
  // L2 merges some of those requests if they are whole lines.
  [[nodiscard]] double requesting() const {
    const auto requests = [&](double alignment) { return 1 + costs_.misaligned_request * misalignment(alignment); };
    const double unmerged = in_.b_alignment >= 128 && in_.tiles_m > 1 ? costs_.unmerged : 1;
    const double a = a_block() * requests(in_.a_alignment) / in_.cluster_n;
    const double b = b_block() * requests(in_.b_alignment) * min(1 / in_.cluster_m, unmerged);
    return (a * (1 + costs_.cold * missed()) + b * (1 + costs_.cold)) / costs_.request_rate;
  }

  // Blocks start while the previous kernel still runs, so they double up on the multiprocessors that it left idle.
  // After a kernel of another shape some always do, and those that convert B then run at half their speed.
  [[nodiscard]] double sharing() const {
    if (in_.sharing >= in_.room || blocks_each() <= 0.5) return in_.sharing;
    return in_.sharing + (in_.quantised > 0 ? 1 : cluster_size() == 1 || in_.fma > 0 ? costs_.crowding : 0);
  }

  [[nodiscard]] double k_block() const {
    const double busy =
        longer(longer(multiplying(), through_shared_memory()), longer(loading_by_threads(), requesting()));
    const double waiting = longer(costs_.load / max(in_.depth - in_.wgmma, 1.0), costs_.k_block);
    const double in_step = costs_.lockstep * __builtin_log2(peers()) + (cluster_size() > 4 ? costs_.large_cluster : 0);
    return longer(sharing() * busy, waiting) * (1 + in_step * min(blocks_each(), 1.0));
  }

  // A cluster that splits K has one tile, so each further one is like another kernel.
  [[nodiscard]] double loop() const {
    const double between = costs_.next_tile + store() + in_.awaited_bytes / costs_.store_rate +
                           (in_.cluster_k > 1 ? costs_.second_kernel + reduction() : 0);
    return (in_.k_blocks * k_block() + (in_.iterations - 1) * between) * (1 + costs_.overhang * overhang());
  }

  [[nodiscard]] double store() const {
    const double slower =
        in_.transposed_c > 0 ? costs_.transposing : costs_.misaligned_store * misalignment(in_.c_alignment);
    return c_tile() * (1 + slower) / costs_.store_rate;
  }

  // The L2's work is hidden, except for what misaligned rows add to it.
  [[nodiscard]] double misaligned_reads() const {
    const double a = all_a() * a_reads() * misalignment(in_.a_alignment);
    return (a + all_b() * b_reads() * misalignment(in_.b_alignment)) / costs_.misaligned_rate;
  }

  [[nodiscard]] double memory() const {
    // The blocks that share one of several Bs run at the same time.
    const double rereads = in_.distinct_bs > 1 ? 0 : costs_.reread * __builtin_log2(b_reads());
    const bool shares_tiles = in_.cluster_k * in_.split_k > 1 || in_.partials_read > 0;
    const double scattered =
        streams() ? unpacked() / (shares_tiles ? 2 : 1) : costs_.scattered / (shares_tiles ? 1 : in_.cluster_n);
    const double usual = (all_b() * (1 + rereads) * (1 + scattered) + a_and_c() * missed()) / costs_.memory_rate;
    return in_.follows_others > 0 ? after_another_kernel(usual) : usual;
  }

  [[nodiscard]] bool streams() const { return in_.direct_b > in_.wgmma; }

  // A call that fuses tensors is a layer of a model, and starts while some other kernel ends. Its blocks then fill each
  // multiprocessor as that comes free, and find the L1 as small as the other kernel's shared memory has left it. A
  // sweep repeats one kernel, so these three are not fitted.
  [[nodiscard]] double after_another_kernel(double usual) const {
    constexpr double doubled_up = 1.1;  // where two blocks fit a multiprocessor
    constexpr double with_small_l1 = 1.6;
    constexpr double pair_share = 1.0 / 45;  // of memory's rate, that two multiprocessors can take through their port
    const double busiest_pair = min(2 * in_.room, in_.blocks) * in_.k_blocks * b_block() / (b_reads() * in_.cluster_m);
    const double bytes = max(busiest_pair / pair_share, streams() ? all_b() * with_small_l1 : 0);
    return max(usual, bytes / costs_.memory_rate) * (in_.room > 1 ? doubled_up : 1);
  }

  [[nodiscard]] double start() const {
    const bool queues = 2 * blocks_each() > in_.room;
    const double multicast = peers() > 1 ? costs_.multicast + (queues ? costs_.queued_multicast : 0) : 0;
    const double blocks =
        costs_.launch * min(blocks_each(), 1.0) + (in_.room > 1 ? costs_.competing * blocks_each() : 0);
    return blocks + multicast + (cluster_size() > 4 ? costs_.large_cluster_start : 0) + requesting();
  }

  // A narrowed tile still rounds all of its kernel's accumulators.
  [[nodiscard]] double end() const {
    const double unused = (in_.widest - width()) * lhs_rows() / (1 << 15);
    return store() + in_.staged_c * (costs_.staging + costs_.unused_accumulators * unused);
  }

  [[nodiscard]] double reduction() const {
    if (in_.cluster_k > 1) {
      return costs_.cluster_barrier * __builtin_log2(in_.cluster_k) + partial_bytes() / costs_.exchange_rate;
    }
    if (in_.split_k > 1) return costs_.second_kernel + in_.blocks * partial_bytes() / costs_.workspace_rate;
    if (in_.partials_read == 0) return 0;
    const double partials = in_.partials_read + in_.partials_written / 2;
    return costs_.second_kernel / 2 + partials * partial_bytes() / costs_.exchange_rate;
  }

  [[nodiscard]] double realignment() const {
    return in_.realigned_bytes == 0 ? 0 : costs_.second_kernel + in_.realigned_bytes / costs_.memory_rate;
  }

  const CostInputs& in_;
  const Costs& costs_;
};

}  // namespace weft::detail
