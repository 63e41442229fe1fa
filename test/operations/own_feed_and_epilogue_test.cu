// A feed and an epilogue that a user writes from docs/extending.md, with the public names alone.
#include <weft/kernel.hpp>

#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using OwnFeedsAndEpilogues = DeviceTest;
using Linear = TypedCase<bf16>;

template <class Side>
class CopiedFeed {
 public:
  using Arguments = typename Side::Operand;
  using Tile = SharedTile<typename Side::Value, Side::rows, Side::k>;
  static constexpr FeedTraits traits{.stage_bytes = sizeof(Tile), .filler = Filler::threads, .needs = {16}};

  static Arguments arguments(const Arguments& operand, FeedOptions, Status&) { return operand; }

  WEFT_DEVICE CopiedFeed(const Arguments& operand, typename Side::Value* stages, Peers, WarpPlace)
      : operand_(operand), stages_(reinterpret_cast<Tile*>(stages)) {}

  WEFT_DEVICE void seek(const Work& work) { work_ = work; }
  WEFT_DEVICE void fill(int stage) {
    stages_[stage].template load<Side::threads>(tensor_of<16>(operand_, work_),
                                                {Side::tile(work_), work_.first_k_block++});
  }
  WEFT_DEVICE void land(int /*stage*/, int /*slot*/) {}
  WEFT_DEVICE const Tile& fragments(int stage, int /*slot*/) const { return stages_[stage]; }

 private:
  const Arguments& operand_;
  Tile* stages_;
  Work work_{};
};

// It has no stages and no ring: the MMA loads each K block when it needs it.
template <class Side>
class LateFeed {
 public:
  using Arguments = typename Side::Operand;
  static constexpr FeedTraits traits{};

  static Arguments arguments(const Arguments& operand, FeedOptions, Status&) { return operand; }

  WEFT_DEVICE LateFeed(const Arguments& operand, typename Side::Value*, Peers, WarpPlace) : operand_(operand) {}

  WEFT_DEVICE void seek(const Work& work) { work_ = work; }
  WEFT_DEVICE auto fragments(int /*stage*/, int /*slot*/) {
    return tile_in(tensor_of(operand_, work_), {Side::tile(work_), work_.first_k_block++});
  }

 private:
  const Arguments& operand_;
  Work work_{};
};

template <class Tiled, class C, class Fusion>
class PlainEpilogue {
 public:
  struct Arguments {
    C c;
    EpilogueOptions<Fusion> options;
  };
  static constexpr EpilogueTraits traits{};

  static Arguments arguments(const C& c, const EpilogueOptions<Fusion>& options, Status& status) {
    if (options.beta != 0) status = Status(StatusCode::unsupported, "this epilogue does not read C");
    return {c, options};
  }

  WEFT_DEVICE PlainEpilogue(const Arguments& arguments, const EpiloguePlace&) : arguments_(arguments) {}

  WEFT_DEVICE void write(typename Tiled::Accumulators& accumulators, const Work& work) const {
    const auto& options = arguments_.options;
    store_tile(tensor_of(arguments_.c, work),
               accumulators.map([&](float x) { return options.fusion.function(options.alpha * x); }),
               Tiled::tile_at(work.m, work.n));
  }
  WEFT_DEVICE void finish() const {}

 private:
  const Arguments& arguments_;
};

struct WithCopies : Policies {
  template <class Side>
  using Feed = CopiedFeed<Side>;
};

struct WithLateA : Policies {
  template <class Side>
  using Feed = std::conditional_t<Side::is_a, LateFeed<Side>, Policies::Feed<Side>>;
};

struct WithEpilogue : Policies {
  template <class Tiled, class C, class Fusion>
  using Epilogue = PlainEpilogue<Tiled, C, Fusion>;
};

constexpr Config by_threads{.tile = {64, 64, 64}, .stages = 3, .main_loop = MainLoop::multistage};
constexpr Config swapped{.tile = {32, 64, 64}, .stages = 2, .warps = {1, 4, 1}, .first_operand = FirstOperand::b};

template <Config config, class Parts>
Launcher batched_with(const Linear& test_case, const auto& epilogue) {
  return {"own parts", [&test_case, epilogue](const Options& options) {
            return gemm<config, Parts>(test_case.all_a(), test_case.all_b(), test_case.all_c(), options, epilogue);
          }};
}

TEST_F(OwnFeedsAndEpilogues, AFeedThatFollowsTheManualIsRight) {
  const Linear test_case({.m = 70, .n = 136, .k = 200, .batches = 2});
  test_case.expect({batched_with<by_threads, WithCopies>(test_case, Identity{}),
                    batched_with<swapped, WithLateA>(test_case, Identity{})},
                   {}, 0, &test_case.a_matrix());
}

TEST_F(OwnFeedsAndEpilogues, WhatAFeedNeedsIsChecked) {
  const Linear test_case({.m = 8, .n = 8, .k = 8, .a_spacing = {.offset = 1}});
  test_case.expect_refusal({batched_with<by_threads, WithCopies>(test_case, Identity{})}, StatusCode::unsupported,
                           "aligned to 16 bytes");
}

TEST_F(OwnFeedsAndEpilogues, AnEpilogueThatFollowsTheManualIsRightOrRefuses) {
  const Linear test_case({.m = 70, .n = 136, .k = 72, .batches = 2, .options = {.alpha = 2}});
  test_case.expect({batched_with<swapped, WithEpilogue>(test_case, Relu{})},
                   [&](const Position& at) { return std::max(test_case.product(at), 0.0); });
  const Linear with_beta({.m = 8, .n = 8, .k = 8, .options = {.beta = 1}});
  with_beta.expect_refusal({batched_with<swapped, WithEpilogue>(with_beta, Relu{})}, StatusCode::unsupported,
                           "does not read C");
}

}  // namespace
}  // namespace weft::test
