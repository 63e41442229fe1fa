#include "profiler/ranges.hpp"

#include <cstddef>
#include <stdexcept>
#include <string>

namespace weft::profiler {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

void append_range(std::string_view item, std::vector<std::int64_t>& values) {
  const auto refusal = [&](const std::string& why) {
    return std::invalid_argument("has '" + std::string(item) + "', " + why);
  };
  const std::vector<std::string_view> parts = split(item, ':');
  if (parts.size() > 3) throw refusal("but a range is first:last, first:last:step or first:last:xfactor");
  const bool multiplies = parts.size() == 3 && parts[2].starts_with('x');
  const std::int64_t first = parse_extent(parts[0]);
  const std::int64_t last = parts.size() > 1 ? parse_extent(parts[1]) : first;
  const std::int64_t step = parts.size() > 2 ? parse_extent(parts[2].substr(multiplies ? 1 : 0)) : 1;
  if (last < first) throw refusal("which ends before it starts");
  if (multiplies && step == 1) throw refusal("but a factor is at least 2");
  for (std::int64_t value = first; value <= last; value = multiplies ? value * step : value + step) {
    if (values.size() == most_shapes) throw refusal("but " + too_many_shapes());
    values.push_back(value);
  }
}

}  // namespace

std::vector<std::int64_t> parse_extents(std::string_view text) {
  std::vector<std::int64_t> values;
  for (const std::string_view item : split(text, ',')) {
    if (!values.empty() && item.starts_with('0')) {
      throw std::invalid_argument("is '" + std::string(text) + "', but commas separate a list and not thousands");
    }
    append_range(item, values);
  }
  return values;
}

std::vector<Extents> all_shapes(const std::vector<std::int64_t>& ms, const std::vector<std::int64_t>& ns,
                                const std::vector<std::int64_t>& ks) {
  if (const std::size_t count = ms.size() * ns.size() * ks.size(); count > most_shapes) {
    throw std::invalid_argument("--m, --n and --k give " + std::to_string(count) + " shapes, but " + too_many_shapes());
  }
  std::vector<Extents> shapes;
  for (const std::int64_t k : ks) {
    for (const std::int64_t n : ns) {
      for (const std::int64_t m : ms) shapes.push_back({m, n, k});
    }
  }
  return shapes;
}

}  // namespace weft::profiler
