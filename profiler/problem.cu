#include "profiler/problem.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace weft::profiler {
namespace {

// Every copy is as aligned as an allocation, which is what the peer's heuristic assumes.
std::size_t pitch_of(std::size_t bytes) {
  constexpr std::size_t alignment = catalog::DeviceBuffer::alignment;
  return (bytes + alignment - 1) / alignment * alignment;
}

int copies_to_rotate(std::size_t bytes, std::size_t rotation_bytes) {
  constexpr std::size_t most = 200;
  return rotation_bytes == 0 ? 1 : static_cast<int>(std::clamp<std::size_t>(rotation_bytes / bytes + 1, 2, most));
}

template <class Untyped>
Untyped untyped(const DenseMatrix& matrix) {
  return {matrix.data, matrix.rows, matrix.cols, matrix.leading_dimension()};
}

void throw_unless_ok(const Status& status) {
  if (status.ok()) return;
  if (status.code() == StatusCode::unsupported) throw Unsupported(status.message());
  throw std::runtime_error(status.message());
}

}  // namespace

Problem::Problem(const Settings& settings, const catalog::Operation& operation, const Extents& shape,
                 std::size_t rotation_bytes, Stream stream)
    : operation_(operation),
      options_{.stream = stream,
               .b_staging = settings.b_staging,
               .batch_invariant = settings.batch_invariant,
               .constant_b = settings.constant_b},
      a_{nullptr, settings.matrices.input, settings.matrices.a, shape.m, shape.k},
      b_{nullptr, settings.matrices.input, settings.matrices.b, shape.k, shape.n},
      c_{nullptr, settings.matrices.output, settings.matrices.c, shape.m, shape.n},
      copies_(copies_to_rotate(b_.bytes(), rotation_bytes)) {
  a_.data = allocate(a_.bytes());
  b_.data = allocate(pitch_of(b_.bytes()) * static_cast<std::size_t>(copies_ - 1) + b_.bytes());
  c_.data = allocate(c_.bytes());

  fill_normal(a_, 1, stream);
  for (int copy = 0; copy < copies_; ++copy) {
    fill_normal(b(copy), 2, stream);
    operands_.push_back({untyped<catalog::InputMatrix>(a_), untyped<catalog::InputMatrix>(b(copy)),
                         untyped<catalog::OutputMatrix>(c_)});
  }
  if (settings.pack_b) pack_every_copy();
  if (!settings.no_workspace) allocate_workspace(settings);
  reference_ = std::make_unique<Reference>(a_, b_, c_, stream);
  catalog::synchronize(stream);
}

void Problem::pack_every_copy() {
  const std::size_t bytes = operation_.packed_size(operands_.front().b, b_.storage);
  auto* buffer = static_cast<std::byte*>(allocate(pitch_of(bytes) * operands_.size()));
  for (catalog::Operands& operands : operands_) {
    const auto packed = operation_.pack(operands.b, b_.storage, {buffer, bytes}, options_.stream);
    if (!packed.ok()) throw_unless_ok(packed.status());
    operands.packed_b = packed.value();
    buffer += pitch_of(bytes);
  }
}

void Problem::allocate_workspace(const Settings& settings) {
  // Instances that the front door passes over may need more than it asks for.
  constexpr std::size_t generous = std::size_t{catalog::emulated ? 16 : 256} << 20;
  const std::size_t asked = operation_.workspace_size(operands_.front(), options_);
  const std::size_t bytes = settings.runs_instances() ? std::max(asked, generous) : asked;
  if (bytes > 0) options_.workspace = {static_cast<std::byte*>(allocate(bytes)), bytes};
}

DenseMatrix Problem::b(int copy) const {
  DenseMatrix matrix = b_;
  matrix.data = static_cast<std::byte*>(b_.data) + pitch_of(b_.bytes()) * static_cast<std::size_t>(copy);
  return matrix;
}

Call Problem::front_door() const {
  return [this](int copy) { throw_unless_ok(operation_.gemm(operands_[static_cast<std::size_t>(copy)], options_)); };
}

Call Problem::instance(const Config& config) const {
  return [this, config](int copy) {
    throw_unless_ok(operation_.gemm_with(config, operands_[static_cast<std::size_t>(copy)], options_));
  };
}

void Problem::poison() {
  fill_with_nan(c_.data, c_.bytes(), options_.stream);
  fill_with_nan(options_.workspace.data(), options_.workspace.size(), options_.stream);
}

bool Problem::device_is_usable() {
  try {
    catalog::synchronize(options_.stream);
    return true;
  } catch (const catalog::DeviceError&) {
    return false;
  }
}

}  // namespace weft::profiler
