// Weights that cannot be packed or opened as they are. None may pass for a right one.
#include <gmock/gmock.h>

#include <cstdint>
#include <limits>
#include <vector>

#include <weft/emulator/settings.hpp>

#include "test/harness/faults.hpp"
#include "test/operations/quantised_b.hpp"

namespace weft::test {
namespace {

using BadWeights = DeviceTest;
using Row = std::vector<float>;

constexpr Quantisation symmetric{};
constexpr Quantisation asymmetric{.zero_points = true};
constexpr Quantisation fp8{.codes = Codes::e4m3, .group_size = 0};
constexpr Config config{.tile = {16, 32, 128}, .stages = 2, .ring = 2};
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

// The sums of B's columns.
template <class B>
Row ones_times(const B& b, std::int64_t k, std::int64_t n) {
  const GuardedMatrix a(Element::f16, {1, 1, k}, constant(1));
  const GuardedMatrix c(Element::f32, {1, 1, n}, constant(-1));
  EXPECT_TRUE(succeeds(gemm<config>(a.view<f16>(), b, c.view<float>())));
  return c.buffer().read<float>();
}

// The product is the same with a fault word as without. An empty cause stands for no fault.
template <class Tensors>
void expect_packing(const Tensors& tensors, const Row& sums, const std::string& cause) {
  const GuardedBuffer buffer(packed_size(tensors));
  const FaultWord fault;
  for (std::uint64_t* word : {static_cast<std::uint64_t*>(nullptr), fault.get()}) {
    emulator::counters() = {};
    const Row found = ones_times(pack(tensors, buffer.bytes(), nullptr, word), tensors.k(), tensors.n());
    EXPECT_THAT(found, testing::Pointwise(testing::NanSensitiveFloatEq(), sums));
    if (support::emulated) {
      EXPECT_THAT(fault_status(emulator::counters().fault).message(), testing::HasSubstr(cause));
    }
  }
  EXPECT_EQ(fault.status().ok(), cause.empty());
  EXPECT_THAT(fault.status().message(), testing::HasSubstr(cause));
  EXPECT_TRUE(buffer.guards_intact());
}

// 8 columns with a scale of 1. Every int32 of qweight is the same, and so is every one of qzeros.
struct GptqLayer {
  GptqLayer(std::int64_t rows, std::uint32_t codes, std::uint32_t zero_points)
      : k(rows),
        qweight(Element::int32, {1, k / 8, 8}, constant(codes)),
        qzeros(Element::int32, {1, k / 128, 1}, constant(zero_points)),
        scales(Element::f16, {1, k / 128, 8}, constant(1)) {}

  template <Quantisation quantisation>
  auto tensors(bool v2 = false, const std::int32_t* g_idx = nullptr) const {
    return gptq<quantisation>(qweight.data<std::int32_t>(), qzeros.data<std::int32_t>(), scales.data<f16>(), g_idx, k,
                              8, {.v2 = v2});
  }

  std::int64_t k;
  GuardedMatrix qweight;
  GuardedMatrix qzeros;
  GuardedMatrix scales;
};

TEST_F(BadWeights, GptqsZeroPointsAreReadUnderASymmetricTypeToo) {
  const GptqLayer threes(128, 0x33333333, 0x22222222);
  expect_packing(threes.tensors<asymmetric>(), Row(8, 0), "");
  expect_packing(threes.tensors<symmetric>(), Row(8, nan), "column 0 of B has a zero point off the middle");

  const GptqLayer one_off(128, 0x99999999, 0x77677777);
  expect_packing(one_off.tensors<symmetric>(), {128, 128, 128, 128, 128, nan, 128, 128}, "column 5");
  const GptqLayer of_version_2(128, 0x99999999, 0x88888888);
  expect_packing(of_version_2.tensors<symmetric>(true), Row(8, 128), "");
  expect_packing(of_version_2.tensors<symmetric>(false), Row(8, nan), "check v2");
}

TEST_F(BadWeights, GptqVersion1CarriesFromOneZeroPointIntoTheNext) {
  const GptqLayer layer(128, 0x99999999, 0x7777776F);
  expect_packing(layer.tensors<asymmetric>(), {9 * 128, 128, 128, 128, 128, 128, 128, 128}, "");
}

TEST_F(BadWeights, AReorderingOrAnotherGroupSizeSpoilsEveryColumn) {
  const GptqLayer layer(256, 0x99999999, 0x77777777);
  const auto expect = [&](const Generator& group_of, const Row& sums, const char* cause) {
    const GuardedMatrix g_idx(Element::int32, {1, 256, 1}, group_of);
    expect_packing(layer.tensors<symmetric>(false, g_idx.data<std::int32_t>()), sums, cause);
  };
  expect([](const Position& at) { return at.row / 128; }, Row(8, 256), "");
  expect([](const Position& at) { return at.row == 77    ? 1
                                         : at.row == 200 ? 0
                                                         : at.row / 128; }, Row(8, nan),
         "g_idx[77]");
  expect([](const Position& at) { return at.row / 64; }, Row(8, nan), "g_idx[64]");
  expect([](const Position& at) { return at.row == 255 ? -1 : at.row / 128; }, Row(8, nan), "desc_act");
}

Generator one_but(double value, std::int64_t row, std::int64_t column) {
  return [=](const Position& at) { return at.row == row && at.column == column ? value : 1; };
}

Row all_but(float sum, std::size_t column) {
  Row sums(40, sum);
  sums[column] = nan;
  return sums;
}

TEST_F(BadWeights, AnInt4OutOfRangeSpoilsItsColumnAlone) {
  for (const double code : {8, 15, -9}) {
    const QuantisedB<f16, symmetric> b({1, 136, 40}, {symmetric, one_but(code, 135, 27), constant(1), constant(0)});
    expect_packing(b.tensors(), all_but(136, 27), "column 27 of B has an int4 code out of range");
  }
  const QuantisedB<f16, asymmetric> b({1, 136, 40}, {asymmetric, constant(2), constant(1), one_but(8, 1, 39)});
  expect_packing(b.tensors(), all_but(136, 39), "column 39 of B has an int4 zero point out of range");

  const GuardedMatrix codes(Element::int8, {1, 136, 40}, one_but(16, 0, 3));
  expect_packing(quantised<symmetric>(codes.view<std::uint8_t>(), b.scales.view<f16, by_columns>()),
                 all_but(-7 * 136, 3), "column 3");
}

TEST_F(BadWeights, AnE4m3NanStaysNan) {
  const QuantisedB<f16, fp8> b({1, 136, 40}, {fp8, one_but(nan, 100, 8), constant(1), constant(0)});
  expect_packing(b.tensors(), all_but(136, 8), "column 8 of B has a code or a zero point that is NaN");
}

// The message of a call with a batch of B. Its C is empty, so it launches nothing.
template <class B>
std::string refusal_of(const B& b, std::int64_t count) {
  return gemm<config>(batched(row_major<f16>(nullptr, 0, 128), count), b,
                      batched(row_major<float>(nullptr, 0, 16), count))
      .message();
}

template <class Open, class Tensors>
void expect_views_to_keep_their_refusals(const Tensors& tensors, const Open& open) {
  using testing::HasSubstr;
  const std::size_t bytes = packed_size(tensors);
  const GuardedBuffer buffer(3 * bytes);
  const auto packed = pack(tensors, buffer.bytes().first(bytes));
  PackedRecord record = packed.value().record();
  EXPECT_EQ(refusal_of(batched(packed.value(), 3), 3), "");
  EXPECT_EQ(refusal_of(batched(open(record, buffer.bytes()).value(), 3), 3), "");
  EXPECT_THAT(refusal_of(batched(open(record, buffer.bytes()).value(), 4), 4),
              HasSubstr(detail::text("needs ", 4 * bytes, " bytes")));
  EXPECT_THAT(refusal_of(batched(open(record, buffer.bytes().first(3 * bytes - 1)), 3), 3), HasSubstr("batch of 3"));
  EXPECT_THAT(refusal_of(batched(pack(tensors, buffer.bytes().first(16)).value(), 3), 3), HasSubstr("buffer has 16"));

  record.version = 7;
  EXPECT_THAT(refusal_of(batched(open(record, buffer.bytes()).value(), 3), 3), HasSubstr("version is 7"));
  EXPECT_THAT(refusal_of(batched(open(record, buffer.bytes()), 3), 3), HasSubstr("version is 7"));
  EXPECT_EQ(open(record, buffer.bytes()).value().data(), nullptr);
}

TEST_F(BadWeights, TheValueOfARefusedViewKeepsTheCauseAndABatchMustFitItsBuffer) {
  const GuardedMatrix plain(Element::f16, {1, 128, 16}, constant(1));
  expect_views_to_keep_their_refusals(plain.view<f16>(),
                                      [](const auto& record, auto bytes) { return open_packed<f16>(record, bytes); });
  expect_views_to_keep_their_refusals(
      QuantisedB<f16, symmetric>({1, 128, 16}).tensors(),
      [](const auto& record, auto bytes) { return open_packed<f16, symmetric>(record, bytes); });
}

}  // namespace
}  // namespace weft::test
