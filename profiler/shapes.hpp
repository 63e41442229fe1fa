// Problem sizes, and the files that list them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weft::profiler {

// Keeps the byte count of every operand within 64 bits.
inline constexpr std::int64_t largest_extent = 2'000'000'000;

// Of one run. A sweep of so many takes hours.
inline constexpr std::size_t most_shapes = 10'000;
inline std::string too_many_shapes() { return "a run takes at most " + std::to_string(most_shapes) + " shapes"; }

struct Extents {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;

  [[nodiscard]] double multiply_adds() const {
    return static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
  }

  friend bool operator==(const Extents&, const Extents&) = default;
};

struct Suite {
  std::string name;
  std::vector<Extents> shapes;
};

std::string to_string(const Extents& shape);

// Throws std::invalid_argument, with the cause, unless `text` is a decimal number from 1 to largest_extent.
std::int64_t parse_extent(std::string_view text);

// Reads a table with columns m, n and k. Throws std::runtime_error with `source`, the line and the cause.
std::vector<Extents> parse_shapes(std::string_view text, const std::string& source);

Suite read_suite(const std::filesystem::path& file);

}  // namespace weft::profiler
