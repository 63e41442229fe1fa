// Packs a weight once, then multiplies with one kernel that takes it from global memory straight to registers.
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

// What is not named here, such as the number of stages, is derived from what fits.
constexpr weft::Config config{.tile = {256, 128, 64}, .b_staging = weft::Staging::direct};

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 300;
  constexpr std::int64_t n = 264;
  constexpr std::int64_t k = 200;
  const example::DeviceArray x(example::small_integers<weft::bf16>(m * k, 1));
  const example::DeviceArray weight(example::small_integers<weft::bf16>(n * k, 2));
  const example::DeviceArray y(std::vector<weft::bf16>(m * n));

  const auto b = weft::col_major(weight.data(), k, n);
  const std::size_t bytes = weft::packed_size(b);
  const example::DeviceArray buffer{std::vector<std::byte>(bytes)};
  const auto packed = weft::pack(b, {buffer.data(), bytes});

  // If pack has refused, gemm passes that on.
  const weft::Status status =
      weft::gemm<config>(weft::row_major(x.data(), m, k), packed, weft::row_major(y.data(), m, n));
  return example::verdict(
      status, y, n, [&](std::int64_t row, std::int64_t column) { return example::dot(x, row, weight, column, k); });
}
