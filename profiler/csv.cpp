#include "profiler/csv.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace weft::profiler {
namespace {

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

class Splitter {
 public:
  Splitter(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) { skip("\xEF\xBB\xBF"); }

  [[nodiscard]] bool done() const { return text_.empty(); }

  CsvRow next_row() {
    CsvRow row{.line = line_};
    // Without the space it may be a label, or a spreadsheet's #REF!.
    row.comment = skip("# ");
    row.fields.push_back(next_field(row));
    while (skip({&delimiter_, 1})) row.fields.push_back(next_field(row));
    skip("\r");
    skip("\n");
    ++line_;
    while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
    return row;
  }

 private:
  bool skip(std::string_view prefix) {
    if (!text_.starts_with(prefix)) return false;
    text_.remove_prefix(prefix.size());
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = text_.substr(0, text_.find_first_of(stops));
    text_.remove_prefix(taken.size());
    return taken;
  }

  std::string next_field(CsvRow& row) {
    while (skip(" ")) {
    }
    std::string field;
    // A doubled quotation mark closes one quoted piece and opens the next.
    for (bool first = true; skip("\""); first = false) {
      if (!first) field += '"';
      field += take_until("\"");
      row.unclosed_quote = !skip("\"");
    }
    line_ += static_cast<int>(std::ranges::count(field, '\n'));
    field += take_until(std::string{delimiter_, '\r', '\n'});
    return trimmed(field);
  }

  std::string_view text_;
  char delimiter_;
  int line_ = 1;
};

std::string quoted_if_needed(const std::string& field) {
  if (field.find_first_of(",\"\r\n") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char character : field) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

}  // namespace

std::vector<CsvRow> split_csv(std::string_view text, char delimiter) {
  std::vector<CsvRow> rows;
  for (Splitter splitter(text, delimiter); !splitter.done();) {
    if (CsvRow row = splitter.next_row(); !row.fields.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::string join_csv(const std::vector<std::string>& fields) {
  std::string line;
  for (std::size_t i = 0; i < fields.size(); ++i) line.append(i == 0 ? "" : ",").append(quoted_if_needed(fields[i]));
  return line + '\n';
}

}  // namespace weft::profiler
