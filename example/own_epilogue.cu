// A layer's forward pass with an epilogue of its own, which has two outputs beside y and a reduction of each row.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/epilogues.hpp>

#include "support.hpp"

using weft::bf16;

struct Activate {
  WEFT_DEVICE auto operator()(auto x, auto /*at*/, auto bias, auto before, auto active, auto largest) const {
    x += bias.load();
    before.store(x);
    active.store(x.map([](float value) { return value > 0 ? 1 : 0; }));
    x = x.map(weft::Relu{});
    largest.reduce(x);
    return x;
  }
};

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t m = 150;
  constexpr std::int64_t n = 136;
  constexpr std::int64_t k = 72;
  const example::DeviceArray x(example::small_integers<bf16>(m * k, 1));
  const example::DeviceArray weight(example::small_integers<bf16>(n * k, 2));
  const example::DeviceArray bias(example::small_integers<bf16>(n, 3));
  const example::DeviceArray y(std::vector<bf16>(m * n));
  const example::DeviceArray before(std::vector<bf16>(m * n));
  const example::DeviceArray active(std::vector<std::int8_t>(m * n));
  const example::DeviceArray largest{std::vector<float>(m)};

  const auto a = weft::row_major(x.data(), m, k);
  const auto b = weft::col_major(weight.data(), k, n);
  const auto c = weft::row_major(y.data(), m, n);
  const auto epilogue = weft::on_tiles(
      Activate{}, weft::per_column(bias.data(), n), weft::output(weft::row_major(before.data(), m, n)),
      weft::output(weft::row_major(active.data(), m, n)), weft::row_reduction(largest.data(), m, weft::Max{}));
  const std::size_t bytes = weft::workspace_size(a, b, c, {}, epilogue);
  const example::DeviceArray workspace{std::vector<std::byte>(bytes)};
  const weft::Status status = weft::gemm(a, b, c, {.workspace = {workspace.data(), bytes}}, epilogue);

  const auto sum = [&](std::int64_t row, std::int64_t column) {
    return example::dot(x, row, weight, column, k) + bias.given(column);
  };
  const auto activated = [&](std::int64_t row, std::int64_t column) { return std::max(sum(row, column), 0.0F); };
  const auto positive = [&](std::int64_t row, std::int64_t column) { return sum(row, column) > 0; };
  const auto of_row = [&](std::int64_t row, std::int64_t /*column*/) {
    float most = 0;
    for (std::int64_t column = 0; column < n; ++column) most = std::max(most, sum(row, column));
    return most;
  };
  return std::max({example::verdict(status, y, n, activated), example::verdict(status, before, n, sum),
                   example::verdict(status, active, n, positive), example::verdict(status, largest, 1, of_row)});
}
