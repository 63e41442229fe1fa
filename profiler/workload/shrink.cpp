#include "profiler/workload/shrink.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::profiler {
namespace {

constexpr std::int64_t cut = 256;

Extents cut_down(const Extents& shape) {
  return {std::min(shape.m, cut), std::min(shape.n, cut), std::min(shape.k, cut)};
}

// A thin problem costs as much as one that fills a tile.
bool is_small(const Extents& shape, std::int64_t count = 1) {
  constexpr double most_multiply_adds = 1 << 27;
  constexpr std::int64_t tile = 64;
  const Extents padded{std::max(shape.m, tile), std::max(shape.n, tile), std::max(shape.k, tile)};
  return padded.multiply_adds() * static_cast<double>(count) <= most_multiply_adds;
}

bool shrink_convolution(support::ConvolutionShape& convolution, Extents& shape) {
  if (is_small(shape)) return false;
  convolution.images = std::min<std::int64_t>(convolution.images, 2);
  convolution.channels = std::min<std::int64_t>(convolution.channels, 32);
  for (auto* axis : {&convolution.height, &convolution.width}) axis->input = std::min(axis->input, axis->reach() + 12);
  shape = extents_of(convolution, std::min(shape.n, cut));
  return true;
}

}  // namespace

std::vector<Extents> shrink_for_emulator(const std::vector<Extents>& shapes) {
  std::vector<Extents> small;
  for (const Extents& shape : shapes) {
    const Extents shrunk = cut_down(shape);
    if (is_small(shape)) {
      small.push_back(shape);
    } else if (std::ranges::find(small, shrunk) == small.end()) {
      small.push_back(shrunk);
    }
  }
  return small;
}

bool shrink_chains(std::vector<Suite>& suites) {
  bool changed = false;
  for (Suite& suite : suites) {
    for (Extents& shape : suite.shapes) {
      changed |= shape != cut_down(shape);
      shape = cut_down(shape);
    }
  }
  return changed;
}

bool shrink_for_emulator(Workload& workload, std::vector<Suite>& suites) {
  if (workload.signature.variant == support::Variant::conv) {
    return shrink_convolution(workload.convolution, suites.at(0).shapes.at(0));
  }
  const std::int64_t given_count = workload.count;
  bool changed = false;
  for (Suite& suite : suites) {
    const std::vector<Extents> given = std::exchange(suite.shapes, shrink_for_emulator(suite.shapes));
    changed |= given != suite.shapes;
    for (const Extents& shape : suite.shapes) {
      while (workload.count > 2 && !is_small(shape, workload.count)) workload.count = (workload.count + 1) / 2;
    }
  }
  return changed || workload.count != given_count;
}

}  // namespace weft::profiler
