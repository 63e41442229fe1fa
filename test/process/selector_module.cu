// One object with a call through the selector, which is linked into two shared libraries.
#include "test/process/ones.hpp"

// A packed B has the shortest list of instances.
extern "C" int run() {
  // This reads the catalog, and needs no GPU.
  const auto none = weft::row_major<weft::bf16>(nullptr, 0, 0);
  const auto listed = weft::instances(none, weft::PackedMatrix<weft::bf16>{}, weft::row_major<float>(nullptr, 0, 0));
  if (listed.empty() || listed.front().tile.m == 0) return wrong;

  return check([](auto ones, auto c) {
    void* buffer = nullptr;
    const std::size_t bytes = cudaMalloc(&buffer, weft::packed_size(ones)) == cudaSuccess ? weft::packed_size(ones) : 0;
    return weft::gemm(ones, weft::pack(ones, {static_cast<std::byte*>(buffer), bytes}), c);
  });
}
