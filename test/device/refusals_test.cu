// A refusal names the operand and the limit, and leaves C as it was.
#include <algorithm>
#include <cstdint>
#include <limits>

#include <weft/device/call/overlap.hpp>
#include <weft/device/select/describe.hpp>

#include "test/harness/operation_case.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t int64_max = std::numeric_limits<std::int64_t>::max();

std::byte* bytes_past(const void* pointer, int bytes) {
  return static_cast<std::byte*>(const_cast<void*>(pointer)) + bytes;
}

// Every matrix is 24 x 24, so the limits read the same in every layout.
class Refusals : public DeviceTest {
 protected:
  using Spoil = std::function<void(Operands&, Options&)>;

  // A packed B cannot be spoiled through its view.
  static void expect_refusal(const Spoil& spoil, std::initializer_list<std::string> phrases, bool needs_plain_b) {
    for (const Operation* operation : support::operations()) {
      if (needs_plain_b && operation->signature().b == Storage::packed) continue;
      const OperationCase test_case(*operation, {.m = 24, .n = 24, .k = 24, .c = integers(3)});
      Operands operands = test_case.operands();
      Options options;
      spoil(operands, options);
      for (const Status& status : {operation->gemm(operands, options), operation->explain(operands, options).status(),
                                   operation->gemm_with(operation->instances().front(), operands, options)}) {
        EXPECT_TRUE(refuses(status, StatusCode::invalid_argument, phrases));
      }
      EXPECT_EQ(operation->workspace_size(operands, options), 0U);
      EXPECT_TRUE(test_case.untouched());
    }
  }

  // Spoils each operand in turn. The message has the operand's name between `before` and `after`.
  template <class SpoilMatrix>
  static void expect_for_each_operand(const SpoilMatrix& spoil, const std::string& before, const std::string& after,
                                      const std::string& limit) {
    expect_refusal([&](Operands& operands, Options&) { spoil(operands.a); }, {before + "A" + after, limit}, false);
    expect_refusal([&](Operands& operands, Options&) { spoil(operands.b); }, {before + "B" + after, limit}, true);
    expect_refusal([&](Operands& operands, Options&) { spoil(operands.c); }, {before + "C" + after, limit}, false);
  }
};

TEST_F(Refusals, ANegativeExtent) {
  expect_for_each_operand([](auto& matrix) { matrix.rows = -1; }, "", " is -1 x 24", "at least 0");
  expect_for_each_operand([](auto& matrix) { matrix.cols = -int64_max - 1; }, "", " is 24 x -", "at least 0");
}

TEST_F(Refusals, ALeadingDimensionBelowTheExtent) {
  for (const int stride : {23, 0, -24}) {
    expect_for_each_operand([&](auto& matrix) { matrix.leading_dimension = stride; }, "leading dimension of ", " is",
                            "at least 24");
  }
}

TEST_F(Refusals, TheLeadingDimensionOfASingleRowIsAccepted) {
  const Operation& operation = *support::operations().front();
  const OperationCase test_case(operation, {1, 24, 72});
  Operands operands = test_case.operands();
  operands.a.leading_dimension = operands.c.leading_dimension = 1;
  EXPECT_TRUE(test_case.right(test_case.run([&] { return operation.gemm(operands, {}); })));
}

TEST_F(Refusals, ANullPointerToElements) {
  expect_for_each_operand([](auto& matrix) { matrix.data = nullptr; }, "", " is 24 x 24", "null");
}

TEST_F(Refusals, ASizeThatOverflows) {
  expect_for_each_operand([](auto& matrix) { matrix.leading_dimension = int64_max; }, "", " is 24 x 24", "2^50");
  for (const std::int64_t size : {std::int64_t{1} << 32, int64_max}) {
    expect_for_each_operand([&](auto& matrix) { matrix.rows = matrix.cols = matrix.leading_dimension = size; }, "",
                            " is ", "2^50");
  }
}

TEST_F(Refusals, APointerInsideAnElement) {
  expect_for_each_operand([](auto& matrix) { matrix.data = bytes_past(matrix.data, 1); }, "pointer to ", "", "aligned");
}

TEST_F(Refusals, ExtentsThatDisagree) {
  expect_for_each_operand([](auto& matrix) { matrix.rows = 23; }, "", " is 23 x 24", "m x k, k x n and m x n");
  expect_for_each_operand([](auto& matrix) { matrix.cols = 0; }, "", " is 24 x 0", "m x k, k x n and m x n");
}

TEST_F(Refusals, ACThatSharesElementsWithAnInput) {
  expect_refusal([](Operands& x, Options&) { x.a.data = bytes_past(x.c.data, 46); }, {"C shares", "A"}, false);
  expect_refusal([](Operands& x, Options&) { x.b.data = x.c.data; }, {"C shares", "B"}, true);
}

TEST_F(Refusals, AWorkspaceInsideAnOperand) {
  const auto inside = [](const void* data) { return std::span(bytes_past(data, 100), 1); };
  expect_refusal([&](Operands& x, Options& o) { o.workspace = inside(x.a.data); }, {"workspace", "overlap A"}, false);
  expect_refusal([&](Operands& x, Options& o) { o.workspace = inside(x.b.data); }, {"workspace", "overlap B"}, true);
  expect_refusal([&](Operands& x, Options& o) { o.workspace = inside(x.c.data); }, {"workspace", "overlap C"}, false);
}

TEST_F(Refusals, AnInstanceThatIsNotListedOrCannotBeScheduled) {
  const Operation& operation = *support::operations().front();
  const OperationCase test_case(operation, {24, 24, 24});
  const Config listed = kernels_of(operation).front();
  const auto refusal_with = [&](const auto& change) {
    Config instance = listed;
    change(instance);
    return test_case.gemm_with(instance);
  };
  EXPECT_TRUE(refuses(refusal_with([](Config& c) { c.tile.k = 48000; }), StatusCode::invalid_argument, {"x48000"}));
  EXPECT_TRUE(refuses(refusal_with([](Config& c) { c.band = -1; }), StatusCode::unsupported, {"band"}));
  for (const Shape cluster : {Shape{0, 1, 1}, Shape{1, -1, -1}, Shape{4, 4, 4}, Shape{1 << 16, 1 << 16, 1}}) {
    EXPECT_TRUE(refuses(refusal_with([&](Config& c) { c.cluster = cluster; }), StatusCode::unsupported, {"cluster"}));
  }
  EXPECT_TRUE(test_case.untouched());
}

TEST_F(Refusals, AnInstanceNamesWhatItLacks) {
  const Operation& operation = *support::operations().front();
  const OperationCase test_case(operation, {.m = 24, .n = 24, .k = 24, .a_spacing = {.offset = 1}});
  int refusals = 0;
  for (Config kernel : kernels_of(operation)) {
    if (kernel.alignment == 2) continue;
    SCOPED_TRACE(weft::to_string(kernel));
    kernel.realign = false;
    EXPECT_TRUE(refuses(test_case.gemm_with(kernel), StatusCode::unsupported, {"the pointer to A to be aligned to "}));
    kernel.realign = true;
    EXPECT_TRUE(refuses(test_case.gemm_with(kernel), StatusCode::unsupported, {"workspace of ", "but has 0"}));
    ++refusals;
  }
  EXPECT_GT(refusals, 0);
  EXPECT_TRUE(test_case.untouched());
}

TEST_F(Refusals, DisjointSlicesOfOneMatrixAreAccepted) {
  int accepted = 0;
  for (const Operation* operation : support::operations()) {
    const Signature signature = operation->signature();
    if (signature.input != signature.output || signature.a != signature.c) continue;
    for (const int k : {24, 21}) {
      // Along its contiguous dimension the whole holds `k` elements of A, then of C, then of neither.
      const Problem problem{k, k, k};
      const OperationCase test_case(*operation, problem);
      const bool by_rows = signature.a == Storage::row;
      const GuardedMatrix whole(signature.input, {1, by_rows ? k : 3 * k, by_rows ? 3 * k : k}, nans(),
                                layout_of(signature.a));
      const auto part = [&](int index) {
        return AnyMatrix{whole.any().data + 2 * k * index, signature.input, by_rows, k, k, 3 * k};
      };
      fill(part(0), problem.a);
      Operands operands = test_case.operands();
      operands.a = {part(0).data, k, k, 3 * k};
      operands.c = {part(1).data, k, k, 3 * k};
      ASSERT_TRUE(succeeds(operation->gemm(operands, {})));
      EXPECT_TRUE(holds(part(0), problem.a));
      EXPECT_TRUE(matches_reference(part(1), problem));
      EXPECT_TRUE(holds(part(2), nans()));
      ++accepted;

      operands.c.data = bytes_past(operands.c.data, -2);
      EXPECT_TRUE(refuses(operation->gemm(operands, {}), StatusCode::invalid_argument, {"C shares", "A"}));
    }
  }
  if (accepted == 0) GTEST_SKIP() << "the build has no operation whose A and C are alike";
}

bool runs_meet(const detail::StridedMemory& x, const detail::StridedMemory& y) {
  const auto start = [](const detail::StridedMemory& matrix, std::int64_t i) {
    return static_cast<std::int64_t>(matrix.address()) + i * matrix.stride * matrix.element_bytes;
  };
  for (std::int64_t i = 0; i < x.outer; ++i) {
    for (std::int64_t j = 0; j < y.outer; ++j) {
      const std::int64_t end =
          std::min(start(x, i) + x.inner * x.element_bytes, start(y, j) + y.inner * y.element_bytes);
      if (std::max(start(x, i), start(y, j)) < end) return true;
    }
  }
  return false;
}

TEST(Overlap, AgreesWithComparingEveryPairOfRuns) {
  Random random(1);
  int interleaved = 0;
  int meeting = 0;
  for (int i = 0; i < 100000; ++i) {
    // A large unit keeps near misses likely among strides of up to 2^46 bytes.
    const std::int64_t unit = random.one_in(4) ? std::int64_t{1} << 38 : 1;
    const auto draw = [&] {
      const int element_bytes = random.pick({1, 2, 4});
      const std::int64_t length = random.between(0, 6);
      const std::int64_t address = (random.between(1, 200) * unit + random.between(0, 6)) * element_bytes;
      const std::int64_t stride = std::max(random.between(1, 60) * unit + random.between(0, 2), length);
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      return detail::StridedMemory{reinterpret_cast<const void*>(address), element_bytes, random.between(0, 12), length,
                                   stride};
    };
    const detail::StridedMemory x = draw();
    const detail::StridedMemory y = draw();
    const bool meet = runs_meet(x, y);
    ASSERT_EQ(detail::overlap(x, y), meet) << "pair " << i;
    ASSERT_EQ(detail::overlap(y, x), meet) << "pair " << i;
    meeting += meet ? 1 : 0;
    interleaved += !meet && x.address() < y.address() && y.address() < x.address() + x.span_bytes() ? 1 : 0;
  }
  EXPECT_GT(meeting, 5000);
  EXPECT_GT(interleaved, 5000);
}

}  // namespace
}  // namespace weft::test
