// The packed format. Users store it, so what these tests pin may change only with the record's version.
#include <array>

#include <weft/device/select/describe.hpp>
#include <weft/formats/packed/matrix.hpp>

#include "test/harness/operation_case.hpp"

namespace weft::test {
namespace {

using support::emulated;

class Packed : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    for (const Operation* operation : support::operations()) {
      if (operation->signature().b == Storage::packed) operations_.push_back(operation);
    }
    if (operations_.empty()) GTEST_SKIP() << "the build has no operation with a packed B";
  }

  std::vector<const Operation*> operations_;
};

constexpr std::uint8_t family = for_amd ? 2 : 1;

// Version 1 has zeros beyond the edges. It is [n / 16][k / 16][32 lanes][8] for NVIDIA, and [n / 16][k / 32][64
// lanes][8] for AMD.
template <class T>
std::vector<std::uint16_t> version_1(const Values& b, int k, int n) {
  std::vector<std::uint16_t> bits;
  for (int left = 0; left < n; left += 16) {
    for (int top = 0; top < k; top += for_amd ? 32 : 16) {
      for (int lane = 0; lane < (for_amd ? 64 : 32); ++lane) {
        for (int v = 0; v < 8; ++v) {
          const int column = left + (for_amd ? lane % 16 : lane / 4 + 8 * (v / 2 % 2));
          const int row = top + (for_amd ? 8 * (lane / 16) + v : 2 * (lane % 4) + v % 2 + 8 * (v / 4));
          bits.push_back(row < k && column < n ? T(b.at(row, column)).bits : 0);
        }
      }
    }
  }
  return bits;
}

template <class T>
void expect_version_1(const OperationCase& test_case, const Problem& problem, std::uint8_t element) {
  std::vector<std::uint16_t> bits(test_case.packed_b().size() / 2);
  support::copy_to_host(bits.data(), test_case.packed_b().data(), test_case.packed_b().size());
  EXPECT_EQ(bits, version_1<T>(problem.b, static_cast<int>(problem.k), static_cast<int>(problem.n)));

  using Bytes = std::array<std::uint8_t, 32>;
  Bytes record{1, 0, 0, 0, family, 0, 0, 0, element};
  record[16] = static_cast<std::uint8_t>(problem.k);
  record[24] = static_cast<std::uint8_t>(problem.n);
  EXPECT_EQ(detail::bit_cast<Bytes>(std::any_cast<PackedMatrix<T>>(test_case.operands().packed_b).record()), record);
}

TEST_F(Packed, TheBytesAndTheRecordAreThoseOfVersion1) {
  for (const Operation* operation : operations_) {
    for (const Storage source : {Storage::row, Storage::col}) {
      for (const auto& [k, n] : {std::pair{1, 1}, {16, 16}, {48, 32}, {37, 83}}) {
        const Problem problem{.m = 1, .n = n, .k = k, .b = reals(5), .b_spacing = {3, 1}, .packed_from = source};
        SCOPED_TRACE(to_string(problem));
        const OperationCase test_case(*operation, problem);
        if (operation->signature().input == Element::bf16) {
          expect_version_1<bf16>(test_case, problem, 1);
        } else {
          expect_version_1<f16>(test_case, problem, 2);
        }
        EXPECT_TRUE(test_case.untouched());
      }
    }
  }
}

TEST_F(Packed, OnePackingServesEveryInstanceAndEveryM) {
  const int side = emulated ? 48 : 256;
  for (const Operation* operation : operations_) {
    const OperationCase packing(*operation, {.m = 0, .n = side, .k = side, .b = identity()});
    for (const int m : emulated ? std::vector{17} : std::vector{1, 16, 17, 128, 4096}) {
      OperationCase test_case(*operation, {.m = m, .n = side, .k = side, .a = reals(1), .b = nans()});
      test_case.give_workspace();
      Operands operands = test_case.operands();
      operands.packed_b = packing.operands().packed_b;
      for (const Config& instance : emulated ? kernels_of(*operation) : sampled_instances_of(*operation)) {
        SCOPED_TRACE(detail::text(weft::to_string(instance), ", M = ", m));
        test_case.reset_c();
        ASSERT_TRUE(succeeds(operation->gemm_with(instance, operands, test_case.options())));
        EXPECT_TRUE(holds(test_case.c(), reals(1)));
      }
    }
  }
}

TEST_F(Packed, AStoredBufferReopensElsewhere) {
  for (const Operation* operation : operations_) {
    const Problem problem{5, 21, 37};
    const OperationCase test_case(*operation, problem);
    std::vector<std::byte> stored(test_case.packed_b().size());
    support::copy_to_host(stored.data(), test_case.packed_b().data(), stored.size());
    support::fill_bytes(test_case.packed_b().data(), 0xFF, stored.size());
    const GuardedBuffer loaded(stored.size(), 16);
    support::copy_to_device(loaded.bytes().data(), stored.data(), stored.size());

    Operands operands = test_case.operands();
    if (operation->signature().input == Element::bf16) {
      operands.packed_b = open_packed<bf16>({1, family, 1, 0, 37, 21}, loaded.bytes()).value();
    } else {
      operands.packed_b = open_packed<f16>({1, family, 2, 0, 37, 21}, loaded.bytes()).value();
    }
    EXPECT_TRUE(test_case.right(operation->gemm(operands, {})));
  }
}

TEST_F(Packed, PackRefusesWhatItCannotWrite) {
  const Operation& operation = *operations_.front();
  const GuardedMatrix b(operation.signature().input, {1, 32, 32}, integers(1));
  const GuardedBuffer buffer(2048 + 16, 0, 7);
  const auto refused = [&](const support::InputMatrix& matrix, std::span<std::byte> to, const std::string& phrase) {
    return refuses(operation.pack(matrix, Storage::row, to, nullptr).status(), StatusCode::invalid_argument, {phrase});
  };
  EXPECT_TRUE(refused(b.untyped(), buffer.bytes().first(2047), "needs 2048"));
  EXPECT_TRUE(refused(b.untyped(), buffer.bytes().subspan(8), "aligned to 16"));
  EXPECT_TRUE(refused(b.untyped(), b.bytes(), "overlap B"));
  EXPECT_TRUE(refused({nullptr, 32, 32, 32}, buffer.bytes(), "null"));
  EXPECT_TRUE(refused({b.any().data, 32, 32, 31}, buffer.bytes(), "at least 32"));
  EXPECT_TRUE(refused({b.any().data, -1, 32, 32}, buffer.bytes(), "at least 0"));
  EXPECT_EQ(operation.packed_size({b.any().data, -1, 32, 32}, Storage::row), 0U);
  EXPECT_TRUE(buffer.holds_only(7));
  EXPECT_TRUE(b.unchanged());
}

// It only looks at the buffer's address and size, so host memory will do.
TEST(OpenPacked, ChecksTheRecordAndTheBuffer) {
  alignas(16) const std::array<std::byte, 2048 + 16> buffer{};
  const auto opening = [&](const PackedRecord& record, std::size_t first = 0, std::size_t bytes = 2048) {
    return open_packed<bf16>(record, std::span(buffer).subspan(first, bytes)).status();
  };
  const PackedRecord record{1, family, 1, 0, 17, 32};
  EXPECT_EQ(open_packed<bf16>(record, buffer).value().record(), record);
  EXPECT_TRUE(succeeds(opening(record, 16)));
  EXPECT_TRUE(succeeds(open_packed<bf16>({1, family, 1, 0, 0, 32}, {}).status()));

  EXPECT_TRUE(refuses(opening({}), StatusCode::unsupported, {"version is 0"}));
  EXPECT_TRUE(refuses(opening({2, family, 1, 0, 17, 32}), StatusCode::unsupported, {"version is 2", "only 1"}));
  EXPECT_TRUE(refuses(opening({1, 3 - family, 1, 0, 17, 32}), StatusCode::unsupported,
                      {"GPU family", for_amd ? "is 1" : "is 2", for_amd ? "only 2" : "only 1"}));
  EXPECT_TRUE(refuses(opening({1, family, 2, 0, 17, 32}), StatusCode::unsupported, {"element type", "is 2"}));
  EXPECT_TRUE(refuses(opening({1, family, 1, 128, 17, 32}), StatusCode::unsupported, {"group size is 128"}));
  EXPECT_TRUE(refuses(opening({1, family, 1, 0, -17, 32}), StatusCode::invalid_argument, {"at least 0"}));
  EXPECT_TRUE(refuses(opening({1, family, 1, 0, INT64_MAX, 32}), StatusCode::invalid_argument, {"at most"}));
  EXPECT_TRUE(refuses(opening({1, family, 1, 0, 17, INT64_MAX}), StatusCode::invalid_argument, {"2^50"}));
  EXPECT_TRUE(refuses(opening(record, 0, 2047), StatusCode::invalid_argument, {"has 2047", "needs 2048"}));
  EXPECT_TRUE(refuses(opening(record, 8), StatusCode::invalid_argument, {"aligned to 16"}));
}

}  // namespace
}  // namespace weft::test
