// y = x * transpose(weight), with Weft's kernels compiled once, in linear.cu.
#pragma once

#include <cstddef>
#include <vector>

#include <weft/types.hpp>

struct Linear {
  weft::Matrix<const weft::bf16, weft::Layout::row_major> x;
  weft::Matrix<const weft::bf16, weft::Layout::col_major> weight;
  weft::Matrix<weft::bf16, weft::Layout::row_major> y;

  [[nodiscard]] std::vector<weft::Config> instances() const;
  [[nodiscard]] std::size_t workspace_size() const;
  weft::Status run(const weft::Config& instance, const weft::Options& options) const;
};
