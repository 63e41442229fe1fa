// wgmma. The host lays the operands out from the PTX ISA's table of canonical layouts, and encodes the descriptors.
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <vector>

#include "test/arch/fragments.hpp"
#include "test/harness/kernel.hpp"

namespace weft::detail {
namespace {

using WgmmaLayouts = Sm90Test;
using WgmmaSums = Sm90Test;

constexpr int image_bytes = 96 * 1024;
constexpr int b_start = 32 * 1024;
constexpr int steps = 2;  // of 32 bytes along K

using Operand = std::function<float(int row, int k)>;

// An operand of (rows, 16 * steps) halves in shared memory. Other types lie in the same bytes.
struct Layout {
  int start;
  int rows;
  int swizzle_bytes;  // of the swizzle; 16 for none
  bool k_major;

  // The two strides differ and leave gaps, so that no mix-up between them goes unseen.
  [[nodiscard]] int near() const {
    return 8 * swizzle_bytes + 256 * (swizzle_bytes / 32) + (swizzle_bytes == 16 ? 16 : 0);
  }
  [[nodiscard]] int leading() const { return swizzle_bytes == 16 ? near() : k_major ? 16 : 5 * near(); }
  [[nodiscard]] int stride() const {
    return swizzle_bytes == 16 ? 5 * near() : k_major && swizzle_bytes == 32 ? 2 * near() : near();
  }

  // Before the swizzle. A swizzle of 32 bytes spans one step only, so the next step has rows of its own.
  [[nodiscard]] int address(int row, int k) const {
    const int span = swizzle_bytes / 2;
    if (swizzle_bytes == 16) {
      return start + row / 8 * stride() + k / 8 * leading() +
             (k_major ? row % 8 * 16 + k % 8 * 2 : k % 8 * 16 + row % 8 * 2);
    }
    if (k_major) return start + row / 8 * stride() + row % 8 * swizzle_bytes + k / span * near() + k % span * 2;
    return start + row / span * leading() + row % span * 2 + k / 8 * stride() + k % 8 * swizzle_bytes;
  }

  // Bits 7 and up, as many as number the swizzle's 16-byte chunks, are xored into bits 4 and up.
  [[nodiscard]] int swizzle(int address) const { return address ^ address / 128 % (swizzle_bytes / 16) * 16; }

  [[nodiscard]] std::uint64_t descriptor(int step) const {
    const std::uint64_t mode = swizzle_bytes == 128 ? 1 : swizzle_bytes == 64 ? 2 : swizzle_bytes == 32 ? 3 : 0;
    const auto encoded = [](int bytes) { return static_cast<std::uint64_t>(bytes / 16); };
    return mode << 62 | encoded(stride()) << 32 | encoded(leading()) << 16 | encoded(address(0, 16 * step));
  }

  template <class T>
  void write(std::vector<std::uint8_t>& image, const Operand& operand) const {
    for (int row = 0; row < rows; ++row) {
      for (int byte = 0; byte < 32 * steps; byte += bytes_of<T>) {
        const auto value = static_cast<T>(operand(row, byte / bytes_of<T>));
        std::memcpy(&image.at(swizzle(address(row, byte / 2)) + byte % 2), &value, sizeof value);
      }
    }
  }
};

enum class FirstFrom : std::uint8_t { registers, k_major, m_major };

// Each step is a group of its own. The descriptors' addresses count from the start of dynamic shared memory.
template <class T, class U, int Width, FirstFrom A, bool TransposedB>
struct Multiply : TestKernel<Target::sm90, 128, image_bytes> {
  const std::uint8_t* image;
  const T* a_fragments;
  AccumulatorOf<T>* d;
  Array<std::uint64_t, steps> a;
  Array<std::uint64_t, steps> b;
  bool accumulate;

  WEFT_DEVICE void operator()() const {
    const int thread = thread_index();
    for (int at = 16 * thread; at < image_bytes; at += 16 * 128) {
      store_shared<16>(shared_at<T>(at), load_global<16>(image, at, true));
    }
    fence_async_proxy();
    sync_block();

    Array<Words<16>, steps> fragments;
    Array<AccumulatorOf<T>, Width / 2> sums;
    WEFT_UNROLL
    for (int step = 0; step < steps; ++step) {
      fragments[step] = load_global<16>(a_fragments, 16 / bytes_of<T> * (128 * step + thread), true);
      WEFT_UNROLL
      for (int i = 0; i < 4; ++i) pin_register(fragments[step][i]);
    }
    WEFT_UNROLL
    for (int i = 0; i < Width / 2; ++i) {
      sums[i] = d[thread * Width / 2 + i];
      pin_register(sums[i]);
    }

    const std::uint32_t base = shared_address(shared_at<T>()) % (1 << 18) / 16;
    wgmma_fence();
    WEFT_UNROLL
    for (int step = 0; step < steps; ++step) {
      if constexpr (A == FirstFrom::registers) {
        wgmma<T, U, TransposedB>(sums, fragments[step], b[step] + base, accumulate || step > 0);
      } else {
        wgmma<T, U, A == FirstFrom::m_major, TransposedB>(sums, a[step] + base, b[step] + base, accumulate || step > 0);
      }
      wgmma_commit();
    }
    wgmma_wait<0>();

    WEFT_UNROLL
    for (int i = 0; i < Width / 2; ++i) {
      pin_register(sums[i]);
      d[thread * Width / 2 + i] = sums[i];
    }
  }
};

struct Problem {
  Operand a;
  Operand b;
  int a_swizzle_bytes = 128;
  int b_swizzle_bytes = 128;
  bool accumulate = true;
};

// The sums are by thread and then by value.
template <class T, class U, int Width, FirstFrom A = FirstFrom::k_major, bool TransposedB = false>
std::vector<AccumulatorOf<T>> multiply(const Problem& problem, const std::vector<AccumulatorOf<T>>& sums) {
  const Layout a{1024, 64, problem.a_swizzle_bytes, A != FirstFrom::m_major};
  const Layout b{b_start, Width, problem.b_swizzle_bytes, !TransposedB};
  std::vector<std::uint8_t> image(image_bytes, 0x63);  // a large number in every type
  if (A != FirstFrom::registers) a.write<T>(image, problem.a);
  b.write<U>(image, problem.b);

  constexpr int values = 16 / bytes_of<T>;
  const DeviceVector<std::uint8_t> device_image(image);
  const DeviceVector<T> a_fragments(tabulate<T>(steps * 128 * values, [&](int i) {
    const int thread = i / values % 128;
    const Coordinate at = coordinate_of_a(thread % 32, i % values, values / 4);
    return problem.a(thread / 32 * 16 + at.row, i / (128 * values) * 2 * values + at.column);
  }));
  const DeviceVector<AccumulatorOf<T>> d(sums);
  EXPECT_TRUE(succeeds(run(Multiply<T, U, Width, A, TransposedB>{{},
                                                                 device_image.data(),
                                                                 a_fragments.data(),
                                                                 d.data(),
                                                                 {a.descriptor(0), a.descriptor(1)},
                                                                 {b.descriptor(0), b.descriptor(1)},
                                                                 problem.accumulate})));
  return d.read();
}

// What `multiply` gives if the sums start by counting from 0.
template <class Sum>
std::vector<Sum> exact_sums(const Problem& problem, int width, int depth) {
  const int values = width / 2;
  return tabulate<Sum>(128 * values, [&](int i) {
    const int thread = i / values;
    const auto [m, n] = coordinate_of_d(thread % 32, i % values);
    float sum = problem.accumulate ? static_cast<float>(i) : 0;
    for (int k = 0; k < depth; ++k) sum += problem.a(thread / 32 * 16 + m, k) * problem.b(n, k);
    return sum;
  });
}

Operand integers(int salt) {
  return [salt](int row, int k) { return small_integer(salt, row, k); };
}
Operand all(float value) {
  return [value](int, int) { return value; };
}

template <class T, int Width, FirstFrom A, bool TransposedB = false, class U = T>
void expect_every_swizzle() {
  for (const int swizzle_bytes : {16, 32, 64, 128}) {
    const Problem problem{integers(1), integers(2), swizzle_bytes, 2048 / swizzle_bytes,
                          swizzle_bytes == 16 || swizzle_bytes == 64};
    EXPECT_EQ((multiply<T, U, Width, A, TransposedB>(problem, counting<AccumulatorOf<T>>(64 * Width))),
              exact_sums<AccumulatorOf<T>>(problem, Width, steps * 32 / bytes_of<T>))
        << "width " << Width << ", swizzles of " << problem.a_swizzle_bytes << " and " << problem.b_swizzle_bytes
        << " bytes";
  }
}

TEST_F(WgmmaLayouts, BothKMajor) { expect_every_swizzle<bf16, 256, FirstFrom::k_major, false>(); }
TEST_F(WgmmaLayouts, BothTransposed) { expect_every_swizzle<f16, 256, FirstFrom::m_major, true>(); }
TEST_F(WgmmaLayouts, FirstTransposed) { expect_every_swizzle<bf16, 8, FirstFrom::m_major, false>(); }
TEST_F(WgmmaLayouts, SecondTransposed) { expect_every_swizzle<f16, 72, FirstFrom::k_major, true>(); }
TEST_F(WgmmaLayouts, RegistersByKMajor) { expect_every_swizzle<f16, 24, FirstFrom::registers, false>(); }
TEST_F(WgmmaLayouts, RegistersByTransposed) { expect_every_swizzle<bf16, 128, FirstFrom::registers, true>(); }

TEST_F(WgmmaLayouts, Tf32) {
  expect_every_swizzle<float, 8, FirstFrom::k_major>();
  expect_every_swizzle<float, 40, FirstFrom::registers>();
}

TEST_F(WgmmaLayouts, Int8) {
  expect_every_swizzle<std::int8_t, 24, FirstFrom::k_major>();
  expect_every_swizzle<std::int8_t, 48, FirstFrom::registers>();
}

// The widths keep the sums below 2^13.
TEST_F(WgmmaLayouts, EveryMixOfFp8) {
  expect_every_swizzle<e4m3, 8, FirstFrom::k_major, false, e4m3>();
  expect_every_swizzle<e4m3, 16, FirstFrom::registers, false, e5m2>();
  expect_every_swizzle<e5m2, 72, FirstFrom::k_major, false, e4m3>();
  expect_every_swizzle<e5m2, 8, FirstFrom::registers, false, e5m2>();
}

// Every sum starts as `start`, and gets products of `a` and `b` alone.
template <class T, int Width>
void expect_sum(AccumulatorOf<T> start, float a, float b, AccumulatorOf<T> expected) {
  using Sums = std::vector<AccumulatorOf<T>>;
  EXPECT_EQ((multiply<T, T, Width>({all(a), all(b)}, Sums(64 * Width, start))), Sums(64 * Width, expected));
}

TEST_F(WgmmaSums, Fp8KeepsAbout14Bits) {
  expect_sum<e4m3, 8>(8001, 1, 1, 8001 + 32 * steps);
  expect_sum<e4m3, 8>(65536, 1, 1, 65536);
}

TEST_F(WgmmaSums, Fp8KeepsInfinityAndNan) {
  const float infinity = std::numeric_limits<float>::infinity();
  expect_sum<e4m3, 8>(-infinity, 1, 1, -infinity);
  for (const float sum : multiply<e4m3, e4m3, 8>({all(std::nanf("")), all(1)}, std::vector<float>(64 * 8))) {
    ASSERT_TRUE(std::isnan(sum));
  }
}

TEST_F(WgmmaSums, TheLow13BitsOfAFloatAreIgnored) {
  const float kept = 1 + 0x1p-10F;
  const float ignored = 0x1p-10F - 0x1p-23F;
  expect_sum<float, 8>(0, kept + ignored, -1 - ignored, -8 * steps * kept);
}

TEST_F(WgmmaSums, IntegersWrapAround) {
  expect_sum<std::int8_t, 24>(INT32_MAX, -128, -128, INT32_MIN + 32 * steps * 128 * 128 - 1);
}

}  // namespace
}  // namespace weft::detail
