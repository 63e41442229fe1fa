#include "profiler/shapes/split_numbers.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "profiler/shapes/numbers.hpp"

namespace weft::profiler {
namespace {

// Whether the row would still give a shape if the field `head` and the next were one.
bool joins_to_a_shape(const ShapeTable& table, const CsvRow& row, std::size_t head) {
  try {
    for (const std::size_t column : table.columns) {
      parse_cell((column == head ? row.fields[head] : "") + row.fields.at(column + (column >= head ? 1 : 0)), ',');
    }
  } catch (const std::logic_error&) {
    return false;
  }
  return true;
}

struct Split {
  std::size_t head = 0;
  // As in 4,096: few would write 096 by itself.
  bool padded = false;
  bool gives_a_shape = false;
};

// The likeliest split that would have changed m, n or k, which lie before the column `extra`.
std::optional<Split> split_in(const ShapeTable& table, const CsvRow& row, std::size_t extra) {
  const bool too_long = row.fields.size() > table.names.size();
  std::optional<Split> found;
  for (std::size_t head = 0; head < extra && head + 1 < row.fields.size(); ++head) {
    const std::string& tail = row.fields[head + 1];
    if (!could_be_one_number(row.fields[head], tail)) continue;
    // A space or a quotation mark beside the comma settles it.
    if (row.text.find(std::string(row.fields[head]).append(",").append(tail)) == std::string_view::npos) continue;
    const Split split{head, tail.starts_with('0'), row.fields.size() > extra && joins_to_a_shape(table, row, head)};
    if (split.padded) return split;
    if (split.gives_a_shape || too_long) found = split;
  }
  return found;
}

bool is_for_words(const std::string& name) {
  constexpr std::array words{"note", "comment", "remark", "desc", "name", "label"};
  return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; });
}

std::string describe(const CsvRow& row, const Split& split) {
  const std::string& head = row.fields[split.head];
  const std::string& tail = row.fields[split.head + 1];
  return "'" + head + "," + tail + "' could be two columns, or one number with a thousands separator. Write " + head +
         tail + " for one number, or '" + head + ", " + tail + "' with a space for two";
}

}  // namespace

std::map<int, Doubt> find_split_numbers(const ShapeTable& table) {
  if (table.delimiter != ',') return {};
  // A split pushes a number into this column.
  const std::size_t extra = std::ranges::max(table.columns) + 1;
  const bool may_hold_numbers = extra < table.names.size() && !is_for_words(table.names[extra]);
  bool always_a_number = true;
  bool surely_a_number = false;
  std::vector<std::pair<const CsvRow*, Split>> splits;
  for (const CsvRow* row : table.rows) {
    const bool number = row->fields.size() > extra && looks_numeric(row->fields[extra]);
    const std::optional<Split> split = split_in(table, *row, extra);
    if (split) splits.emplace_back(row, *split);
    always_a_number &= number;
    surely_a_number |= number && !split;
  }

  std::map<int, Doubt> doubts;
  for (const auto& [row, split] : splits) {
    const bool column_explains_it = surely_a_number || (always_a_number && split.head + 1 < extra);
    const bool tolerable = row->fields.size() <= table.names.size() &&
                           (!split.gives_a_shape || (may_hold_numbers && column_explains_it && !split.padded));
    doubts[row->line] = {describe(*row, split), tolerable};
  }
  return doubts;
}

}  // namespace weft::profiler
