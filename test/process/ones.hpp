// Products of 128 x 128 matrices of ones, for files that are compiled and linked as a user's would be.
#pragma once

#include <cstdio>
#include <vector>

#include <weft/gemm.hpp>

// What ctest takes from an exit code.
constexpr int right = 0;
constexpr int wrong = 1;
constexpr int skipped = 77;

constexpr int side = 128;
constexpr weft::Config config{.tile = {64, 64, 64}};

// call(ones, c) must leave 128 in each element of c.
template <class Call>
static int check(const Call& call) {
  weft::bf16* ones = nullptr;
  float* c = nullptr;
  if (cudaMalloc(&ones, side * side * sizeof *ones) != cudaSuccess) return skipped;
  if (cudaMalloc(&c, side * side * sizeof *c) != cudaSuccess) return wrong;
  const std::vector<weft::bf16> values(side * side, weft::bf16(1.0F));
  cudaMemcpy(ones, values.data(), side * side * sizeof *ones, cudaMemcpyHostToDevice);
  cudaMemset(c, 0, side * side * sizeof *c);
  cudaDeviceSynchronize();

  const weft::Status status = call(weft::row_major(ones, side, side), weft::row_major(c, side, side));
  std::puts(status.ok() ? "enqueued" : status.message().c_str());
  std::vector<float> sums(side * side);
  cudaDeviceSynchronize();
  cudaMemcpy(sums.data(), c, side * side * sizeof *c, cudaMemcpyDeviceToHost);
  return status.ok() && sums == std::vector<float>(side * side, side) ? right : wrong;
}
