// wgmma. The host lays the operands out from the PTX ISA's table of canonical layouts, and encodes the descriptors.
#include <cstdint>
#include <vector>

#include "test/arch/fragments.hpp"
#include "test/arch/harness.hpp"

namespace weft::detail {
namespace {

using WgmmaLayouts = Sm90Test;

constexpr int image_bytes = 96 * 1024;
constexpr int b_start = 32 * 1024;
constexpr int steps = 2;  // of 16 along K

// An operand of (rows, 16 * steps) in shared memory.
struct Layout {
  int start;
  int rows;
  int line_bytes;  // of the swizzle; 16 for none
  bool k_major;

  // The two strides differ and leave gaps, so that no mix-up between them goes unseen.
  [[nodiscard]] int near() const { return 8 * line_bytes + 256 * (line_bytes / 32) + (line_bytes == 16 ? 16 : 0); }
  [[nodiscard]] int leading() const { return line_bytes == 16 ? near() : k_major ? 16 : 5 * near(); }
  [[nodiscard]] int stride() const {
    return line_bytes == 16 ? 5 * near() : k_major && line_bytes == 32 ? 2 * near() : near();
  }

  // Before the swizzle. A line of 32 bytes holds one step only, so the next step has lines of its own.
  [[nodiscard]] int address(int row, int k) const {
    const int line = line_bytes / 2;
    if (line_bytes == 16) {
      return start + row / 8 * stride() + k / 8 * leading() +
             (k_major ? row % 8 * 16 + k % 8 * 2 : k % 8 * 16 + row % 8 * 2);
    }
    if (k_major) return start + row / 8 * stride() + row % 8 * line_bytes + k / line * near() + k % line * 2;
    return start + row / line * leading() + row % line * 2 + k / 8 * stride() + k % 8 * line_bytes;
  }

  // Bits 7 and up, as many as number a line's 16-byte chunks, are xored into bits 4 and up.
  [[nodiscard]] int swizzle(int address) const { return address ^ address / 128 % (line_bytes / 16) * 16; }

  [[nodiscard]] std::uint64_t descriptor(int step) const {
    const std::uint64_t mode = line_bytes == 128 ? 1 : line_bytes == 64 ? 2 : line_bytes == 32 ? 3 : 0;
    const auto encoded = [](int bytes) { return static_cast<std::uint64_t>(bytes / 16); };
    return mode << 62 | encoded(stride()) << 32 | encoded(leading()) << 16 | encoded(address(0, 16 * step));
  }

  template <class T>
  void write(std::vector<T>& image, int salt) const {
    for (int row = 0; row < rows; ++row) {
      for (int k = 0; k < 16 * steps; ++k) image.at(swizzle(address(row, k)) / 2) = T(small_integer(salt, row, k));
    }
  }
};

enum class FirstFrom : std::uint8_t { registers, k_major, m_major };

// Each step is a group of its own. The descriptors' addresses count from the start of dynamic shared memory.
template <class T, int Width, FirstFrom A, bool TransposedB>
struct Multiply : TestKernel<Target::sm90, 128, image_bytes> {
  const T* image;
  const T* a_fragments;
  float* d;
  Array<std::uint64_t, steps> a;
  Array<std::uint64_t, steps> b;
  bool accumulate;

  WEFT_DEVICE void operator()() const {
    const int thread = thread_index();
    for (int at = 16 * thread; at < image_bytes; at += 16 * 128) {
      store_shared<16>(shared_at<T>(at), load_global<16>(image, at / 2, true));
    }
    fence_async_proxy();
    sync_block();

    Array<Words<16>, steps> fragments;
    Array<float, Width / 2> sums;
    WEFT_UNROLL
    for (int step = 0; step < steps; ++step) {
      fragments[step] = load_global<16>(a_fragments, 8 * (128 * step + thread), true);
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
        wgmma<T, TransposedB>(sums, fragments[step], b[step] + base, accumulate || step > 0);
      } else {
        wgmma<T, A == FirstFrom::m_major, TransposedB>(sums, a[step] + base, b[step] + base, accumulate || step > 0);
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

template <class T, int Width, FirstFrom A, bool TransposedB>
void expect_product(int a_line_bytes, int b_line_bytes, bool accumulate) {
  constexpr int values = Width / 2;
  const Layout a{1024, 64, a_line_bytes, A != FirstFrom::m_major};
  const Layout b{b_start, Width, b_line_bytes, !TransposedB};
  std::vector<T> image(image_bytes / 2, T(1000.0F));
  if (A != FirstFrom::registers) a.write(image, 1);
  b.write(image, 2);

  const auto cell_of_sum = [](int i) {
    const int thread = i / values;
    const Cell cell = cell_of_d(thread % 32, i % values);
    return Cell{thread / 32 * 16 + cell.row, cell.column};
  };
  const DeviceVector<T> device_image(image);
  const DeviceVector<T> a_fragments(tabulate<T>(steps * 128 * 8, [](int i) {
    const int thread = i / 8 % 128;
    const Cell cell = cell_of_a(thread % 32, i % 8);
    return small_integer(1, thread / 32 * 16 + cell.row, i / (128 * 8) * 16 + cell.column);
  }));
  const DeviceVector<float> d(counting<float>(128 * values));
  ASSERT_TRUE(succeeds(run(Multiply<T, Width, A, TransposedB>{{},
                                                              device_image.data(),
                                                              a_fragments.data(),
                                                              d.data(),
                                                              {a.descriptor(0), a.descriptor(1)},
                                                              {b.descriptor(0), b.descriptor(1)},
                                                              accumulate})));

  EXPECT_EQ(d.read(), tabulate<float>(128 * values,
                                      [&](int i) {
                                        const auto [m, n] = cell_of_sum(i);
                                        float sum = accumulate ? static_cast<float>(i) : 0;
                                        for (int k = 0; k < 16 * steps; ++k)
                                          sum += small_integer(1, m, k) * small_integer(2, n, k);
                                        return sum;
                                      }))
      << "width " << Width << ", lines of " << a_line_bytes << " and " << b_line_bytes << " bytes";
}

template <class T, int Width, FirstFrom A, bool TransposedB>
void expect_every_swizzle() {
  expect_product<T, Width, A, TransposedB>(16, 128, true);
  expect_product<T, Width, A, TransposedB>(32, 64, false);
  expect_product<T, Width, A, TransposedB>(64, 32, true);
  expect_product<T, Width, A, TransposedB>(128, 16, false);
}

TEST_F(WgmmaLayouts, BothKMajor) { expect_every_swizzle<bf16, 256, FirstFrom::k_major, false>(); }
TEST_F(WgmmaLayouts, BothTransposed) { expect_every_swizzle<f16, 256, FirstFrom::m_major, true>(); }
TEST_F(WgmmaLayouts, FirstTransposed) { expect_every_swizzle<bf16, 8, FirstFrom::m_major, false>(); }
TEST_F(WgmmaLayouts, SecondTransposed) { expect_every_swizzle<f16, 72, FirstFrom::k_major, true>(); }
TEST_F(WgmmaLayouts, RegistersByKMajor) { expect_every_swizzle<f16, 24, FirstFrom::registers, false>(); }
TEST_F(WgmmaLayouts, RegistersByTransposed) { expect_every_swizzle<bf16, 128, FirstFrom::registers, true>(); }

}  // namespace
}  // namespace weft::detail
