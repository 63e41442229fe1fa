#include "profiler/measure/verifier.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <tuple>
#include <vector>

#include "profiler/workload/buffers.hpp"
#include "profiler/workload/fill.hpp"
#include "test/harness/fixture.hpp"

namespace weft::profiler {
namespace {

using support::DeviceBuffer;
using support::Element;
using support::Storage;

constexpr std::int64_t m = 70;
constexpr std::int64_t n = 99;
constexpr std::int64_t k = 50;
constexpr double whole = m * n * k;
constexpr double sampled = whole / 8;

// The storage of A and B, and that of C.
class ReferenceTest : public test::DeviceTest, public testing::WithParamInterface<std::tuple<Storage, Storage>> {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    const auto [inputs, output] = GetParam();
    a_ = allocate(inputs, m, k);
    b_ = allocate(inputs, k, n);
    c_ = allocate(output, m, n);
    fill_normal(a_, 1, Stream{});
    fill_normal(b_, 2, Stream{});
    const std::vector<bf16> a = to_host(a_);
    const std::vector<bf16> b = to_host(b_);
    product_.resize(m * n);
    for (std::int64_t row = 0; row < m; ++row) {
      for (std::int64_t column = 0; column < n; ++column) {
        float sum = 0;
        for (std::int64_t i = 0; i < k; ++i) sum += float{a[offset(a_, row, i)]} * float{b[offset(b_, i, column)]};
        at(row, column) = bf16(sum);
      }
    }
  }

  static std::size_t offset(const support::DenseMatrix& matrix, std::int64_t row, std::int64_t column) {
    return static_cast<std::size_t>(matrix.storage == Storage::row ? row * matrix.cols + column
                                                                   : column * matrix.rows + row);
  }

  static std::vector<bf16> to_host(const support::DenseMatrix& matrix) {
    std::vector<bf16> values(matrix.bytes() / sizeof(bf16));
    support::copy_to_host(values.data(), matrix.data, matrix.bytes());
    return values;
  }

  support::DenseMatrix allocate(Storage storage, std::int64_t rows, std::int64_t cols) {
    support::DenseMatrix matrix{nullptr, Element::bf16, storage, rows, cols};
    matrix.data = buffers_.emplace_back(matrix.bytes()).data();
    return matrix;
  }

  bf16& at(std::int64_t row, std::int64_t column) { return product_[offset(c_, row, column)]; }
  void spoil(std::int64_t row, std::int64_t column) { at(row, column) = bf16(at(row, column) + 0.5F); }

  // Row -1 if the product is accepted.
  Mismatch judge(double budget) {
    support::copy_to_device(c_.data, product_.data(), c_.bytes());
    return Verifier({a_, b_, c_}, Stream{}, budget).first_mismatch(Tolerance::strict).value_or(Mismatch{.row = -1});
  }

  std::vector<DeviceBuffer> buffers_;
  support::DenseMatrix a_;
  support::DenseMatrix b_;
  support::DenseMatrix c_;
  std::vector<bf16> product_;
};

TEST_P(ReferenceTest, TheDataIsStandardNormal) {
  double sum = 0;
  double squares = 0;
  for (const float value : to_host(b_)) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / (k * n), 0, 0.06);
  EXPECT_NEAR(squares / (k * n), 1, 0.08);
}

TEST_P(ReferenceTest, AcceptsTheRightProduct) {
  EXPECT_EQ(judge(whole).row, -1);
  EXPECT_EQ(judge(sampled).row, -1);
}

TEST_P(ReferenceTest, NamesASpoiledLastElement) {
  const float right = at(m - 1, n - 1);
  spoil(m - 1, n - 1);
  for (const double budget : {whole, sampled}) {
    const Mismatch mismatch = judge(budget);
    EXPECT_EQ(mismatch.row, m - 1);
    EXPECT_EQ(mismatch.column, n - 1);
    EXPECT_EQ(mismatch.got, float{at(m - 1, n - 1)});
    EXPECT_NEAR(mismatch.expected, right, std::abs(right) / 128);
  }
}

TEST_P(ReferenceTest, SamplingFindsASmallWrongTile) {
  for (std::int64_t row = 32; row < 40; ++row) {
    for (std::int64_t column = 16; column < 24; ++column) spoil(row, column);
  }
  const Mismatch mismatch = judge(sampled);
  EXPECT_EQ(mismatch.row / 8, 4);
  EXPECT_EQ(mismatch.column / 8, 2);
}

TEST_P(ReferenceTest, FindsAnyElementThatWasNeverWritten) {
  at(13, 57) = bf16(std::numeric_limits<float>::quiet_NaN());
  const Mismatch mismatch = judge(0);
  EXPECT_EQ(mismatch.row, 13);
  EXPECT_EQ(mismatch.column, 57);
  EXPECT_TRUE(std::isnan(mismatch.got));
}

INSTANTIATE_TEST_SUITE_P(Layouts, ReferenceTest,
                         testing::Combine(testing::Values(Storage::row, Storage::col),
                                          testing::Values(Storage::row, Storage::col)));

// Products of int8 are exact, so a difference of 1 must show.
class IntegerReferenceTest : public test::DeviceTest {
 protected:
  template <class T>
  static std::vector<T> to_host(const support::DenseMatrix& matrix) {
    std::vector<T> values(static_cast<std::size_t>(matrix.elements()));
    support::copy_to_host(values.data(), matrix.data, matrix.bytes());
    return values;
  }

  // `batch_of` tells which B multiplies a row, counted through all batches of A.
  template <class BatchOf>
  void multiply(support::Variant variant, BatchOf batch_of) {
    const Workload workload{.signature = {.input = Element::int8, .output = Element::int32, .variant = variant},
                            .count = count,
                            .routing = Routing::skewed};
    formula_ = buffers_.emplace(workload, Extents{m, n, k}, 0, Stream{}).formula(0);
    const auto a = to_host<std::int8_t>(formula_.a);
    const auto b = to_host<std::int8_t>(formula_.b);
    for (std::int64_t row = 0; row < formula_.a.batches * m; ++row) {
      const auto a_row = a.begin() + row * k;
      for (std::int64_t column = 0; column < n; ++column) {
        c_.push_back(std::inner_product(a_row, a_row + k, b.begin() + (batch_of(row) * n + column) * k, 0));
      }
    }
  }

  std::optional<Mismatch> judge(double budget) {
    support::copy_to_device(formula_.c.data, c_.data(), formula_.c.bytes());
    return Verifier(formula_, Stream{}, budget).first_mismatch(Tolerance::strict);
  }

  void expect_spoiled_end_in(std::int64_t batch) {
    EXPECT_FALSE(judge(Verifier::default_budget));
    ++c_.back();
    for (const double budget : {Verifier::default_budget, 0.0}) {
      const Mismatch found = judge(budget).value_or(Mismatch{});
      EXPECT_EQ(std::tuple(found.batch, found.row, found.column), std::tuple(batch, m - 1, n - 1));
      EXPECT_EQ(found.got - found.expected, 1);
    }
  }

  static constexpr std::int64_t count = 5;
  std::optional<Buffers> buffers_;
  support::Formula formula_;
  std::vector<std::int32_t> c_;
};

TEST_F(IntegerReferenceTest, NamesTheSpoiledLastElementOfTheLastBatch) {
  multiply(support::Variant::batched, [](std::int64_t row) { return row / m; });
  expect_spoiled_end_in(count - 1);
}

TEST_F(IntegerReferenceTest, NamesTheExpertOfASpoiledElement) {
  const std::vector<std::int32_t> offsets = route(m, count, Routing::skewed);
  const auto expert_of = [&](std::int64_t row) { return std::ranges::upper_bound(offsets, row) - offsets.begin() - 1; };
  multiply(support::Variant::experts, expert_of);
  expect_spoiled_end_in(expert_of(m - 1));
}

TEST_F(IntegerReferenceTest, FindsAnyElementThatWasNeverWritten) {
  multiply(support::Variant::batched, [](std::int64_t row) { return row / m; });
  poison(formula_.c, Stream{});
  c_[(2 * m + 13) * n + 57] = to_host<std::int32_t>(formula_.c).front();
  const Mismatch found = judge(0).value_or(Mismatch{});
  EXPECT_EQ(std::tuple(found.batch, found.row, found.column), std::tuple(2, 13, 57));
}

}  // namespace
}  // namespace weft::profiler
