#include "profiler/workload/routing.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <random>
#include <utility>

namespace weft::profiler {
namespace {

using Shares = std::vector<std::int32_t>;

Shares even_shares(std::int64_t rows, std::int64_t experts) {
  Shares shares(static_cast<std::size_t>(experts), static_cast<std::int32_t>(rows / experts));
  std::for_each_n(shares.begin(), rows % experts, [](std::int32_t& share) { ++share; });
  return shares;
}

// The standard fixes what its generators give, but not what its distributions and std::shuffle make of that.
Shares skewed_shares(std::int64_t rows, std::int64_t experts) {
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed)
  const std::int64_t busy = std::max<std::int64_t>(1, experts * 7 / 8);
  std::vector<std::uint64_t> bounds;
  std::uint64_t total = 0;
  for (std::int64_t rank = 1; rank <= busy; ++rank) bounds.push_back(total += (std::int64_t{1} << 32) / rank);

  Shares shares(static_cast<std::size_t>(experts));
  for (std::int64_t row = 0; row < rows; ++row) {
    ++shares[static_cast<std::size_t>(std::ranges::upper_bound(bounds, random() % total) - bounds.begin())];
  }
  for (std::size_t i = shares.size(); i > 1; --i) std::swap(shares[i - 1], shares[random() % i]);
  return shares;
}

}  // namespace

std::vector<std::int32_t> route(std::int64_t rows, std::int64_t experts, Routing routing) {
  const Shares shares = routing == Routing::even ? even_shares(rows, experts) : skewed_shares(rows, experts);
  std::vector<std::int32_t> offsets(shares.size() + 1);
  std::partial_sum(shares.begin(), shares.end(), offsets.begin() + 1);
  return offsets;
}

}  // namespace weft::profiler
