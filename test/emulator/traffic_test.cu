// What the counters prove about the shipped kernels, for every operation of the build.
#ifdef WEFT_EMULATE

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <weft/core/integers.hpp>
#include <weft/device/select/describe.hpp>

#include <weft/grid/config_checks.hpp>
#include "support/operations/operation.hpp"

#include "test/emulator/planted.hpp"
#include "test/harness/matrix.hpp"

namespace weft::detail {
namespace {

using support::Operation;
using support::Storage;

constexpr int input_bytes = 2;

// A matrix of zeros, with padding after each run of its contiguous dimension.
test::GuardedMatrix padded(support::Element element, int rows, int columns, Storage storage) {
  const int vector = 16 / static_cast<int>(size_of(element));
  const int length = storage == Storage::row ? columns : rows;
  return {element,
          {1, rows, columns},
          test::all(0),
          test::layout_of(storage),
          {.gap = round_up(length, vector) + vector - length}};
}

class Problem {
 public:
  Problem(const Operation& operation, Shape shape)
      : operation_(operation),
        packed_(operation.signature().b == Storage::packed),
        a_(padded(operation.signature().input, shape.m, shape.k, operation.signature().a)),
        b_(padded(operation.signature().input, shape.k, shape.n, packed_ ? Storage::col : operation.signature().b)),
        c_(padded(operation.signature().output, shape.m, shape.n, operation.signature().c)),
        packed_b_(packed_ ? operation.packed_size(b_.untyped(), Storage::col) : 0),
        operands_{a_.untyped(), b_.untyped(), c_.untyped<void>()} {
    if (!packed_) return;
    const auto packed = operation.pack(b_.untyped(), Storage::col, packed_b_.bytes(), nullptr);
    EXPECT_TRUE(succeeds(packed.status()));
    operands_.packed_b = packed.value();
  }

  [[nodiscard]] emulator::Range a() const { return a_.bytes(); }
  [[nodiscard]] emulator::Range b() const { return packed_ ? emulator::Range(packed_b_.bytes()) : b_.bytes(); }

  // Any access to the padding is a fault.
  [[nodiscard]] emulator::Counters count(const Config& instance, emulator::Range watched = {}) const {
    emulator::settings() = {.accessible = {packed_b_.bytes()}, .watched = watched};
    for (const test::GuardedMatrix* matrix : {&a_, &b_, &c_}) {
      for (const emulator::Range run : matrix->buffer().runs()) emulator::settings().accessible.push_back(run);
    }
    emulator::counters() = {};
    EXPECT_TRUE(succeeds(operation_.gemm_with(instance, operands_, {})));
    emulator::settings() = {};
    return emulator::counters();
  }

 private:
  const Operation& operation_;
  bool packed_;
  test::GuardedMatrix a_;
  test::GuardedMatrix b_;
  test::GuardedMatrix c_;
  test::GuardedBuffer packed_b_;
  support::Operands operands_;
};

class Traffic : public DeviceTest, public testing::WithParamInterface<const Operation*> {
 protected:
  // Each kernel once: a schedule changes which block takes which tile, but not how a block moves its data.
  static std::vector<Config> kernels() {
    std::vector<Config> configs = GetParam()->instances();
    std::erase_if(configs, [](const Config& config) { return config.cluster != Shape{1, 1, 1} || config.stream_k; });
    EXPECT_FALSE(configs.empty());
    return configs;
  }

  // One tile. The difference between two lengths of K is the main loop's alone.
  static Problem tile(const Config& config, int k_blocks) {
    return {*GetParam(), {config.tile.m, config.tile.n, k_blocks * config.tile.k}};
  }
};

TEST_P(Traffic, DirectBMovesNoByteThroughSharedMemoryAndSharedBMovesAll) {
  int direct_kernels = 0;
  for (const Config& config : kernels()) {
    SCOPED_TRACE(to_string(config));
    const Problem shorter = tile(config, 2);
    const Problem longer = tile(config, 3);
    const emulator::Counters before = shorter.count(config, shorter.b());
    const emulator::Counters after = longer.count(config, longer.b());

    const int a_bytes = config.a_staging == Staging::shared ? config.tile.m * config.tile.k * input_bytes : 0;
    const int b_bytes = config.tile.n * config.tile.k * input_bytes;
    const bool direct = config.b_staging == Staging::direct;
    EXPECT_GE(after.global_load_bytes, 3 * b_bytes);
    // A narrowed tile that is not K-major still takes whole panels, of up to 64 rows.
    const auto padding = [&](int rows, bool k_major) {
      const bool by_panels = !k_major && config.main_loop == MainLoop::warp_specialised;
      return by_panels ? (round_up(rows, 64) - rows) * config.tile.k * input_bytes : 0;
    };
    const support::Signature signature = GetParam()->signature();
    const auto stored = after.shared_store_bytes - before.shared_store_bytes;
    const int least = a_bytes + (direct ? 0 : b_bytes);
    EXPECT_GE(stored, least);
    EXPECT_LE(stored, least + padding(config.tile.m, signature.a == Storage::row) +
                          padding(config.tile.n, signature.b != Storage::row));
    if (!direct) continue;
    EXPECT_EQ(after.global_to_shared_bytes, 0);
    ++direct_kernels;
  }
  EXPECT_GT(direct_kernels, 0);
}

TEST_P(Traffic, MaskedElementsCauseNoLoad) {
  for (const Config& config : kernels()) {
    SCOPED_TRACE(to_string(config));
    // A contiguous extent may have to end on a vector's boundary. No tile does.
    const int vector = config.alignment / input_bytes;
    const Shape shape{max(config.tile.m - vector, vector), max(config.tile.n - vector, vector), config.tile.k + vector};
    const Problem problem(*GetParam(), shape);

    // A direct operand is loaded by each warp that multiplies it.
    const int a_loaders = config.a_staging == Staging::direct ? config.warps.n : 1;
    const int b_loaders = config.b_staging == Staging::direct ? config.warps.m : 1;
    EXPECT_EQ(problem.count(config, problem.a()).global_load_bytes, a_loaders * shape.m * shape.k * input_bytes);
    if (GetParam()->signature().b == Storage::packed) continue;  // Its padding is part of it.
    EXPECT_EQ(problem.count(config, problem.b()).global_load_bytes, b_loaders * shape.n * shape.k * input_bytes);
  }
}

TEST_P(Traffic, AlignedKernelsLoad16BytesALane) {
  for (const Config& config : kernels()) {
    if (config.alignment < 16) continue;
    // On NVIDIA a packed B fixes the order of K, in which a lane's elements of A are only pairs.
    if (!detail::for_amd && config.a_staging == Staging::direct && GetParam()->signature().b == Storage::packed)
      continue;
    SCOPED_TRACE(to_string(config));
    const emulator::Counters counted = tile(config, 1).count(config);
    EXPECT_GT(counted.global_loads, 0);
    EXPECT_GE(counted.global_load_bytes, 16 * counted.global_loads);  // A row of a TMA box is longer.
  }
}

// The exceptions are on AMD, for an operand that is not contiguous along K. The lanes that are served together then
// want two rows that are 8 apart, and the swizzle puts those in the same banks. That is so for a fallback, which reads
// an element at a time, and for the stores of a tile with 64 bytes of K.
int known_conflicts_in_a_k_block(const Config& config, const support::Signature& signature) {
  const auto conflicts = [&](bool across_k, int rows, int readers) {
    if (!for_amd || !across_k) return 0;
    if (config.alignment < 16) return rows * readers * config.tile.k / (warp_size / 2);
    return config.tile.k == 32 ? rows * config.tile.k / warp_size : 0;
  };
  return conflicts(config.a_staging == Staging::shared && signature.a == Storage::col, config.tile.m, config.warps.n) +
         conflicts(config.b_staging == Staging::shared && signature.b == Storage::row, config.tile.n, config.warps.m);
}

TEST_P(Traffic, MainLoopsHaveNoBankConflicts) {
  for (const Config& config : kernels()) {
    SCOPED_TRACE(to_string(config));
    EXPECT_EQ(tile(config, 6).count(config).bank_conflicts - tile(config, 1).count(config).bank_conflicts,
              5 * known_conflicts_in_a_k_block(config, GetParam()->signature()));
  }
}

INSTANTIATE_TEST_SUITE_P(Operations, Traffic,
                         testing::ValuesIn(support::operations().begin(), support::operations().end()),
                         [](const auto& test) { return name_of(test.param->signature()); });

}  // namespace
}  // namespace weft::detail

#endif
