// Parts that a user writes, from the public names alone.
#include <cstdint>
#include <vector>

#include <weft/kernel.hpp>

#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using OwnParts = DeviceTest;
using Linear = TypedCase<bf16>;

template <Config config, class Parts>
Launcher launcher_with(const Linear& test_case, const auto& a) {
  return {"own parts", [&test_case, a](const Options& options) {
            return gemm<config, Parts>(a, test_case.b(), test_case.c(), options);
          }};
}

// A map is made from a Schedule alone, so this is how it finds its table.
const std::int32_t* table_on_device = nullptr;

WEFT_DEVICE std::int32_t read(const std::int32_t* table, std::int64_t index) {
  return load(Window(global_tensor(table, dense(index + 1, Constant<1>{})), index)).get(0);
}

// It derives from one of Weft's maps, which need not wait for the previous kernel.
class Masked : public PersistentWalk<> {
 public:
  explicit Masked(const Schedule& schedule) : PersistentWalk(schedule), mask_(table_on_device) {}

  WEFT_DEVICE Work work(int block, std::int64_t iteration) const {
    Work work = PersistentWalk::work(block, iteration);
    if (work.exists && read(mask_, work.m) != 1) work.k_blocks = 0;
    work.next_k_blocks = 0;
    return work;
  }

 private:
  const std::int32_t* mask_;
};

class Permuted {
 public:
  Permuted(TileIndex tiles, int /*band*/) : rows_(table_on_device), columns_(static_cast<int>(tiles.n)) {}

  WEFT_DEVICE TileIndex tile(std::int64_t index) const {
    const int own = static_cast<int>(index);
    const int row = read(rows_, own / columns_);
    return {row < 0 ? 0 : row, own % columns_};
  }

 private:
  const std::int32_t* rows_;
  int columns_;
};

struct WithMask : Policies {
  using TileMap = Masked;
};
struct WithOrder : Policies {
  using TileMap = PersistentWalk<Permuted>;
};

constexpr Config square{.tile = {64, 64, 64}, .stages = 3};

TEST_F(OwnParts, ATileMapOrAnOrderSeesWhatThePreviousKernelWritesLate) {
  const Linear test_case({.m = 256, .n = 128, .k = 64});
  const GuardedMatrix mask(Element::int32, {1, 1, 4}, [](const Position& at) { return at.column != 2; });
  const GuardedMatrix rows(Element::int32, {1, 1, 4}, [](const Position& at) { return 3 - at.column; });
  for (int round = 0; round < (support::emulated ? 1 : 10); ++round) {
    table_on_device = mask.data<std::int32_t>();
    test_case.expect(
        {launcher_with<square, WithMask>(test_case, test_case.a())},
        [&](const Position& at) { return at.row / 64 == 2 ? 0 : test_case.product(at); }, 0, &mask);
    table_on_device = rows.data<std::int32_t>();
    test_case.expect({launcher_with<square, WithOrder>(test_case, test_case.a())}, {}, 0, &rows);
  }
}

// The steps of docs/extending.md and no others, with one K block in flight.
template <Config config, class Element>
struct Plain {
  static constexpr int threads = config.warps.m * config.warps.n * config.warps.k * warp_size;
  static constexpr int min_stages = 2;
  static constexpr int max_stages = 2;
  static constexpr int barriers_per_stage = 0;
  static constexpr Phases stage_phases = all_phases;
  static constexpr bool multicasts = false;

  template <int Stages>
  WEFT_DEVICE static void run(auto& a, auto& b, auto& gemm, auto& epilogue, const auto& block) {
    for (std::int64_t iteration = 0;; ++iteration) {
      const Work work = block.work(iteration);
      if (!work.exists) break;
      a.seek(work);
      b.seek(work);
      gemm.begin();
      for (int k = 0; k < work.k_blocks; ++k) {
        bring(a);
        bring(b);
        commit_copies();
        wait_copies();
        sync_block();
        gemm.accumulate(a.fragments(0, 0), b.fragments(0, 0));
        sync_block();
      }
      epilogue.write(gemm.finish(), work);
    }
    epilogue.finish();
  }

  WEFT_DEVICE static void bring(auto& feed) {
    feed.load(0, true);
    feed.fill(0, nullptr);
    feed.land(0, 0);
  }
};

struct WithPipeline : Policies {
  template <Config config, class Element>
  using Pipeline = Plain<config, Element>;
};

constexpr Config shared_by_threads{.tile = {64, 128, 64}, .main_loop = MainLoop::multistage};
constexpr Config direct_by_threads{.tile = {64, 64, 64}, .b_staging = direct, .main_loop = MainLoop::multistage};

TEST_F(OwnParts, APipelineThatFollowsTheManualIsRight) {
  const Linear test_case({.m = 256, .n = 256, .k = 200});
  test_case.expect({launcher_with<shared_by_threads, WithPipeline>(test_case, test_case.a()),
                    launcher_with<direct_by_threads, WithPipeline>(test_case, test_case.a())},
                   {}, 0, &test_case.a_matrix());
}

// The same steps under TMA: a warp after the multiplying ones fills the stages.
template <Config config, class Element>
struct Specialised {
  static constexpr int consumers = config.warps.m * config.warps.n * config.warps.k;
  static constexpr int threads = (consumers + 1) * warp_size;
  static constexpr int min_stages = 2;
  static constexpr int max_stages = 3;
  static constexpr int barriers_per_stage = 2;
  static constexpr Phases stage_phases = all_phases;
  static constexpr bool multicasts = true;

  template <int Stages>
  WEFT_DEVICE static void run(auto& a, auto& b, auto& gemm, auto& epilogue, const auto& block) {
    StageBarriers<Stages> stages(block.barriers, block.cluster);
    if (thread_index() == 0) stages.initialise(consumers);
    stages.wait_until_initialised();
    const bool produces = block.warp == consumers;
    if (produces && !elect_lane()) return;

    for (std::int64_t iteration = 0;; ++iteration) {
      const Work work = block.work(iteration);
      if (!work.exists) break;
      a.seek(work);
      b.seek(work);
      if (produces) {
        for (int k = 0; k < work.k_blocks; ++k) produce(a, b, stages);
      } else {
        gemm.begin();
        for (int k = 0; k < work.k_blocks; ++k) consume(a, b, gemm, stages);
        epilogue.write(gemm.finish(), work);
      }
    }
    produces ? stages.wait_for_neighbours() : epilogue.finish();
  }

  WEFT_DEVICE static void produce(auto& a, auto& b, auto& stages) {
    Barrier* full = stages.wait_until_empty();
    stages.commit(a.incoming_bytes() + b.incoming_bytes());
    a.fill(stages.stage(), full);
    b.fill(stages.stage(), full);
    stages.advance();
  }

  WEFT_DEVICE static void consume(auto& a, auto& b, auto& gemm, auto& stages) {
    a.load(0, true);
    b.load(0, true);
    const int stage = stages.wait_until_full();
    gemm.accumulate(a.fragments(stage, 0), b.fragments(stage, 0));
    stages.release(stage);
  }
};

struct WithProducer : Policies {
  template <Config config, class Element>
  using Pipeline = Specialised<config, Element>;
};

constexpr Config clustered{.tile = {64, 64, 64}, .target = Target::sm90, .cluster = {2, 1, 1}};

using OwnHopperParts = Sm90Test;

template <class Parts>
void expect_right_on_hopper() {
  if constexpr (!for_amd) {
    const Linear test_case({.m = 256, .n = 200, .k = 264});
    const std::vector<Launcher> launchers{launcher_with<clustered, Parts>(test_case, test_case.a())};
    test_case.expect(launchers, {}, 0, &test_case.a_matrix());
  }
}

TEST_F(OwnHopperParts, AWarpSpecialisedPipelineThatFollowsTheManualIsRight) { expect_right_on_hopper<WithProducer>(); }

// Weft's own pipeline for TMA, less the step that lets a store overlap the next tile.
template <Config config, class Element>
struct NeverResumes : Policies::Pipeline<config, Element> {
  template <class Epilogue>
  struct Deaf : Epilogue {
    WEFT_DEVICE void resume(int /*k*/) const {}
  };

  template <int Stages, class Epilogue>
  WEFT_DEVICE static void run(auto& a, auto& b, auto& gemm, Epilogue& epilogue, const auto& block) {
    Deaf<Epilogue> deaf{epilogue};
    Policies::Pipeline<config, Element>::template run<Stages>(a, b, gemm, deaf, block);
  }
};

struct WithoutResume : Policies {
  template <Config config, class Element>
  using Pipeline = NeverResumes<config, Element>;
};

TEST_F(OwnParts, APipelineNeedNotResumeTheEpilogue) {
  const Linear test_case(
      {.m = support::emulated ? 256 : 4096, .n = support::emulated ? 256 : 1024, .k = 256, .multiprocessors = 2});
  test_case.expect({launcher_with<wide_shared, WithoutResume>(test_case, test_case.a())});
}

}  // namespace

// Row i is row table[i] of a matrix. It counts the questions about indices that it does not have.
struct Gathered {
  using Index = std::int64_t;
  static constexpr int rank = 2;

  const std::int32_t* table;
  Index rows;
  Index columns;
  std::int32_t* strays;

  template <int Dim>
  WEFT_HOST_DEVICE Index length() const {
    return Dim == 0 ? rows : columns;
  }
  WEFT_HOST_DEVICE bool valid(const Array<Index, 2>& at) const {
    if (at[0] < 0 || at[0] >= rows || at[1] < 0 || at[1] >= columns) *strays = 1;
    return true;
  }
  WEFT_HOST_DEVICE Index offset(const Array<Index, 2>& at) const {
    return valid(at) ? table[at[0]] * columns + at[1] : 0;
  }
  WEFT_HOST_DEVICE Index distance(const Array<Index, 2>& at, const Array<Index, 2>& step) const {
    return offset({at[0] + step[0], at[1] + step[1]}) - offset(at);
  }
  WEFT_HOST_DEVICE static constexpr int run(int dim) { return dim == 1 ? 8 : 1; }
};

namespace {

constexpr Config direct_a{.tile = {32, 16, 32}, .stages = 2, .ring = 2, .a_staging = direct};

TEST_F(OwnParts, ADescriptorIsAskedOnlyAboutItsOwnIndices) {
  const Linear test_case({.m = 37, .n = 40, .k = 72});
  const auto source = [](std::int64_t row) { return row * 5 % 37; };
  const GuardedMatrix table(Element::int32, {1, 1, 37}, [&](const Position& at) { return source(at.column); });
  const GuardedMatrix strays(Element::int32, {1, 1, 1}, constant(0));
  const auto a =
      global_tensor<16>(test_case.a().data, Gathered{table.data<std::int32_t>(), 37, 72, strays.data<std::int32_t>()});
  test_case.expect(
      {launcher_with<small_shared, Policies>(test_case, a), launcher_with<direct_a, Policies>(test_case, a)},
      [&](const Position& at) { return test_case.product({0, source(at.row), at.column}); });
  EXPECT_TRUE(strays.unchanged());
}

}  // namespace
}  // namespace weft::test
