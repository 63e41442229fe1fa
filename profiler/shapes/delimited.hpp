// Rows of delimited text, read and written by libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::profiler {

struct CsvRow {
  int line = 1;
  // The row as the file spells it, which this refers to.
  std::string_view text;
  // Without quotes, surrounding spaces or empty fields at the end.
  std::vector<std::string> fields;
  // The line starts with "# ", which is not part of the first field.
  bool comment = false;
  bool unclosed_quote = false;
};

// Leaves out blank rows, and a byte-order mark at the start of any row.
std::vector<CsvRow> split_csv(std::string_view text, char delimiter);

// One line, with its newline. An apostrophe goes before a field that a spreadsheet would run as a formula.
std::string join_csv(const std::vector<std::string>& fields);

}  // namespace weft::profiler
