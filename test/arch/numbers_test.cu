// The arithmetic of epilogues, and the fp8 types against the vendors' own. The host's side needs no GPU.
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "test/harness/boundaries.hpp"
#include "test/harness/kernel.hpp"

#if defined(__CUDACC__)
#include <cuda_fp8.h>
#define WEFT_VENDORS_FLOAT8 __nv_fp8_e4m3, __nv_fp8_e5m2
#elif defined(__HIP__) && __has_include(<hip/hip_fp8.h>)
#include <hip/hip_fp8.h>
#define WEFT_VENDORS_FLOAT8 __hip_fp8_e4m3_fnuz, __hip_fp8_e5m2_fnuz
#endif

namespace weft::detail {
namespace {

using Numbers = DeviceTest;

constexpr float infinity = std::numeric_limits<float>::infinity();

WEFT_HOST_DEVICE bool is_nan(float x) { return (bit_cast<std::uint32_t>(x) & 0x7FFFFFFF) > 0x7F800000; }

WEFT_HOST_DEVICE bool same(float a, float b) {
  return is_nan(a) ? is_nan(b) : bit_cast<std::uint32_t>(a) == bit_cast<std::uint32_t>(b);
}

struct Results {
  float tanh;
  float sigmoid;
  float residue;  // what rounding x * x loses
};

WEFT_HOST_DEVICE Results calculate(float x) { return {fast_tanh(x), fast_sigmoid(x), multiply_add(x, x, -(x * x))}; }

struct Calculate : TestKernel<oldest_target, 256> {
  const float* x;
  Results* results;

  WEFT_DEVICE void operator()() const { results[thread_index()] = calculate(x[thread_index()]); }
};

// Both signs of 0, of infinity, and of magnitudes from 10^-5 to 10^4.
std::vector<float> arguments() {
  return tabulate<float>(256, [](int i) {
    const int step = i / 2;
    return (i % 2 == 0 ? 1 : -1) * (step == 0 ? 0 : step == 1 ? infinity : 1e-5 * std::pow(1.18, step));
  });
}

void expect_close(double x, const Results& results) {
  const double sigmoid = 1 / (1 + std::exp(-x));
  EXPECT_NEAR(results.tanh, std::tanh(x), 0x1p-11 * std::abs(std::tanh(x))) << x;
  EXPECT_NEAR(results.sigmoid, sigmoid, 0x1p-16 * sigmoid + 0x1p-125) << x;
  if (std::isfinite(x)) {
    EXPECT_EQ(results.residue, x * x - static_cast<float>(x * x)) << x;
  }
}

TEST(HostNumbers, FunctionsAreCloseEverywhere) {
  for (const float x : arguments()) expect_close(x, calculate(x));
}

TEST_F(Numbers, FunctionsAreCloseEverywhere) {
  const std::vector<float> x = arguments();
  const DeviceVector<float> device_x(x);
  const DeviceVector<Results> results(256);
  ASSERT_TRUE(succeeds(run(Calculate{{}, device_x.data(), results.data()})));
  int i = 0;
  for (const Results& result : results.read()) expect_close(x[i++], result);
}

template <class... Ts>
struct WidenBytes : TestKernel<oldest_target, 256> {
  float* out;

  WEFT_DEVICE void operator()() const {
    const auto byte = static_cast<std::uint8_t>(thread_index());
    float* next = out + byte * sizeof...(Ts);
    ((*next++ = widen(bit_cast<Ts>(byte))), ...);
  }

  static void expect_as_on_the_host() {
    const DeviceVector<float> out(256 * sizeof...(Ts));
    ASSERT_TRUE(succeeds(run(WidenBytes{{}, out.data()})));
    const std::vector<float> widened = out.read();
    const float* next = widened.data();
    for (int i = 0; i < 256; ++i) {
      EXPECT_TRUE((same(*next++, bit_cast<Ts>(static_cast<std::uint8_t>(i))) && ...)) << i;
    }
  }
};

TEST_F(Numbers, EveryByteWidensAsOnTheHost) {
  WidenBytes<std::int8_t, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz>::expect_as_on_the_host();
}

#ifdef WEFT_VENDORS_FLOAT8
template <class Vendors>
class VendorsFloat8 : public testing::Test {};
using VendorsTypes = testing::Types<WEFT_VENDORS_FLOAT8>;
TYPED_TEST_SUITE(VendorsFloat8, VendorsTypes);

TYPED_TEST(VendorsFloat8, EveryCodeWidensAlike) {
  static_assert(is_fp8<Element<TypeParam>> && sizeof(TypeParam) == 1);
  for (int code = 0; code < 256; ++code) {
    TypeParam theirs;
    theirs.__x = static_cast<std::uint8_t>(code);
    EXPECT_TRUE(same(bit_cast<Element<TypeParam>>(theirs.__x), static_cast<float>(theirs))) << code;
  }
}

TYPED_TEST(VendorsFloat8, EveryBoundaryNarrowsAlike) {
  for (const float value : test::float8_boundaries()) {
    ASSERT_EQ(Element<TypeParam>(value).bits, TypeParam(value).__x) << "bits " << bit_cast<std::uint32_t>(value);
  }
}
#endif

#ifdef __CUDACC__
// Each of 2^16 threads takes the floats that have its number as their low bits.
struct NarrowEveryFloat : TestKernel<Target::sm80, 256> {
  int* differences;

  WEFT_DEVICE void operator()() const {
    const auto low = static_cast<std::uint32_t>(block_index() * threads + thread_index());
    int count = 0;
    for (std::uint32_t high = 0; high < 1 << 16; ++high) {
      const auto value = bit_cast<float>(high << 16 | low);
      count += int{e4m3(value).bits != __nv_fp8_e4m3(value).__x} + int{e5m2(value).bits != __nv_fp8_e5m2(value).__x};
    }
    differences[low] = count;
  }
};

TEST_F(Numbers, EveryFloatNarrowsAsNvidiasDoes) {
  const DeviceVector<int> differences(1 << 16, -1);
  ASSERT_TRUE(succeeds(run(NarrowEveryFloat{{}, differences.data()}, 256)));
  EXPECT_EQ(differences.read(), std::vector<int>(1 << 16));
}
#endif

}  // namespace
}  // namespace weft::detail
