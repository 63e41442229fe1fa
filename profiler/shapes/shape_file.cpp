#include "profiler/shapes/shape_file.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstddef>
#include <fstream>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

#include "profiler/shapes/delimited.hpp"
#include "profiler/shapes/numbers.hpp"
#include "profiler/shapes/shape_table.hpp"
#include "profiler/shapes/split_numbers.hpp"

namespace weft::profiler {
namespace {

std::string lower_case(std::string text) {
  for (char& character : text) character = static_cast<char>(std::tolower(static_cast<unsigned char>(character)));
  return text;
}

auto is_name(char name) {
  return [name](const std::string& field) {
    return field.size() == 1 && std::tolower(static_cast<unsigned char>(field[0])) == name;
  };
}

bool is_header(const CsvRow& row) {
  return std::ranges::all_of(extent_names, [&](char name) { return std::ranges::any_of(row.fields, is_name(name)); });
}

// Whether the row may be meant as a shape, under any delimiter: joined files need not share one.
bool has_numbers(const CsvRow& row) {
  std::string text(row.text);
  std::ranges::replace_if(text, [](char character) { return character == ';' || character == '\t'; }, ',');
  return std::ranges::any_of(split_csv(text, ','), [](const CsvRow& cells) {
    return std::ranges::count_if(cells.fields, looks_numeric) >= (looks_numeric(cells.fields[0]) ? 2 : 3);
  });
}

// Only above the first header may a title have several fields.
bool is_title(const CsvRow& row) {
  return row.comment || (row.fields.size() == 1 && !looks_numeric(row.fields[0]) && !has_numbers(row));
}

// The row's first text, if that marks a sum or an average of other rows.
std::optional<std::string> total_label(const CsvRow& row) {
  const auto label = std::ranges::find_if(
      row.fields, [](const std::string& field) { return !field.empty() && !looks_numeric(field); });
  if (label == row.fields.end()) return std::nullopt;
  std::string words = lower_case(*label);
  std::erase_if(words, [](char character) { return character == ':' || character == '.' || character == '*'; });
  words.erase(words.find_last_not_of(' ') + 1);
  constexpr std::array labels{"total", "totals", "subtotal", "subtotals", "sub-total", "sum",      "average",
                              "avg",   "mean",   "median",   "geomean",   "geo mean",  "geo-mean", "geometric mean"};
  const bool marks = std::ranges::find(labels, words.substr(0, words.find(" ("))) != labels.end() ||
                     words.starts_with("total ") || words.starts_with("subtotal ") || words.ends_with(" total") ||
                     words.ends_with(" totals") || words.ends_with(" subtotal");
  return marks ? std::optional(*label) : std::nullopt;
}

class ShapeReader {
 public:
  ShapeReader(const std::string& source, char delimiter, std::ostream& notes)
      : source_(source), notes_(notes), table_{.delimiter = delimiter} {}

  // Joined files have several headers, and the first of the files may have had none.
  std::vector<Extents> read(const std::vector<CsvRow>& rows) {
    auto header = std::ranges::find_if(rows, is_header);
    if (header == rows.end()) {
      auto first = rows.begin();
      for (; first != rows.end() && is_title(*first); ++first) skip_title(*first);
      add_rows({first, rows.end()});
    } else {
      add_rows_above({rows.begin(), header}, table_under(*header));
    }
    while (header != rows.end()) {
      table_ = table_under(*header);
      const auto first = header + 1;
      header = std::find_if(first, rows.end(), is_header);
      auto last = header;
      while (header != rows.end() && last != first && is_title(last[-1])) --last;
      add_rows({first, last});
      for (; last != header; ++last) skip_title(*last);
    }
    if (shapes_.empty()) fail(rows.back().line, "no shapes follow the header");
    return std::move(shapes_);
  }

 private:
  [[noreturn]] void fail(int line, const std::string& cause) const {
    throw std::runtime_error(source_ + ":" + std::to_string(line) + ": " + cause);
  }

  void note(int line, const std::string& text) {
    constexpr int most_notes = 20;
    if (++noted_ <= most_notes) notes_ << source_ << ':' << line << ": note: " << text << '\n';
    if (noted_ == most_notes + 1) notes_ << source_ << ": further notes are left out\n";
  }

  // One with a digit could be a mistyped shape.
  void skip_title(const CsvRow& row) {
    if (row.comment) return;
    if (row.unclosed_quote) fail(row.line, "a quotation mark is never closed");
    if (row.text.find_first_of("0123456789") != std::string_view::npos) note(row.line, "skipped as a title");
  }

  [[nodiscard]] ShapeTable table_under(const CsvRow& header) const {
    if (header.unclosed_quote && !header.comment) fail(header.line, "a quotation mark is never closed");
    ShapeTable table{.delimiter = table_.delimiter, .names = header.fields};
    std::ranges::transform(table.names, table.names.begin(), lower_case);
    for (std::size_t i = 0; i < extent_names.size(); ++i) {
      const std::string name(1, extent_names[i]);
      if (std::ranges::count(table.names, name) > 1)
        fail(header.line, "the header names the column " + name + " twice");
      table.columns[i] = static_cast<std::size_t>(std::ranges::find(table.names, name) - table.names.begin());
    }
    return table;
  }

  // Bare rows are m, n, k, unless a row above them or the header below them suggests other columns.
  void add_rows_above(std::span<const CsvRow> rows, const ShapeTable& below) {
    bool plain = std::ranges::is_sorted(below.columns);
    for (const CsvRow& row : rows) {
      if (row.comment) continue;
      if (!has_numbers(row)) {
        skip_title(row);
        plain &= row.fields.size() < 3;
      } else if (!total_label(row) && (!plain || row.fields.size() != 3)) {
        fail(row.line,
             "the row has numbers, but no header above it says which are m, n and k. Put a header with the same "
             "delimiter as the rest above it, or '# ' before it");
      } else {
        add_rows({&row, 1});
      }
    }
  }

  void add_rows(std::span<const CsvRow> rows) {
    table_.rows.clear();
    for (const CsvRow& row : rows) {
      if (row.comment) continue;
      if (row.unclosed_quote) fail(row.line, "a quotation mark is never closed");
      if (const auto label = total_label(row)) {
        note(row.line, "skipped the row labelled '" + *label + "', which is no shape");
        continue;
      }
      if (shapes_.size() + table_.rows.size() == most_shapes) fail(row.line, too_many_shapes());
      table_.rows.push_back(&row);
    }
    const std::map<int, Doubt> doubts = find_split_numbers(table_);
    for (const CsvRow* row : table_.rows) {
      const auto found = doubts.find(row->line);
      const Doubt* doubt = found == doubts.end() ? nullptr : &found->second;
      if (doubt != nullptr && !doubt->tolerable) fail(row->line, doubt->cause);
      shapes_.push_back(shape_in(*row));
      if (doubt != nullptr) note(row->line, "read as " + to_string(shapes_.back()) + ", but " + doubt->cause);
    }
  }

  [[nodiscard]] Extents shape_in(const CsvRow& row) const {
    if (row.fields.size() > table_.names.size()) {
      fail(row.line, "the row has " + std::to_string(row.fields.size()) + " fields, but the table has " +
                         std::to_string(table_.names.size()) +
                         " columns. Name every column in a header, and quote text that holds the delimiter");
    }
    const auto extent = [&](std::size_t i) {
      try {
        const std::size_t column = table_.columns[i];
        return parse_cell(column < row.fields.size() ? row.fields[column] : "", table_.delimiter);
      } catch (const std::invalid_argument& error) {
        fail(row.line, extent_names[i] + (" " + std::string(error.what())));
      }
    };
    return {extent(0), extent(1), extent(2)};
  }

  const std::string& source_;
  std::ostream& notes_;
  int noted_ = 0;
  ShapeTable table_;
  std::vector<Extents> shapes_;
};

bool starts_with_bare_shape(const std::vector<CsvRow>& rows) {
  const auto first = std::ranges::find_if_not(rows, is_title);
  return first != rows.end() && first->fields.size() >= 3 && std::ranges::count_if(first->fields, looks_numeric) >= 2;
}

}  // namespace

std::vector<Extents> parse_shapes(std::string_view text, const std::string& source, std::ostream& notes) {
  if (text.find('\0') != std::string_view::npos) {
    throw std::runtime_error(source + ":1: the file is UTF-16 or not text; save it as CSV in UTF-8");
  }
  // Commas come first, so that they lose among bare rows: under another delimiter they may lie within numbers.
  std::optional<char> bare;
  for (const char delimiter : {',', ';', '\t'}) {
    if (text.find(delimiter) == std::string_view::npos) continue;
    const std::vector<CsvRow> rows = split_csv(text, delimiter);
    if (std::ranges::any_of(rows, is_header)) return ShapeReader(source, delimiter, notes).read(rows);
    if (starts_with_bare_shape(rows)) bare = delimiter;
  }
  if (bare) return ShapeReader(source, *bare, notes).read(split_csv(text, *bare));
  throw std::runtime_error(source +
                           ":1: no header names the columns m, n and k, separated by commas, semicolons or tabs");
}

Suite read_suite(const std::filesystem::path& file, std::ostream& notes) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream || std::filesystem::is_directory(file)) throw std::runtime_error("cannot read " + file.string());
  constexpr std::size_t most_bytes = 4 << 20;
  std::string text(most_bytes + 1, ' ');
  text.resize(static_cast<std::size_t>(stream.read(text.data(), std::ssize(text)).gcount()));
  if (text.size() > most_bytes) throw std::runtime_error(file.string() + " has over 4 MiB, but " + too_many_shapes());
  return {file.stem().string(), parse_shapes(text, file.string(), notes)};
}

}  // namespace weft::profiler
