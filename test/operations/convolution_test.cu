// A descriptor as A.
#include <weft/convolution.hpp>

#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Convolutions = DeviceTest;

// The test case's A is the im2col buffer that the call does without.
class Convolved {
 public:
  Convolved(const Convolution& shape, std::int64_t filters, const Options& options = {}, std::uint64_t seed = 0)
      : images_(Element::bf16, {shape.images, shape.input.height * shape.input.width, shape.channels},
                small_integers(9)),
        test_case_({.m = shape.images * shape.output().height * shape.output().width,
                    .n = filters,
                    .k = shape.filter.height * shape.filter.width * shape.channels,
                    .options = options,
                    .a = [&](const Position& at) { return window_element(shape, at.row, at.column); },
                    .seed = seed}) {}

  [[nodiscard]] std::vector<Launcher> launchers_for(const Convolution& shape, int offset = 0) const {
    return launchers<paired, small_direct>(im2col<8>(images_.data<bf16>() + offset, shape), test_case_.b(),
                                           test_case_.c());
  }
  [[nodiscard]] const GemmCase& test_case() const { return test_case_; }

 private:
  static constexpr Config paired{
      .tile = {64, 32, 128}, .stages = 2, .cluster = {1, detail::builds_for(Target::sm90) ? 2 : 1, 1}};

  [[nodiscard]] double window_element(const Convolution& shape, std::int64_t row, std::int64_t k) const {
    const auto [height, width] = shape.output();
    const std::int64_t tap = k / shape.channels;
    const std::int64_t y = row / width % height * shape.stride.height +
                           tap / shape.filter.width * shape.dilation.height - shape.padding.height;
    const std::int64_t x =
        row % width * shape.stride.width + tap % shape.filter.width * shape.dilation.width - shape.padding.width;
    const bool inside = y >= 0 && y < shape.input.height && x >= 0 && x < shape.input.width;
    return inside ? images_.at({row / width / height, y * shape.input.width + x, k % shape.channels}) : 0;
  }

  GuardedMatrix images_;
  TypedCase<bf16> test_case_;
};

// On Hopper, TMA reads those whose channels are a multiple of 64.
TEST_F(Property, ConvolutionsHaveAnyPaddingStrideAndDilation) {
  for_each_draw(drawn_cases(2), [](Random& random) {
    const auto area = [&](int least, int most) {
      return Area{random.between(least, most), random.between(least, most)};
    };
    const Convolution shape{random.between(1, 3),
                            random.pick({8, 64}) * random.between(1, 3),
                            area(1, support::emulated ? 12 : 40),
                            area(1, 3),
                            area(0, 3),
                            area(1, 3),
                            area(1, 2)};
    const Convolved convolved{shape, random.between(1, 70), draw_options(random), random.bits()};
    convolved.test_case().expect(convolved.launchers_for(shape));
  });
}

TEST_F(Convolutions, TheOutputHasTheUsualExtents) {
  constexpr Area output =
      Convolution{.input = {224, 9}, .filter = {7, 3}, .padding = {3, 0}, .stride = {2, 1}, .dilation = {1, 4}}
          .output();
  EXPECT_EQ(output.height, 112);
  EXPECT_EQ(output.width, 1);
}

TEST_F(Convolutions, NonsenseAndBrokenPromisesAreRefused) {
  const Convolution shape{.images = 1, .channels = 8, .input = {4, 4}, .filter = {1, 1}};
  const Convolved convolved(shape, 8);
  const auto expect_refusal = [&](const auto& change, const char* phrase, int offset = 0) {
    Convolution changed = shape;
    change(changed);
    convolved.test_case().expect_refusal(convolved.launchers_for(changed, offset), StatusCode::invalid_argument,
                                         phrase);
  };
  expect_refusal([](Convolution& c) { c.stride.width = 0; }, "stride must be from 1");
  expect_refusal([](Convolution& c) { c.padding.height = -1; }, "padding must be from 0");
  expect_refusal([](Convolution& c) { c.channels = 12; }, "a multiple of 8 channels, not 12");
  expect_refusal([](Convolution& c) { c.input = {1 << 30, 1 << 30}; }, "at most 2^48 elements");
  expect_refusal([](Convolution& c) { c.images = 2; }, "must be m x k");
  expect_refusal([](Convolution&) {}, "aligned to the 16 bytes that its type promises", 1);
}

}  // namespace
}  // namespace weft::test
