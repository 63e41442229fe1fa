// Overlaps in a call that has descriptors. The host sees them where it can tell exactly which elements a descriptor
// reaches: if it is affine, and they lie as those of a batch of matrices do.
#pragma once

#include <cstddef>
#include <utility>

#include <weft/device/call/problem.hpp>
#include <weft/operand/described.hpp>

namespace weft::detail {

struct Footprint {
  StridedMemory memory{};  // empty if it is not known
  bool repeats = false;    // Two indices may have the same element.
};

inline Footprint footprint_of(const StridedMemory& batch, const AffineMap<2>& map) {
  Modes modes = map.dims[1];
  if (!map.exists || !modes.append(map.dims[0]) || !modes.append(Mode{batch.batches, batch.batch_stride})) return {};
  for (int i = 1; i < modes.count; ++i) {
    for (int j = i; j > 0 && modes.items[j].stride < modes.items[j - 1].stride; --j) {
      std::swap(modes.items[j], modes.items[j - 1]);
    }
  }

  Footprint footprint;
  Modes merged;
  std::int64_t span = 1;
  for (int i = 0; i < modes.count; ++i) {
    const Mode mode = modes.items[i];
    footprint.repeats = footprint.repeats || mode.stride < span;
    span += (mode.length - 1) * mode.stride;
    if (mode.stride != 0) merged.append(mode);
  }
  const int first = merged.count > 0 && merged.items[0].stride == 1 ? 1 : 0;
  const Mode inner = first == 1 ? merged.items[0] : Mode{};
  const Mode outer = merged.count > first ? merged.items[first] : Mode{1, inner.length};
  const Mode matrices = merged.items[first + 1];
  if (merged.count <= first + 2 && outer.stride >= inner.length) {
    footprint.memory = {.data = static_cast<const std::byte*>(batch.data) + map.start * batch.element_bytes,
                        .element_bytes = batch.element_bytes,
                        .outer = outer.length,
                        .inner = inner.length,
                        .stride = outer.stride,
                        .batches = matrices.length,
                        .batch_stride = matrices.stride};
  }
  return footprint;
}

template <class Operand>
Footprint footprint_of(const Operand& operand) {
  if constexpr (IsDescribed<Operand>) {
    using D = typename decltype(operand.tensor)::Layout;
    return footprint_of(operand.memory(), MemoryOf<D>::covered(operand.tensor.descriptor));
  } else {
    return {normalised(operand.memory())};
  }
}

template <class A, class B, class C>
Status check_described(const A& a, const B& b, const C& c, const Options& options) {
  const Footprint written = footprint_of(c);
  if (written.repeats)
    return invalid_argument("C's strides give, or may give, several of its indices the same element");
  if (overlap(memory_of(options.workspace), written.memory))
    return invalid_argument("the workspace must not overlap C");
  const Problem problem{.c = written.memory};
  return first_failure({check_input("A", footprint_of(a).memory, problem, options),
                        check_input("B", footprint_of(b).memory, problem, options)});
}

}  // namespace weft::detail
