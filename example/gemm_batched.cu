// Attention's scores for several heads at once. The heads have their own queries and share one matrix of keys.
#include <cstdint>
#include <vector>

#include <weft/gemm.hpp>

#include "support.hpp"

int main() {
  if (!example::find_device()) return example::skipped;

  constexpr std::int64_t heads = 5;
  constexpr std::int64_t queries = 40;
  constexpr std::int64_t keys = 72;
  constexpr std::int64_t depth = 64;
  const example::DeviceArray q(example::small_integers<weft::bf16>(heads * queries * depth, 1));
  const example::DeviceArray k(example::small_integers<weft::bf16>(keys * depth, 2));
  const example::DeviceArray y(std::vector<weft::bf16>(heads * queries * keys));

  // A view that is not batched serves every product.
  const weft::Status status = weft::gemm(weft::batched(weft::row_major(q.data(), queries, depth), heads),
                                         weft::col_major(k.data(), depth, keys),
                                         weft::batched(weft::row_major(y.data(), queries, keys), heads));
  return example::verdict(
      status, y, keys, [&](std::int64_t row, std::int64_t column) { return example::dot(q, row, k, column, depth); });
}
