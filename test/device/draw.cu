#include "test/device/draw.hpp"

#include <algorithm>
#include <utility>

#include <weft/core/integers.hpp>
#include <weft/device/launch/dispatch.hpp>
#include <weft/device/select/describe.hpp>

#include "test/harness/property.hpp"

namespace weft::test {
namespace {

using detail::ceil_div;
using detail::round_up;
using support::emulated;

constexpr int vector_elements = 8;

std::int64_t contiguous_extent(Storage storage, std::int64_t rows, std::int64_t cols) {
  return storage == Storage::row ? cols : rows;
}

std::string schedule_kind(const Config& instance) {
  std::string kind = instance.stream_k ? "stream-K" : "whole tiles";
  if (instance.cluster.m > 1) kind += ", a cluster along M";
  if (instance.cluster.n > 1) kind += ", a cluster along N";
  if (instance.cluster.k > 1) kind += ", a cluster along K";
  return kind;
}

// A kernel's narrowed tiles follow it in the list.
bool is_narrowed(const Config& instance, const Config& kernel) {
  const int widest = detail::from_lhs(kernel.tile, kernel).n;
  return detail::from_lhs(instance.tile, instance).n < widest && detail::with_width_of(instance, widest) == kernel;
}

// No fewer than the blocks that a multiprocessor holds. A GPU is bound by its blocks, warps and registers.
int most_resident(const Config& instance) {
  if (emulated) return instance.resident_blocks;
  const auto [m, n, k] = instance.warps;
  return std::min({32, 64 / (m * n * k), (for_amd ? 131071 : 65535) / (instance.tile.m * instance.tile.n * k)});
}

}  // namespace

bool has_aligned_inputs(const Call& call) {
  const auto aligned = [](std::int64_t length, const Spacing& spacing) {
    return (length | spacing.gap | spacing.offset) % vector_elements == 0;
  };
  const Signature signature = call.operation->signature();
  const Problem& problem = call.problem;
  return aligned(contiguous_extent(signature.a, problem.m, problem.k), problem.a_spacing) &&
         (signature.b == Storage::packed ||
          aligned(contiguous_extent(signature.b, problem.k, problem.n), problem.b_spacing));
}

std::map<std::string, Goal> list_goals() {
  std::map<std::string, Goal> goals;
  for (const Operation* operation : support::operations()) {
    const std::string own = name_of(operation->signature()) + ": ";
    // The emulator has time for each kind of schedule only once with a packed B and once without.
    const std::string shared = !emulated ? own : operation->signature().b == Storage::packed ? "packed: " : "plain: ";
    Config kernel;
    for (const Config& instance : instances_of(*operation)) {
      const auto add = [&](const std::string& name, const Goal& goal) {
        goals.try_emplace(name, goal).first->second.instances.emplace_back(operation, instance);
      };
      if (is_narrowed(instance, kernel)) {
        add(shared + "a narrowed " + weft::to_string(kernel), {.wraps = true, .persists = true});
      } else if (instance == unscheduled(instance)) {
        kernel = instance;
        add(own + "the kernel " + weft::to_string(instance), {.wraps = true, .persists = true});
        if (instance.realign && instance.alignment > 2) add(own + "realignment", {.realigns = true});
      } else {
        add(shared + schedule_kind(instance),
            {.wraps = true, .persists = instance.cluster.k == 1, .streams = instance.stream_k});
      }
      if (instance.stream_k && !for_amd && operation->signature().b != Storage::packed) {
        add((emulated ? shared : own + weft::to_string(instance)) + "split-K in place of " + schedule_kind(instance),
            {.wraps = true, .splits = true});
      }
      if (!emulated) add(own + weft::to_string(instance), {.streams = instance.stream_k});
    }
  }
  return goals;
}

CallGenerator::CallGenerator(std::uint64_t seed) : random_(seed) {
  for (const Operation* operation : support::operations()) instances_[operation] = instances_of(*operation);
}

Call CallGenerator::any_call() {
  const auto operations = support::operations();
  Call call = blank_call(*operations[random_.bits() % operations.size()]);
  Problem& problem = call.problem;
  const std::int64_t side = emulated ? random_.pick({20, 70, 140}) : random_.pick({40, 300, 300, 1100});
  problem.m = extent(side);
  problem.n = extent(side);
  problem.k = extent(2 * side);
  if (!emulated && random_.one_in(8)) *random_.pick({&problem.m, &problem.n, &problem.k}) = extent(6000);
  const bool aligned = random_.one_in(3);
  if (aligned) {
    for (std::int64_t* size : {&problem.m, &problem.n, &problem.k}) *size = round_up(*size, vector_elements);
  }
  place(call, aligned);

  if (random_.one_in(2)) {
    call.instance = random_.pick(instances_[call.operation]);
    call.instance->band = random_.between(0, 3);
    if (random_.one_in(6)) call.instance->realign = false;
  } else {
    call.weighed = random_.one_in(2);
  }
  // A named instance refuses more, so it meets the options that it may refuse less often.
  const int rarity = call.instance ? 8 : 2;
  if (random_.one_in(rarity)) call.workspace = random_.pick({Workspace::none, Workspace::none, Workspace::too_small});
  if (random_.one_in(rarity)) problem.options.b_staging = random_.pick({Staging::shared, Staging::direct});
  problem.options.batch_invariant = random_.one_in(2 * rarity);
  if (random_.one_in(20)) {
    problem.options.alpha = 0;
    problem.a = problem.b = nans();
  }
  return call;
}

Call CallGenerator::call_for(const Goal& goal, bool tame) {
  const auto [operation, instance] = random_.pick(goal.instances);
  Call call = blank_call(*operation);
  call.instance = instance;
  call.instance->band = random_.between(0, 3);
  if (goal.splits) {
    call.instance->stream_k = false;
    call.instance->split_k = random_.between(2, emulated ? 10 : 80);
  }
  // With aligned inputs, only a split of K has a reason to write the workspace.
  const bool aligned = !goal.realigns && (tame || goal.streams || goal.splits || random_.one_in(2));
  shape_for(goal, aligned, call);
  place(call, aligned);
  if (goal.realigns) call.problem.a_spacing.offset |= 1;
  return call;
}

std::int64_t CallGenerator::extent(std::int64_t limit) {
  if (random_.one_in(40)) return 0;
  if (random_.one_in(6)) return random_.between(1, 9);
  const std::int64_t any = random_.between(1, limit);
  if (random_.one_in(2)) return any;
  const std::int64_t whole = round_up(any, random_.pick({8, 16, 64}));
  return whole + random_.pick({-1, 0, 0, 1});
}

// An extent that takes `tiles` tiles.
std::int64_t CallGenerator::covering(std::int64_t tiles, int tile, bool aligned) {
  const int last = random_.one_in(4) ? tile : random_.between(1, tile);
  return (tiles - 1) * tile + (aligned ? round_up(last, vector_elements) : last);
}

Spacing CallGenerator::spacing(std::int64_t length, bool aligned) {
  if (!aligned && random_.one_in(3)) return {};
  // Pointers and strides of every alignment, whatever the contiguous extent.
  const int unit = aligned ? vector_elements : random_.pick({1, 1, 2, 4, vector_elements, vector_elements});
  const std::int64_t gap = round_up(length, unit) - length + unit * random_.pick({0, 0, 1, 2, 5});
  return {gap, unit * random_.between(0, 5)};
}

Call CallGenerator::blank_call(const Operation& operation) {
  Call call{.operation = &operation,
            .workspace = Workspace::ample,
            .multiprocessors = emulated ? random_.between(1, 5) : multiprocessors()};
  Problem& problem = call.problem;
  const auto values = random_.one_in(4) ? reals : integers;
  problem.a = values(random_.bits());
  problem.b = values(random_.bits());
  problem.options = draw_options(random_);
  if (problem.options.beta != 0) problem.c = integers(random_.bits());
  problem.packed_from = random_.pick({Storage::row, Storage::col});
  return call;
}

void CallGenerator::shape_for(const Goal& goal, bool aligned, Call& call) {
  const Config& instance = *call.instance;
  const auto [tile, cluster] = std::pair(instance.tile, instance.cluster);
  const int blocks = cluster.m * cluster.n * cluster.k;
  // The emulator's time goes with the tiles, so its device is as small as lets the goal be reached.
  if (emulated) call.multiprocessors = blocks * (goal.streams ? 2 : 1);

  // A cluster tile is the tiles that a cluster takes at once.
  const int resident = std::max(call.multiprocessors * most_resident(instance) / blocks, 1);
  const int spare = emulated ? 1 : random_.between(1, 12);
  const int cluster_tiles = goal.persists ? resident + spare : spare;
  int down = std::min(random_.between(1, emulated ? 1 : 16), cluster_tiles);
  int across = ceil_div(cluster_tiles, down);
  if (random_.one_in(2)) std::swap(down, across);

  // A narrowed tile has more stages than its kernel names.
  const int depth =
      std::max(instance.stages, instance.ring) + (instance.main_loop == MainLoop::warp_specialised ? 5 : 0);
  const int k_blocks =
      goal.wraps ? (depth + 1) * cluster.k + random_.between(0, 1) : random_.between(2, 2 * depth + cluster.k);
  const auto tiles = [&](int count, int per_cluster) {
    return count * per_cluster - random_.between(0, per_cluster - 1);
  };
  call.problem.m = covering(tiles(down, cluster.m), tile.m, aligned);
  call.problem.n = covering(tiles(across, cluster.n), tile.n, aligned);
  call.problem.k = covering(k_blocks, tile.k, aligned);
}

void CallGenerator::place(Call& call, bool aligned_inputs) {
  const Signature signature = call.operation->signature();
  Problem& problem = call.problem;
  const Storage b = signature.b == Storage::packed ? problem.packed_from : signature.b;
  problem.a_spacing = spacing(contiguous_extent(signature.a, problem.m, problem.k), aligned_inputs);
  problem.b_spacing =
      spacing(contiguous_extent(b, problem.k, problem.n), aligned_inputs && signature.b != Storage::packed);
  problem.c_spacing = spacing(contiguous_extent(signature.c, problem.m, problem.n), random_.one_in(2));
}

}  // namespace weft::test
