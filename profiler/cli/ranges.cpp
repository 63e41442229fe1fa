#include "profiler/cli/ranges.hpp"

#include <cstddef>
#include <stdexcept>
#include <string>

#include "profiler/shapes/numbers.hpp"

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

struct Grouped {
  std::string digits;
  // As in 4,096: nobody lists 096.
  bool padded = false;
};

// The first padded number that commas could lie within, or else the last of any. It has no digits if there is none.
Grouped grouped_number_in(std::string_view text) {
  const std::vector<std::string_view> items = split(text, ',');
  Grouped found;
  bool goes_on = false;
  for (std::size_t i = 1; i < items.size(); ++i) {
    const std::string_view head = items[i - 1].substr(items[i - 1].find_last_of(":x") + 1);
    const bool joins = could_be_one_number(goes_on ? "1" : head, items[i]);
    if (joins && !goes_on && found.padded) break;
    if (joins && !goes_on) found.digits = head;
    if (joins) {
      found.digits += items[i].substr(0, 3);
      found.padded |= items[i].starts_with('0');
    }
    goes_on = joins && items[i].size() == 3;
  }
  return found;
}

}  // namespace

std::vector<std::int64_t> parse_extents(std::string_view text) {
  if (const Grouped grouped = grouped_number_in(text); grouped.padded) {
    throw std::invalid_argument("is '" + std::string(text) + "', but commas separate a list and not thousands: write " +
                                grouped.digits);
  }
  std::vector<std::int64_t> values;
  for (const std::string_view item : split(text, ',')) append_range(item, values);
  return values;
}

std::string note_on_commas(std::string_view text) {
  const Grouped grouped = grouped_number_in(text);
  if (grouped.digits.empty()) return "";
  const std::vector<std::string_view> items = split(text, ',');
  std::string note = std::string(text) + " is read as a list: ";
  for (std::size_t i = 0; i < items.size(); ++i) {
    note.append(i == 0 ? "" : i + 1 == items.size() ? " and " : ", ").append(items[i]);
  }
  return note + ". For one number, write it without commas, as in " + grouped.digits;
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
