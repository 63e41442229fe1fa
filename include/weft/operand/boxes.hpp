// How TMA sees an operand. A plan is the tensor map for boxes of some size, and the Boxes that take a box's corner in
// the operand's (outer, inner) order to the map's coordinates.
#pragma once

#include <cstdint>

#include <weft/arch/arch.hpp>
#include <weft/schedule/work.hpp>

namespace weft::detail {

struct BoxRequest {
  int inner;
  int outer;
  bool swizzled = true;
  // A box starts at a multiple of its own extent, unless these are set.
  bool any_inner_start = false;
  bool any_outer_start = false;
};

template <class Boxes>
struct BoxPlan {
  bool possible = false;
  TensorMapSpec spec{};
  Boxes boxes{};

  // A failure goes to `status`, unless that holds an earlier one. An empty operand is never copied, and needs no map.
  TensorMap encode(Status& status) const {
    TensorMap map{};
    if (possible && status.ok()) status = encode_tensor_map(map, spec);
    return map;
  }
};

// For a matrix, or a batch of them.
struct MatrixBoxes {
  static bool add_batch(TensorMapSpec& spec, std::int64_t count, std::int64_t stride_bytes) {
    spec.extents[2] = count;
    spec.stride_bytes[2] = stride_bytes;
    return true;
  }

  WEFT_DEVICE static BoxCorner at(BoxCorner corner) { return corner; }
};

// Whether TMA may be able to move it. Only for a plain matrix is that known before the call.
template <class Operand>
concept HasBoxes = requires(const Operand operand, BoxRequest request) { operand.boxes(request); };

}  // namespace weft::detail
