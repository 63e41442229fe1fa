// MFMA and its atoms. The instructions and the descriptors are held to the formulas, and the formulas to AMD's table.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

#include <weft/arch/mfma_atom.hpp>
#include <weft/thread/threadwise_copy.hpp>

#include "test/arch/mfma_layouts.hpp"
#include "test/harness/kernel.hpp"

namespace weft::detail {
namespace {

template <class T, int Size>
struct Case {
  using Element = T;
  using Atom = Mfma<T, Size>;
  static constexpr int size = Size;
  static constexpr int values = is_half<T> ? 4 : 1;  // of an operand, in one lane and one instruction
  static constexpr int depth = values * warp_size / Size;
  static constexpr int sums = Size * Size / warp_size;

  // The problems are 2 x 2 tiles of the atom at this width, and two of its K.
  static constexpr int width = 3 * Size;
  static constexpr int m = 2 * Size;
  static constexpr int n = 2 * width;
  static constexpr int k = 2 * Atom::k;

  static InstructionLayout layout() { return layout_by_formula(Size, depth); }
};

using Cases =
    testing::Types<Case<bf16, 16>, Case<bf16, 32>, Case<f16, 16>, Case<f16, 32>, Case<float, 16>, Case<float, 32>>;

// These need no GPU.
template <class C>
class MfmaLayout : public testing::Test {};
TYPED_TEST_SUITE(MfmaLayout, Cases);

template <class C>
class MfmaProduct : public DeviceTest {};
TYPED_TEST_SUITE(MfmaProduct, Cases);

void expect_same(const InstructionLayout& table, const InstructionLayout& formulas) {
  ASSERT_FALSE(table.d.empty()) << "the table cannot be read, or lacks the instruction";
  EXPECT_EQ(table.a, formulas.a);
  EXPECT_EQ(table.b, formulas.b);
  EXPECT_EQ(table.d, formulas.d);
}

TYPED_TEST(MfmaLayout, TheFormulasAgreeWithAmdsTable) {
  using C = TypeParam;
  const char* path = std::getenv("WEFT_MFMA_TABLE");
  if (path == nullptr) GTEST_SKIP() << "WEFT_MFMA_TABLE does not name AMD's table of lane layouts";
  const std::string shape = text("v_mfma_f32_", C::size, "x", C::size, "x", C::depth);
  const std::string type = std::is_same_v<typename C::Element, bf16> ? "bf16"
                           : is_half<typename C::Element>            ? "f16"
                                                                     : "f32";
  expect_same(layout_by_table(path, "cdna2", shape + type + (type == "bf16" ? "_1k" : "")), C::layout());
  expect_same(layout_by_table(path, "cdna3", shape + "_" + type), C::layout());
}

TEST(MfmaLayoutOfBytes, TheFormulasAgreeWithAmdsTable) {
  const char* path = std::getenv("WEFT_MFMA_TABLE");
  if (path == nullptr) GTEST_SKIP() << "WEFT_MFMA_TABLE does not name AMD's table of lane layouts";
  for (const int size : {16, 32}) {
    const int depth = 8 * warp_size / size;
    const std::string tile = text("32_", size, "x", size, "x");
    expect_same(layout_by_table(path, "cdna2", text("v_mfma_i", tile, depth / 2, "i8")),
                layout_by_formula(size, depth / 2));
    const InstructionLayout formulas = layout_by_formula(size, depth);
    expect_same(layout_by_table(path, "cdna3", text("v_mfma_i", tile, depth, "_i8")), formulas);
    for (const char* types : {"_fp8_fp8", "_fp8_bf8", "_bf8_fp8", "_bf8_bf8"}) {
      expect_same(layout_by_table(path, "cdna3", text("v_mfma_f", tile, depth, types)), formulas);
    }
  }
}

// The instruction's A is the atom's right operand, so the accumulator must hold what that has in each of A's rows.
TEST(MfmaLayoutOfDoubles, TheAtomAgreesWithAmdsTable) {
  const char* path = std::getenv("WEFT_MFMA_TABLE");
  if (path == nullptr) GTEST_SKIP() << "WEFT_MFMA_TABLE does not name AMD's table of lane layouts";
  using Atom = Mfma<double, 16>;
  const auto columns = Atom::rhs<16>(strided<int>(tuple(16, Atom::k), tuple(1, 0)));
  const auto accumulator = Atom::accumulator<16>(dense<int>(16, 16));
  const InstructionLayout table = layout_by_table(path, "cdna2", "v_mfma_f64_16x16x4f64");
  ASSERT_EQ(table.a, layout_by_formula(16, 4).a);
  ASSERT_EQ(table.b, layout_by_formula(16, 4).b);
  for (const auto& [i, j, lane, value] : table.d) {
    ASSERT_EQ(accumulator.offset({0, 0, lane, value}), j * 16 + columns.offset({0, 0, i, 0}));
  }
}

// Which K of its atom an instruction's k is: a lane holds 16 consecutive bytes, and each instruction takes the next.
template <class C>
int atom_k(int instruction, int k) {
  return (k / C::values * C::Atom::instructions + instruction) * C::values + k % C::values;
}

// Each is checked in the last tile of a dense matrix, so that the order of the tiles counts too.
TYPED_TEST(MfmaLayout, TheFirstOperandIsBAndTheSecondIsSeveralOfA) {
  using C = TypeParam;
  using Atom = typename C::Atom;
  static_assert(Atom::rows == C::size && Atom::k == Atom::instructions * C::depth);
  const auto first = Atom::lhs(dense<int>(C::m, C::k));
  const auto second = Atom::template rhs<C::width>(dense<int>(C::n, C::k));
  const InstructionLayout layout = C::layout();
  for (int i = 0; i < Atom::instructions; ++i) {
    for (const auto& [k, row, lane, value] : layout.b) {
      ASSERT_EQ(first.offset({1, 1, lane, i * C::values + value}), (C::size + row) * C::k + Atom::k + atom_k<C>(i, k));
    }
    for (int tile = 0; tile < C::width / C::size; ++tile) {
      for (const auto& [row, k, lane, value] : layout.a) {
        ASSERT_EQ(second.offset({1, 1, lane, (tile * Atom::instructions + i) * C::values + value}),
                  (C::width + tile * C::size + row) * C::k + Atom::k + atom_k<C>(i, k));
      }
    }
  }
}

TYPED_TEST(MfmaLayout, TheAccumulatorIsSeveralOfDTransposed) {
  using C = TypeParam;
  const auto accumulator = C::Atom::template accumulator<C::width>(dense<int>(C::m, C::n));
  const InstructionLayout layout = C::layout();
  for (int tile = 0; tile < C::width / C::size; ++tile) {
    for (const auto& [i, j, lane, value] : layout.d) {
      ASSERT_EQ(accumulator.offset({1, 1, lane, tile * C::sums + value}),
                (C::size + j) * C::n + C::width + tile * C::size + i);
    }
  }
}

template <class C>
struct OneInstruction : TestKernel<Target::gfx90a, warp_size> {
  using T = typename C::Element;
  const T* a;
  const T* b;
  float* d;

  WEFT_DEVICE void operator()() const {
    constexpr int bytes = C::values * bytes_of<T>;
    const int lane = lane_index();
    mfma<T, C::size>(d + C::sums * lane, load_global<bytes>(a, C::values * lane, true),
                     load_global<bytes>(b, C::values * lane, true));
  }
};

// A matrix's elements, by lane and then by value.
template <class T>
std::vector<T> distribute(const std::vector<Place>& places, const auto& element) {
  std::vector<T> values(places.size());
  for (const Place& place : places) {
    values.at(place.lane * (places.size() / warp_size) + place.value) =
        static_cast<T>(element(place.row, place.column));
  }
  return values;
}

TYPED_TEST(MfmaProduct, AnInstructionAddsTheProductOfItsFragments) {
  using C = TypeParam;
  using T = typename C::Element;
  const auto matrix = [](int salt) { return [salt](int row, int column) { return small_integer(salt, row, column); }; };
  const InstructionLayout layout = C::layout();
  const DeviceVector<T> a(distribute<T>(layout.a, matrix(1)));
  const DeviceVector<T> b(distribute<T>(layout.b, matrix(2)));
  const DeviceVector<float> d(distribute<float>(layout.d, matrix(3)));
  ASSERT_TRUE(succeeds(run(OneInstruction<C>{{}, a.data(), b.data(), d.data()})));
  EXPECT_EQ(d.read(), distribute<float>(layout.d, [](int i, int j) {
              float sum = small_integer(3, i, j);
              for (int k = 0; k < C::depth; ++k) sum += small_integer(1, i, k) * small_integer(2, k, j);
              return sum;
            }));
}

template <class T, class U, int Size>
struct OfBytes : TestKernel<Target::gfx90a, warp_size> {
  const T* a;
  const U* b;
  AccumulatorOf<T>* d;

  WEFT_DEVICE void operator()() const {
    const int lane = lane_index();
    mfma<T, Size, U>(d + Size * Size / warp_size * lane, load_global<8>(a, 8 * lane, true),
                     load_global<8>(b, 8 * lane, true));
  }
};

// `start` is added to every sum before the instruction, in 32 bits that wrap around.
template <class T, class U, int Size>
void expect_product_of_bytes(std::uint32_t start = 0) {
  constexpr int depth = 8 * warp_size / Size;
  const auto sums_after = [start](int steps) {
    return [=](int i, int j) {
      float sum = small_integer(3, i, j);
      for (int k = 0; k < steps; ++k) sum += small_integer(1, i, k) * small_integer(2, k, j);
      return static_cast<std::int32_t>(start + static_cast<std::uint32_t>(static_cast<int>(sum)));
    };
  };
  const InstructionLayout layout = layout_by_formula(Size, depth);
  const DeviceVector<T> a(distribute<T>(layout.a, [](int i, int k) { return small_integer(1, i, k); }));
  const DeviceVector<U> b(distribute<U>(layout.b, [](int k, int j) { return small_integer(2, k, j); }));
  const DeviceVector<AccumulatorOf<T>> d(distribute<AccumulatorOf<T>>(layout.d, sums_after(0)));
  ASSERT_TRUE(succeeds(run(OfBytes<T, U, Size>{{}, a.data(), b.data(), d.data()})));
  EXPECT_EQ(d.read(), distribute<AccumulatorOf<T>>(layout.d, sums_after(depth)));
}

using MfmaOfBytes = DeviceTest;

int capability() { return device_info(current_device().value()).value().capability; }

TEST_F(MfmaOfBytes, Int8WrapsAround) {
  expect_product_of_bytes<std::int8_t, std::int8_t, 16>(INT32_MAX);
  expect_product_of_bytes<std::int8_t, std::int8_t, 32>(INT32_MAX);
}

TEST_F(MfmaOfBytes, Gfx942TakesEveryMixOfFp8) {
  if (capability() != 0x942) GTEST_SKIP() << "it needs gfx942";
  expect_product_of_bytes<e4m3_fnuz, e4m3_fnuz, 16>();
  expect_product_of_bytes<e4m3_fnuz, e5m2_fnuz, 32>();
  expect_product_of_bytes<e5m2_fnuz, e4m3_fnuz, 16>();
  expect_product_of_bytes<e5m2_fnuz, e5m2_fnuz, 32>();
}

#ifdef WEFT_EMULATE
TEST_F(MfmaOfBytes, Fp8IsAFaultOnGfx90a) {
  const DeviceVector<e4m3_fnuz> operand(8 * warp_size);
  const DeviceVector<float> d(4 * warp_size);
  const Status status = run(OfBytes<e4m3_fnuz, e4m3_fnuz, 16>{{}, operand.data(), operand.data(), d.data()});
  EXPECT_EQ(std::string(status.message()).find("needs gfx942") != std::string::npos, capability() == 0x90a);
}
#endif

// Each wave has one tile of the product of `first` and the transpose of `second`.
template <class C>
struct ThroughDescriptors : TestKernel<Target::gfx90a, 4 * warp_size> {
  using Atom = typename C::Atom;
  const typename C::Element* first;
  const typename C::Element* second;
  float* product;

  WEFT_DEVICE void operator()() const {
    constexpr Constant<C::m> m;
    constexpr Constant<C::n> n;
    constexpr Constant<C::k> k;
    const int down = warp_index() / 2;
    const int across = warp_index() % 2;
    const auto firsts = global_tensor<16>(first, Atom::lhs(dense(m, k)));
    const auto seconds = global_tensor<16>(second, Atom::template rhs<C::width>(dense(n, k)));
    const auto tiles = global_tensor<16>(product, Atom::template accumulator<C::width>(dense(m, n)));
    static_assert(decltype(firsts)::vector_width(3) * bytes_of<typename C::Element> == 16);
    static_assert(decltype(tiles)::vector_width(3) == 4);

    Array<float, C::size * C::width / warp_size> sums{};
    for (int step = 0; step < C::k / Atom::k; ++step) {
      Atom::multiply(sums, load(Window(firsts, down, step, lane_index())).words,
                     load(Window(seconds, across, step, lane_index())).words);
    }
    store(Window(tiles, down, across, lane_index()), fragment_of<float>(sums));
  }
};

TYPED_TEST(MfmaProduct, AnAtomMultipliesWhatItsDescriptorsLoad) {
  using C = TypeParam;
  using T = typename C::Element;
  const DeviceVector<T> first(tabulate<T>(C::m * C::k, [](int i) { return small_integer(4, i / C::k, i % C::k); }));
  const DeviceVector<T> second(tabulate<T>(C::n * C::k, [](int i) { return small_integer(5, i / C::k, i % C::k); }));
  const DeviceVector<float> product(C::m * C::n, 0.5F);
  ASSERT_TRUE(succeeds(run(ThroughDescriptors<C>{{}, first.data(), second.data(), product.data()})));
  EXPECT_EQ(product.read(), tabulate<float>(C::m * C::n, [](int i) {
              float sum = 0;
              for (int k = 0; k < C::k; ++k) sum += small_integer(4, i / C::n, k) * small_integer(5, i % C::n, k);
              return sum;
            }));
}

}  // namespace
}  // namespace weft::detail
