// Packing a quantised B: version 1 of the format, checkpoints, the way back, and the conversion of every code.
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "test/operations/quantised_b.hpp"

namespace weft::test {
namespace {

using QuantisedFormat = DeviceTest;
using Bytes = std::vector<std::uint8_t>;

constexpr Quantisation int4_zeros{.codes = Codes::int4, .group_size = 32, .zero_points = true};
constexpr Quantisation int8_groups{.codes = Codes::int8, .group_size = 128};
constexpr Quantisation fp8_columns{.codes = Codes::e4m3, .group_size = 0, .zero_points = true};

template <class Tensors>
Bytes packed_bytes(const Tensors& tensors) {
  const GuardedBuffer buffer(packed_size(tensors));
  EXPECT_TRUE(succeeds(pack(tensors, buffer.bytes()).status()));
  return buffer.read<std::uint8_t>();
}

// As docs/quantised.md has it.
template <class T>
Bytes version_1(const QuantisedGenerators& generators, int k, int n) {
  const auto [codes, group_size, has_zero_points, reordered] = generators.quantisation;
  const int bits = codes == Codes::int4 ? 4 : 8;
  const int groups = group_size == 0 ? 1 : (k + group_size - 1) / group_size;
  const auto number = [&](const Generator& generator, int group, int column) {
    return group < groups && column < n ? generator({0, group, column}) : 0;
  };
  const auto code = [&](int row, int column) {
    const double padding =
        has_zero_points ? number(generators.zero_point, group_size == 0 ? 0 : row / group_size, column) : 0;
    const auto value = static_cast<float>(row < k && column < n ? generators.code({0, row, column}) : padding);
    return codes == Codes::e4m3 ? e4m3(value).bits
                                : static_cast<unsigned>(static_cast<int>(value)) & ((1U << bits) - 1);
  };

  constexpr int lanes = for_amd ? 64 : 32;
  constexpr int step_k = for_amd ? 32 : 16;
  Bytes bytes;
  const auto append = [&](std::uint32_t value, int count) {
    for (int i = 0; i < count; ++i) bytes.push_back(static_cast<std::uint8_t>(value >> 8 * i));
  };
  for (int first = 0; first < n; first += 16) {
    for (int word = 0; word < (k + 127) / 128 * 64 * bits; ++word) {
      const int l = word / 4 % lanes;
      std::uint32_t fields = 0;
      for (int i = 0; i < 32 / bits; ++i) {
        const int v = word % 4 * 32 / bits + i;
        const int step = word / 4 / lanes * 16 / bits + v / 8;
        const int row = step * step_k + (for_amd ? 8 * (l / 16) + v % 8 : 2 * (l % 4) + v % 2 + 8 * (v / 4 % 2));
        fields |= code(row, first + (for_amd ? l % 16 : l / 4 + 8 * (v / 2 % 2))) << (16 * (i % 2) + bits * (i / 2));
      }
      append(fields, 4);
    }
    constexpr int entries = for_amd ? 16 : 8;
    for (int entry = 0; entry < groups * entries; ++entry) {
      for (const Generator* generator : {&generators.scale, &generators.zero_point}) {
        if (generator == &generators.zero_point && !has_zero_points) continue;
        for (int column = entry % entries; column < 16; column += entries) {
          append(T(static_cast<float>(number(*generator, entry / entries, first + column))).bits, 2);
        }
      }
    }
    bytes.resize((bytes.size() + 127) / 128 * 128);
  }
  return bytes;
}

template <class T, Quantisation quantisation, Layout Order>
void expect_version_1_and_back(std::uint32_t element) {
  constexpr int k = 170;
  constexpr int n = 19;
  const QuantisedGenerators generators = random_generators(quantisation);
  const QuantisedB<T, quantisation, Order> b({1, k, n});
  const Bytes stored = version_1<T>(generators, k, n);
  EXPECT_EQ(packed_bytes(b.tensors()), stored);

  const PackedRecord record{1, for_amd ? 2 : 1, element, static_cast<std::uint32_t>(quantisation.group_size), k, n};
  const GuardedBuffer buffer(std::as_bytes(std::span(stored)));
  const auto opened = open_packed<T, quantisation>(record, buffer.bytes());
  ASSERT_TRUE(succeeds(opened.status()));
  EXPECT_EQ(opened.value().record(), record);

  const QuantisedB<T, quantisation, Order> back({1, k, n}, {quantisation, constant(1), constant(1), constant(1)});
  ASSERT_TRUE(succeeds(unpack(opened.value(), back.tensors())));
  EXPECT_TRUE(back.codes.holds(b.codes.initial()));
  EXPECT_TRUE(back.scales.holds(b.scales.initial()));
  EXPECT_TRUE(back.zero_points.holds((quantisation.zero_points ? b : back).zero_points.initial()));
}

TEST_F(QuantisedFormat, TheBytesAndTheRecordAreThoseOfVersion1AndUnpack) {
  expect_version_1_and_back<f16, int4_zeros, by_columns>(0x10102);
  expect_version_1_and_back<bf16, int8_groups, by_rows>(0x201);
  expect_version_1_and_back<bf16, fp8_columns, by_columns>(0x10301);
}

TEST_F(QuantisedFormat, UnsignedCodesCountFromHalfOfTheirRangeAndUnpack) {
  constexpr int k = 70;
  constexpr int n = 19;
  const QuantisedGenerators f = random_generators(int4_zeros);
  const auto raised = [](const Generator& generator) {
    return [&generator](const Position& at) { return generator(at) + 8; };
  };
  const GuardedMatrix codes(Element::int8, {1, k, n}, raised(f.code));
  const GuardedMatrix scales(Element::f16, {1, 3, n}, f.scale);
  const GuardedMatrix zero_points(Element::int8, {1, 3, n}, raised(f.zero_point));
  const auto tensors =
      quantised<int4_zeros>(codes.view<std::uint8_t>(), scales.view<f16>(), zero_points.view<std::uint8_t>());
  EXPECT_EQ(packed_bytes(tensors), version_1<f16>(f, k, n));

  const GuardedBuffer buffer(packed_size(tensors));
  const auto b = pack(tensors, buffer.bytes());
  for (const GuardedMatrix* matrix : {&codes, &zero_points})
    support::fill_bytes(matrix->data<void>(), 0, matrix->bytes().size());
  ASSERT_TRUE(succeeds(unpack(b.value(), tensors)));
  EXPECT_TRUE(codes.unchanged());
  EXPECT_TRUE(zero_points.unchanged());
}

TEST_F(QuantisedFormat, AnotherRecordOrAShortBufferIsRefused) {
  const QuantisedB<f16, int4_zeros> b({1, 64, 16});
  const GuardedBuffer buffer(b.bytes());
  const PackedRecord record = b.packed_in(buffer.bytes()).record();
  const auto with = [&](std::uint32_t PackedRecord::* field, std::uint32_t value) {
    PackedRecord other = record;
    other.*field = value;
    return open_packed<f16, int4_zeros>(other, buffer.bytes()).status();
  };
  EXPECT_TRUE(refuses(with(&PackedRecord::version, 2), StatusCode::unsupported, {"version is 2"}));
  EXPECT_TRUE(refuses(with(&PackedRecord::family, for_amd ? 1 : 2), StatusCode::unsupported, {"GPU family"}));
  EXPECT_TRUE(refuses(with(&PackedRecord::element, 0x102), StatusCode::unsupported, {"element type", "zero_points"}));
  EXPECT_TRUE(refuses(with(&PackedRecord::group_size, 64), StatusCode::unsupported, {"group size is 64"}));
  EXPECT_TRUE(refuses(open_packed<f16>(record, buffer.bytes()).status(), StatusCode::unsupported, {"quantised"}));
  EXPECT_TRUE(refuses(open_packed<f16, int4_zeros>(record, buffer.bytes().first(b.bytes() - 1)).status(),
                      StatusCode::invalid_argument, {"needs 1152"}));
}

static_assert(
    std::is_convertible_v<QuantisedMatrix<__half, int4_zeros>, QuantisedMatrix<f16, int4_zeros>> &&
    std::is_convertible_v<Result<QuantisedMatrix<f16, int4_zeros>>, Result<QuantisedMatrix<__half, int4_zeros>>>);

TEST_F(QuantisedFormat, TensorsThatDoNotFitAreRefused) {
  const GuardedBuffer memory(4096);
  const GuardedBuffer buffer(4096);
  const auto codes = col_major(memory.as<std::int8_t>(), 64, 16);
  const auto scales = row_major(memory.as<f16>() + 1024, 2, 16);
  const auto zeros = row_major(memory.as<std::int8_t>() + 3072, 2, 16);
  const auto refused = [&](const auto& tensors, std::span<std::byte> to, const char* phrase) {
    return refuses(pack(tensors, to).status(), StatusCode::invalid_argument, {phrase});
  };
  EXPECT_TRUE(refused(quantised<int4_zeros>(codes, row_major(scales.data, 1, 16), zeros), buffer.bytes(),
                      "scales is 1 x 16, but must be 2 x 16"));
  EXPECT_TRUE(refused(quantised<int4_zeros>(codes, scales, row_major<std::int8_t>(nullptr, 2, 16)), buffer.bytes(),
                      "zero points"));
  EXPECT_TRUE(
      refused(quantised<int4_zeros>(col_major(codes.data, -1, 16), scales, zeros), buffer.bytes(), "at least 0"));
  EXPECT_TRUE(refused(quantised<int4_zeros>(codes, scales, zeros), memory.bytes(), "must not overlap"));
  EXPECT_TRUE(refused(quantised<int4_zeros>(codes, scales, zeros), buffer.bytes().subspan(4), "aligned to 16"));

  const auto b = open_packed<f16, int4_zeros>({1, for_amd ? 2 : 1, 0x10102, 32, 64, 16}, buffer.bytes()).value();
  EXPECT_TRUE(refuses(unpack(b, quantised<int4_zeros>(codes, scales, row_major(codes.data, 2, 16))),
                      StatusCode::invalid_argument, {"each other"}));
  EXPECT_TRUE(refuses(unpack(b, quantised<int4_zeros>(col_major(codes.data, 32, 16), scales, zeros)),
                      StatusCode::invalid_argument, {"must be 64 x 16"}));
}

template <class T, Quantisation quantisation>
void expect_gptq(bool v2) {
  constexpr int bits = detail::bits_of(quantisation.codes);
  constexpr int in_word = 32 / bits;
  constexpr int k = 160;
  constexpr int n = 24;
  constexpr int groups = (k + quantisation.group_size - 1) / quantisation.group_size;
  const QuantisedGenerators f = random_generators(quantisation);
  const GuardedMatrix qweight = words({1, k / in_word, n}, bits, [&](const Position& at, int i) {
    return f.code({0, at.row * in_word + i, at.column});
  });
  const auto zero_point = [&](const Position& at, int i) {
    return quantisation.zero_points ? f.zero_point({0, at.row, at.column * in_word + i}) : 0;
  };
  const GuardedMatrix qzeros = words({1, groups, n / in_word}, bits, zero_point,
                                     v2          ? 0
                                     : bits == 4 ? 0x11111111
                                                 : 0x01010101);
  const GuardedMatrix scales(element_of<T>(), {1, groups, n}, f.scale);
  const GuardedMatrix g_idx(Element::int32, {1, 1, k},
                            [](const Position& at) { return at.column / quantisation.group_size; });
  for (const std::int32_t* indices : {g_idx.data<std::int32_t>(), static_cast<std::int32_t*>(nullptr)}) {
    EXPECT_EQ(packed_bytes(gptq<quantisation>(qweight.data<std::int32_t>(), qzeros.data<std::int32_t>(),
                                              scales.data<T>(), indices, k, n, {.v2 = v2})),
              version_1<T>(f, k, n));
  }
  const auto without_zeros =
      gptq<quantisation>(qweight.data<std::int32_t>(), nullptr, scales.data<T>(), nullptr, k, n, {.v2 = v2});
  const GuardedBuffer buffer(packed_size(without_zeros));
  EXPECT_TRUE(
      refuses(pack(without_zeros, buffer.bytes()).status(), StatusCode::invalid_argument, {"zero points", "null"}));
}

TEST_F(QuantisedFormat, GptqPacksAsItsPlainCodesDo) {
  expect_gptq<f16, int4_zeros>(false);
  expect_gptq<f16, int4_zeros>(true);
  expect_gptq<bf16, int8_groups>(false);
}

TEST_F(QuantisedFormat, AwqPacksAsItsPlainCodesDo) {
  const QuantisedGenerators f = random_generators(int4_zeros);
  const auto interleaved = [](const Generator& generator) {
    return [&generator](const Position& at, int i) {
      return generator({0, at.row, at.column * 8 + std::array{0, 2, 4, 6, 1, 3, 5, 7}.data()[i]});
    };
  };
  const GuardedMatrix qweight = words({1, 96, 3}, 4, interleaved(f.code));
  const GuardedMatrix qzeros = words({1, 3, 3}, 4, interleaved(f.zero_point));
  const GuardedMatrix scales(Element::f16, {1, 3, 24}, f.scale);
  EXPECT_EQ(packed_bytes(
                awq<int4_zeros>(qweight.data<std::int32_t>(), qzeros.data<std::int32_t>(), scales.data<f16>(), 96, 24)),
            version_1<f16>(f, 96, 24));
}

// Thread i converts code i from every place in a word, among neighbours that are its complement.
template <class T, Codes codes>
__global__ void convert_codes(std::uint32_t* pairs, T scale, T zero_point) {
  using Convert = detail::Dequantiser<T, Quantisation{codes, 0, true}>;
  constexpr int bits = detail::bits_of(codes);
  constexpr std::uint32_t mask = (1U << bits) - 1;
  const Convert group(scale.bits * 0x10001U, zero_point.bits * 0x10001U);
  const std::uint32_t others = (~static_cast<std::uint32_t>(thread_index()) & mask) * (~0U / mask);
  WEFT_UNROLL
  for (int i = 0; i < Convert::pairs_in_word; ++i) {
    pairs[thread_index() * Convert::pairs_in_word + i] =
        group.template convert<true>(others ^ mask * 0x10001 << i * bits, i);
  }
}

template <class T, Codes codes>
void expect_every_code() {
  constexpr int bits = detail::bits_of(codes);
  constexpr int in_word = 16 / bits;
  const GuardedBuffer memory(256 * 4 * in_word);
  for (const float zero_point : {0, -8, 7, bits == 8 ? -128 : 1, bits == 8 ? 127 : -1}) {
    const T scale(0.0371F * (zero_point + 0.5F));
    ASSERT_TRUE(succeeds(launch(convert_codes<T, codes>, {.blocks = 1, .threads = 256}, memory.as<std::uint32_t>(),
                                scale, T(zero_point))));
    const std::vector<std::uint32_t> pairs = memory.read<std::uint32_t>();
    for (int i = 0; i < (in_word << bits); ++i) {
      const int field = i / in_word;
      const float code = codes == Codes::e4m3
                             ? static_cast<float>(detail::bit_cast<e4m3>(static_cast<std::uint8_t>(field)))
                         : codes == Codes::e2m1 ? static_cast<float>(e2m1_value(field))
                                                : static_cast<float>(field - (field >> (bits - 1) << bits));
      const float finite = std::isnan(code) ? (field < 128 ? 480.0F : -480.0F) : code;
      const std::uint32_t pair = pairs.data()[i];
      ASSERT_EQ(pair >> 16, pair & 0xFFFF);
      ASSERT_EQ(static_cast<float>(detail::bit_cast<T>(static_cast<std::uint16_t>(pair))),
                static_cast<float>(T(T(finite - zero_point) * scale)))
          << "code " << field << " less " << zero_point;
    }
  }
}

TEST_F(QuantisedFormat, EveryCodeIsConvertedWithOneRoundingForEachStep) {
  expect_every_code<bf16, Codes::int4>();
  expect_every_code<bf16, Codes::int8>();
  expect_every_code<bf16, Codes::e4m3>();
  expect_every_code<f16, Codes::int4>();
  expect_every_code<f16, Codes::int8>();
  expect_every_code<f16, Codes::e4m3>();
  expect_every_code<bf16, Codes::e2m1>();
  expect_every_code<f16, Codes::e2m1>();
}

}  // namespace
}  // namespace weft::test
