// The tensor map of one matrix, for the tests of TMA itself.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>

namespace weft::detail {

struct MatrixMap {
  const void* data;
  int element_bytes;
  std::int64_t inner;
  std::int64_t outer;
  std::int64_t stride_bytes;
  int box_inner;
  int box_outer;

  Status encode(TensorMap& map) const {
    return encode_tensor_map(map, {.data = data,
                                   .element_bytes = element_bytes,
                                   .extents = {inner, outer, 1, 1, 1},
                                   .stride_bytes = {0, stride_bytes, stride_bytes},
                                   .box = {box_inner, box_outer, 1, 1, 1}});
  }
};

}  // namespace weft::detail
