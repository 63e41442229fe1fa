// Tensor maps, and the memory that a box of one covers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include <weft/core/box.hpp>
#include <weft/core/integers.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/emulator/global_memory.hpp>

namespace weft::detail::emulation {

// What the bytes of a tensor map hold: a TensorMapSpec, in less room.
struct EncodedMap {
  static constexpr std::uint32_t valid_tag = 0x97113D00;

  std::uintptr_t data;
  Array<std::int64_t, tma_max_rank - 1> stride_bytes;  // from dimension 1 on
  Array<std::uint32_t, tma_max_rank> last;             // index of each dimension
  Array<std::int16_t, tma_max_rank> box;
  PixelWindow window;
  std::int8_t element_bytes;
  std::int8_t rank;
  bool swizzled;
  bool rewritten = false;
  std::uint32_t tag = valid_tag;

  [[nodiscard]] int inner_bytes() const { return box[0] * element_bytes; }
  [[nodiscard]] int swizzle_bytes() const { return swizzled ? inner_bytes() : chunk_bytes; }
};

// The first rule of cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col that the spec breaks.
inline Status check_spec(const TensorMapSpec& spec) {
  const auto refusal = [](const char* rule, std::int64_t value) {
    return Status(StatusCode::runtime_error, text("could not encode a tensor map: ", rule, ", not ", value));
  };
  const auto misalignment = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(spec.data) % chunk_bytes);
  const int element = spec.element_bytes;
  const int inner_bytes = spec.box[0] * element;

  if (element < 1 || 8 % element != 0) return refusal("an element has 1, 2, 4 or 8 bytes", element);
  if (misalignment != 0) return refusal("the address modulo 16 must be 0", misalignment);
  for (int dim = 0; dim < spec.rank; ++dim) {
    const std::int64_t stride = spec.stride_bytes[dim];
    if (spec.extents[dim] < 1 || spec.extents[dim] > std::int64_t{1} << 32) {
      return refusal("an extent is 1 to 2^32", spec.extents[dim]);
    }
    if (stride % chunk_bytes != 0 || stride >> 40 != 0) {
      return refusal("the stride is a multiple of 16 bytes below 2^40", stride);
    }
    if (spec.box[dim] < 1 || spec.box[dim] > 256) return refusal("a box's extent is 1 to 256", spec.box[dim]);
  }
  if (inner_bytes % chunk_bytes != 0) return refusal("a box's inner extent is a multiple of 16 bytes", inner_bytes);
  if (spec.swizzled && 128 % inner_bytes != 0) {
    return refusal("a swizzled box's inner extent is 16, 32, 64 or 128 bytes", inner_bytes);
  }
  for (int axis = 0; spec.im2col() && axis < 2; ++axis) {
    const auto [lower, upper, step] = spec.window;
    const std::int64_t span = spec.extents[1 + axis] + upper[axis] - lower[axis];
    if (min(lower[axis], upper[axis]) < -128)
      return refusal("a corner is at least -128", min(lower[axis], upper[axis]));
    if (max(lower[axis], upper[axis]) > 127) return refusal("a corner is at most 127", max(lower[axis], upper[axis]));
    if (step[axis] < 1 || step[axis] > 8) return refusal("a step is 1 to 8", step[axis]);
    if (span < 1) return refusal("the window spans at least one pixel", span);
  }
  return {};
}

inline Status encode_tensor_map(void* map, const TensorMapSpec& spec) {
  if (Status status = check_spec(spec); !status.ok()) return status;
  EncodedMap encoded{.data = reinterpret_cast<std::uintptr_t>(spec.data),
                     .stride_bytes = {},
                     .last = {},
                     .box = {},
                     .window = spec.window,
                     .element_bytes = static_cast<std::int8_t>(spec.element_bytes),
                     .rank = static_cast<std::int8_t>(spec.rank),
                     .swizzled = spec.swizzled};
  for (int dim = 0; dim < tma_max_rank; ++dim) {
    if (dim > 0) encoded.stride_bytes[dim - 1] = spec.stride_bytes[dim];
    encoded.last[dim] = static_cast<std::uint32_t>(spec.extents[dim] - 1);
    encoded.box[dim] = static_cast<std::int16_t>(spec.box[dim]);
  }
  std::memcpy(map, &encoded, sizeof encoded);
  return {};
}

WEFT_MODEL EncodedMap decode_tensor_map(const void* map) {
  require_sm90("TMA");
  const Lane& lane = this_lane();
  EncodedMap encoded{};
  std::memcpy(&encoded, map, sizeof encoded);
  if (encoded.tag != EncodedMap::valid_tag) fault(lane, "its tensor map has not been encoded");
  const emulator::Range arguments = cluster().grid.arguments;
  if (encoded.rewritten) {
    if (std::find(lane.acquired_maps.begin(), lane.acquired_maps.end(), map) == lane.acquired_maps.end()) {
      fault(lane, "it uses a tensor map in global memory with no acquire_tensor_map before");
    }
  } else if (!arguments.empty() && overlap(arguments, map, sizeof encoded) == 0) {
    fault(lane, "its tensor map is a copy: TMA needs the one in the kernel's arguments");
  }
  return encoded;
}

WEFT_MODEL void rewrite_tensor_map(void* to, const void* pattern, const MatrixPlace& matrix) {
  const auto [data, inner, outer, stride_bytes, box_outer] = matrix;
  EncodedMap encoded = decode_tensor_map(pattern);
  const Status status = check_spec({.data = data,
                                    .element_bytes = encoded.element_bytes,
                                    .extents = {inner, outer, 1},
                                    .stride_bytes = {0, stride_bytes},
                                    .box = {encoded.box[0], box_outer, 1}});
  if (!status.ok()) fault(this_lane(), "%s", status.message().c_str());
  encoded.data = reinterpret_cast<std::uintptr_t>(data);
  encoded.last[0] = static_cast<std::uint32_t>(inner - 1);
  encoded.last[1] = static_cast<std::uint32_t>(outer - 1);
  encoded.stride_bytes[0] = stride_bytes;
  encoded.box[1] = static_cast<std::int16_t>(box_outer);
  encoded.rewritten = true;
  touch_global("tensor map", Route::to_global, to, 128, 128);
  std::memcpy(to, &encoded, sizeof encoded);
}

// A box is runs of the contiguous dimension, which follow one another in shared memory. It owns no memory, because a
// fault abandons the lane that holds it.
struct Box {
  EncodedMap map;
  std::int64_t first_byte;  // of each run, in its row of the tensor
  TensorCorner corner{};
  int count = 0;
  Array<std::byte*, 256> rows{};  // null for one outside the tensor

  [[nodiscard]] int bytes() const { return count * map.inner_bytes(); }
  [[nodiscard]] std::int64_t row_bytes() const { return (std::int64_t{map.last[0]} + 1) * map.element_bytes; }

  // How many bytes of a run lie before this byte of its row.
  [[nodiscard]] int bytes_before(std::int64_t row_byte) const {
    return static_cast<int>(min<std::int64_t>(max<std::int64_t>(row_byte - first_byte, 0), map.inner_bytes()));
  }

  void add_row(const Array<std::int64_t, tma_max_rank>& at) {
    std::uintptr_t address = map.data;
    bool inside = true;
    for (int dim = 1; dim < tma_max_rank; ++dim) {
      inside = inside && at[dim] >= 0 && at[dim] <= map.last[dim];
      address += static_cast<std::uintptr_t>(at[dim]) * static_cast<std::uintptr_t>(map.stride_bytes[dim - 1]);
    }
    if (count == rows.size) fault(this_lane(), "the emulator takes a TMA box of up to %d rows", rows.size);
    rows[count++] = inside ? reinterpret_cast<std::byte*>(address) : nullptr;  // NOLINT(performance-no-int-to-ptr)
  }
};

inline Box start_box(const void* map, int rank, int inner) {
  const EncodedMap encoded = decode_tensor_map(map);
  if (encoded.rank != rank) fault(this_lane(), "its tensor map has rank %d, but its TMA copy %d", encoded.rank, rank);
  const std::int64_t first_byte = std::int64_t{inner} * encoded.element_bytes;
  if (first_byte % chunk_bytes != 0) {
    fault(this_lane(), "its TMA box at inner coordinate %d is misaligned: it must start at a multiple of 16 bytes",
          inner);
  }
  return {encoded, first_byte};
}

WEFT_MODEL Box locate_box(const void* map, const TensorCorner& corner, int rank = tma_max_rank) {
  Box box = start_box(map, rank, corner.at[0]);
  box.corner = corner;
  const Array<std::int16_t, tma_max_rank> extents = box.map.box;
  for (int row = 0; row < extents[1] * extents[2] * extents[3] * extents[4]; ++row) {
    Array<std::int64_t, tma_max_rank> at{};
    for (int dim = 1, rest = row; dim < tma_max_rank; rest /= extents[dim++]) {
      at[dim] = std::int64_t{corner.at[dim]} + rest % extents[dim];
    }
    box.add_row(at);
  }
  return box;
}

WEFT_MODEL Box locate_box(const void* map, BoxCorner corner) {
  Box box = locate_box(map, TensorCorner{{corner.inner, corner.outer, corner.batch}}, 3);
  if (corner.batch < 0 || std::int64_t{corner.batch} > box.map.last[2]) {
    fault(this_lane(), "its tensor map has no batch %d", corner.batch);
  }
  return box;
}

WEFT_MODEL Box locate_box(const void* map, const PixelCorner& corner) {
  Box box = start_box(map, 4, corner.at[0]);
  const PixelWindow window = box.map.window;
  const auto beyond = [&](int axis, std::int64_t at) {
    return at > std::int64_t{box.map.last[1 + axis]} + window.upper[axis];
  };
  for (int axis = 0; axis < 2; ++axis) {
    if (corner.at[1 + axis] < window.lower[axis] || beyond(axis, corner.at[1 + axis]) || corner.shift[axis] > 255) {
      fault(this_lane(), "its im2col box starts outside the window, or is shifted by over 255");
    }
  }
  Array<std::int64_t, 3> pixel{corner.at[1], corner.at[2], corner.at[3]};
  for (int i = 0; i < box.map.box[1]; ++i) {
    box.add_row({0, pixel[0] + corner.shift[0], pixel[1] + corner.shift[1], pixel[2], 0});
    int axis = 0;
    for (; axis < 2 && beyond(axis, pixel[axis] += window.step[axis]); ++axis) pixel[axis] = window.lower[axis];
    if (axis == 2) ++pixel[2];
  }
  return box;
}

}  // namespace weft::detail::emulation
