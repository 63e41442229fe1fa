#include "profiler/shapes.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstddef>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <system_error>

#include "profiler/csv.hpp"

namespace weft::profiler {
namespace {

constexpr std::string_view column_names = "mnk";

struct Header {
  std::array<std::size_t, 3> columns{0, 1, 2};
  std::size_t width = 3;
};

[[noreturn]] void fail(const std::string& source, int line, const std::string& cause) {
  throw std::runtime_error(source + ":" + std::to_string(line) + ": " + cause);
}

std::optional<Header> as_header(const CsvRow& row, const std::string& source) {
  Header header{.width = row.fields.size()};
  std::string repeated;
  for (std::size_t i = 0; i < column_names.size(); ++i) {
    const auto is_name = [&](const std::string& field) {
      return field.size() == 1 && std::tolower(static_cast<unsigned char>(field[0])) == column_names[i];
    };
    const auto found = std::ranges::find_if(row.fields, is_name);
    if (found == row.fields.end()) return std::nullopt;
    if (std::ranges::count_if(row.fields, is_name) > 1) repeated = column_names[i];
    header.columns[i] = static_cast<std::size_t>(found - row.fields.begin());
  }
  if (!repeated.empty()) fail(source, row.line, "the header names the column " + repeated + " twice");
  return header;
}

Extents as_shape(const CsvRow& row, const Header& header, const std::string& source) {
  if (row.unclosed_quote) fail(source, row.line, "a quotation mark is never closed");
  // 1,4,096,512 would otherwise be read as 1 x 4 x 96.
  if (row.fields.size() > header.width) {
    fail(source, row.line,
         "the row has " + std::to_string(row.fields.size()) + " fields but the table has " +
             std::to_string(header.width) + " columns; write numbers without thousands separators");
  }
  const auto extent = [&](std::size_t i) {
    try {
      return parse_extent(header.columns[i] < row.fields.size() ? row.fields[header.columns[i]] : "");
    } catch (const std::invalid_argument& error) {
      fail(source, row.line, column_names[i] + (" " + std::string(error.what())));
    }
  };
  return {extent(0), extent(1), extent(2)};
}

bool is_three_numbers(const CsvRow& row) {
  return row.fields.size() == 3 && std::ranges::all_of(row.fields, [](const std::string& field) {
           return field.find_first_not_of("-.0123456789") == std::string::npos;
         });
}

// Empty if `rows` has no header and does not start with a bare m, n, k: the delimiter may have been the wrong one.
std::optional<std::vector<Extents>> as_shapes(const std::vector<CsvRow>& rows, const std::string& source) {
  // Rows above the header are titles. NumPy writes the header itself as a comment.
  auto row = rows.begin();
  std::optional<Header> header;
  while (row != rows.end() && !header) header = as_header(*row++, source);
  if (!header) {
    row = std::ranges::find(rows, false, &CsvRow::comment);
    if (row == rows.end() || !is_three_numbers(*row)) return std::nullopt;
    header.emplace();
  }
  std::vector<Extents> shapes;
  for (; row != rows.end(); ++row) {
    // Files that were joined repeat the header.
    if (const auto next = as_header(*row, source)) {
      header = next;
    } else if (!row->comment) {
      if (shapes.size() == most_shapes) fail(source, row->line, too_many_shapes());
      shapes.push_back(as_shape(*row, *header, source));
    }
  }
  if (shapes.empty()) fail(source, rows.back().line, "no shapes follow the header");
  return shapes;
}

}  // namespace

std::string to_string(const Extents& shape) {
  return std::to_string(shape.m) + "x" + std::to_string(shape.n) + "x" + std::to_string(shape.k);
}

std::int64_t parse_extent(std::string_view text) {
  if (text.empty()) throw std::invalid_argument("is missing");
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  // Data frames write 4096.0. Three zeros are refused, because 4.000 is four thousand in much of the world.
  const std::string_view rest(end, text.data() + text.size());
  const bool whole = rest.empty() || rest == ".0" || rest == ".00";
  if (error != std::errc{} || !whole || value < 1 || value > largest_extent) {
    throw std::invalid_argument("is '" + std::string(text) + "', but must be a whole number from 1 to " +
                                std::to_string(largest_extent) + ", in plain digits");
  }
  return value;
}

std::vector<Extents> parse_shapes(std::string_view text, const std::string& source) {
  if (text.find('\0') != std::string_view::npos) fail(source, 1, "the file is UTF-16 or not text; save it as UTF-8");
  for (const char delimiter : {',', ';', '\t'}) {
    if (auto shapes = as_shapes(split_csv(text, delimiter), source)) return *shapes;
  }
  fail(source, 1, "no header names the columns m, n and k, separated by commas, semicolons or tabs");
}

Suite read_suite(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream || std::filesystem::is_directory(file)) throw std::runtime_error("cannot read " + file.string());
  constexpr std::size_t most_bytes = 4 << 20;
  std::string text(most_bytes + 1, ' ');
  text.resize(static_cast<std::size_t>(stream.read(text.data(), std::ssize(text)).gcount()));
  if (text.size() > most_bytes) throw std::runtime_error(file.string() + " has over 4 MiB, but " + too_many_shapes());
  return {file.stem().string(), parse_shapes(text, file.string())};
}

}  // namespace weft::profiler
