// The Mma, for each element type and each kind of operand.
#include <type_traits>

#include "test/kernel/tiles.hpp"

namespace weft::test {
namespace {

using Mmas = DeviceTest;
using Fp8Mmas = std::conditional_t<for_amd, DeviceTest, Sm90Test>;

using Narrow = std::conditional_t<for_amd, e4m3_fnuz, e4m3>;
using Wide = std::conditional_t<for_amd, e5m2_fnuz, e5m2>;

template <class T>
constexpr Target target_for = detail::is_fp8<T> ? detail::fp8_target : detail::oldest_target;

enum class From : std::uint8_t { shared, transposed, registers, global };

// c = 3 * a * transpose(b), by a product that is dropped, one that is doubled, and one more.
template <class T, class U, int WarpsM, int WarpsN, From Lhs, From Rhs, bool FastMath>
struct OneTile {
  static constexpr Shape tile{64, 64, 128 / sizeof(T)};
  using Product = Mma<T, tile, WarpsM, WarpsN, MmaOptions{FastMath}, U>;
  using Sum = typename Product::Accumulator::Value;

  template <class Value, From from>
  using Tile = SharedTile<Value, 64, tile.k, from == From::transposed ? Layout::col_major : Layout::row_major>;

  struct Shared {
    Tile<T, Lhs> a;
    Tile<U, Rhs> b;
  };
  static constexpr KernelTraits traits{.threads = Product::threads, .target = target_for<T>};

  Matrix<const T, Tile<T, Lhs>::order> a;
  Matrix<const U, Tile<U, Rhs>::order> b;
  Rows<Sum> c;

  template <From from>
  WEFT_DEVICE static decltype(auto) operand(const auto& shared, const auto& view, const auto& to_registers) {
    if constexpr (from == From::registers) {
      return to_registers(shared);
    } else if constexpr (from == From::global) {
      return tile_in(guarded(view));
    } else {
      return (shared);
    }
  }

  WEFT_DEVICE void operator()(Shared& shared) const {
    shared.a.template load<Product::threads>(guarded(a));
    shared.b.template load<Product::threads>(guarded(b));
    sync_block();
    Product product;
    const auto& lhs = operand<Lhs>(shared.a, a, [&](const auto& from) { return product.load_lhs(from); });
    const auto& rhs = operand<Rhs>(shared.b, b, [&](const auto& from) { return product.load_rhs(from); });
    product.accumulate(lhs, rhs);
    product.wait();
    product.multiply(lhs, rhs);
    auto& sum = product.wait();
    sum = sum.map([](Sum x) { return x + x; });
    product.accumulate(lhs, rhs);
    store_tile(guarded(c), product.wait());
  }
};

double dot(const GuardedMatrix& a, std::int64_t i, const GuardedMatrix& b, std::int64_t j) {
  double sum = 0;
  for (std::int64_t k = 0; k < a.any().cols; ++k) sum += a.at({0, i, k}) * b.at({0, j, k});
  return sum;
}

template <class T, int WarpsM, int WarpsN, From Lhs, From Rhs, bool FastMath = false, class U = T>
void expect_product() {
  using Kernel = OneTile<T, U, WarpsM, WarpsN, Lhs, Rhs, FastMath>;
  constexpr Layout a_order = Kernel::template Tile<T, Lhs>::order;
  constexpr Layout b_order = Kernel::template Tile<U, Rhs>::order;
  const GuardedMatrix a = matrix_of<T>(61, Kernel::tile.k - 3, small_integers(1), a_order);
  const GuardedMatrix b = matrix_of<U>(59, Kernel::tile.k - 3, small_integers(2), b_order);
  const GuardedMatrix c = matrix_of<typename Kernel::Sum>(61, 59, constant(7));
  ASSERT_TRUE(succeeds(
      launch<Kernel>({}, a.view<const T, a_order>(), b.view<const U, b_order>(), c.view<typename Kernel::Sum>())));
  EXPECT_TRUE(c.holds([&](const Position& at) { return 3 * dot(a, at.row, b, at.column); }));
}

TEST_F(Mmas, TakeEachKindOfOperand) {
  expect_product<bf16, 4, 1, From::shared, From::shared>();
  expect_product<f16, 4, 1, From::transposed, From::transposed>();
  expect_product<bf16, 4, 2, From::registers, From::shared>();
  expect_product<f16, 4, 1, From::global, From::registers>();
  expect_product<bf16, 2, 2, From::transposed, From::global>();
}

TEST_F(Mmas, TakeInt8AndFloat) {
  expect_product<std::int8_t, 4, 1, From::registers, From::shared>();
  expect_product<std::int8_t, 4, 1, From::shared, From::transposed>();
  expect_product<float, 4, 2, From::shared, From::transposed>();
  expect_product<float, 4, 1, From::shared, From::shared, true>();
}

TEST_F(Fp8Mmas, TakeAnyMix) {
  if (!detail::check_fp8(detail::device_info(0).value()).ok()) GTEST_SKIP() << "this GPU has no fp8";
  expect_product<Narrow, 4, 1, From::shared, From::shared, false, Wide>();
  expect_product<Wide, 4, 1, From::registers, From::shared, true>();
}

// c = a * transpose(b), where `a` comes to the Mma in an accumulator's layout.
template <class T, bool FastMath>
struct FromAccumulator {
  using Product = Mma<T, Shape{64, 32, 64}, 4, 1, MmaOptions{FastMath}>;
  using Source = Mma<bf16, Shape{64, 64, 32}, 4>;
  using Sum = typename Product::Accumulator::Value;
  using Shared = SharedTile<T, 32, 64>;
  static constexpr KernelTraits traits{.threads = Product::threads, .target = target_for<T>};

  Rows<const float> a;
  Rows<const T> b;
  Rows<Sum> c;

  WEFT_DEVICE void operator()(Shared& shared) const {
    shared.template load<Product::threads>(guarded(b));
    sync_block();
    Product product;
    const auto lhs = Product::as_operand(load_tile<typename Source::Accumulator>(guarded(a)));
    product.multiply(lhs, shared);
    store_tile(guarded(c), product.wait());
  }
};

template <class T, bool FastMath = false>
void expect_chained_product() {
  using Sum = typename FromAccumulator<T, FastMath>::Sum;
  const GuardedMatrix a = matrix_of<float>(64, 64, small_integers(1));
  const GuardedMatrix b = matrix_of<T>(32, 64, small_integers(2));
  const GuardedMatrix c = matrix_of<Sum>(64, 32, constant(7));
  ASSERT_TRUE(
      succeeds(launch<FromAccumulator<T, FastMath>>({}, a.view<const float>(), b.view<const T>(), c.view<Sum>())));
  EXPECT_TRUE(c.holds([&](const Position& at) { return dot(a, at.row, b, at.column); }));
}

TEST_F(Mmas, TakeAnAccumulatorAsTheirLeftOperand) {
  expect_chained_product<f16>();
  expect_chained_product<std::int8_t>();
  expect_chained_product<float>();
  expect_chained_product<float, true>();
}

TEST_F(Fp8Mmas, TakeAnAccumulatorAsTheirLeftOperand) {
  if (!detail::check_fp8(detail::device_info(0).value()).ok()) GTEST_SKIP() << "this GPU has no fp8";
  expect_chained_product<Narrow>();
}

struct ByBlockProduct {
  using Product = BlockProduct<bf16, Shape{64, 64, 64}, 4, 1>;
  using Shared = SharedTile<bf16, 64, 64>;
  static constexpr KernelTraits traits{.threads = Product::threads};

  Rows<const bf16> a;
  Rows<float> c;

  WEFT_DEVICE void operator()(Shared& shared) const {
    Product product;
    for (int k = 0; std::int64_t{k} * 64 < a.cols; ++k) {
      shared.load<Product::threads>(guarded(a), {0, k});
      sync_block();
      product.accumulate(shared, shared);
      sync_block();
    }
    product.store(guarded(c), {});
  }
};

TEST_F(Mmas, ABlockProductTakesSharedTilesAndMayHaveNoK) {
  for (const int k : {150, 0}) {
    const GuardedMatrix a = matrix_of<bf16>(50, k, small_integers(1));
    const GuardedMatrix c = matrix_of<float>(50, 50, constant(7));
    ASSERT_TRUE(succeeds(launch<ByBlockProduct>({}, a.view<const bf16>(), c.view<float>())));
    EXPECT_TRUE(c.holds([&](const Position& at) { return dot(a, at.row, a, at.column); }));
  }
}

}  // namespace
}  // namespace weft::test
