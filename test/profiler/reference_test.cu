#include "profiler/reference.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <vector>

namespace weft::profiler {
namespace {

using catalog::DeviceBuffer;
using catalog::Element;
using catalog::Storage;

constexpr std::int64_t m = 70;
constexpr std::int64_t n = 99;
constexpr std::int64_t k = 50;
constexpr double whole = m * n * k;
constexpr double sampled = whole / 8;

// The storage of A and B, and that of C.
class ReferenceTest : public testing::TestWithParam<std::tuple<Storage, Storage>> {
 protected:
  void SetUp() override {
    if (!catalog::has_device()) GTEST_SKIP() << "no GPU";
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

  static std::size_t offset(const DenseMatrix& matrix, std::int64_t row, std::int64_t column) {
    return static_cast<std::size_t>(matrix.storage == Storage::row ? row * matrix.cols + column
                                                                   : column * matrix.rows + row);
  }

  static std::vector<bf16> to_host(const DenseMatrix& matrix) {
    std::vector<bf16> values(matrix.bytes() / sizeof(bf16));
    catalog::copy_to_host(values.data(), matrix.data, matrix.bytes());
    return values;
  }

  DenseMatrix allocate(Storage storage, std::int64_t rows, std::int64_t cols) {
    DenseMatrix matrix{nullptr, Element::bf16, storage, rows, cols};
    matrix.data = buffers_.emplace_back(matrix.bytes()).data();
    return matrix;
  }

  bf16& at(std::int64_t row, std::int64_t column) { return product_[offset(c_, row, column)]; }
  void spoil(std::int64_t row, std::int64_t column) { at(row, column) = bf16(at(row, column) + 0.5F); }

  // Row -1 if the product is accepted.
  Mismatch judge(double budget) {
    catalog::copy_to_device(c_.data, product_.data(), c_.bytes());
    return Reference(a_, b_, c_, Stream{}, budget).first_mismatch(Tolerance::strict).value_or(Mismatch{.row = -1});
  }

  std::vector<DeviceBuffer> buffers_;
  DenseMatrix a_;
  DenseMatrix b_;
  DenseMatrix c_;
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

}  // namespace
}  // namespace weft::profiler
