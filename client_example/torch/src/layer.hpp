// What passes between PyTorch's side and Weft's, so that neither compiles the other's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/types.hpp>

enum class Weight : std::uint8_t { dense, int4 };
enum class Fusion : std::uint8_t { none, bias, gate };
enum class Activation : std::uint8_t { none, relu, gelu, silu };

inline constexpr int group_size = 128;

// The fields of a weft::PackedRecord, as an operator can take them.
using Record = std::vector<std::int64_t>;

// y = activation(x * transpose(weight) + bias). Under a gate, y has n / 2 columns.
struct Layer {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  const void* x = nullptr;
  std::int64_t x_stride = 0;
  const void* weight = nullptr;  // dense
  std::int64_t weight_stride = 0;
  std::span<const std::byte> packed{};  // int4
  Record record{};
  const void* bias = nullptr;
  Activation activation = Activation::none;
  void* y = nullptr;
  weft::Options options{};
};

template <class T, Weight weight, Fusion fusion>
weft::Status run(const Layer& layer);

// The codes are n x k and the scales n x groups, with no gaps.
std::size_t int4_bytes(std::int64_t n, std::int64_t k);
template <class T>
weft::Result<Record> pack_int4(const std::int8_t* codes, const T* scales, std::int64_t n, std::int64_t k,
                               std::span<std::byte> buffer, weft::Stream stream);
