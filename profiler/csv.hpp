// Delimited text, as spreadsheets write and read it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::profiler {

struct CsvRow {
  int line = 1;
  // Without quotes, surrounding spaces or empty fields at the end.
  std::vector<std::string> fields;
  // The line starts with "# ", which is not part of the first field.
  bool comment = false;
  bool unclosed_quote = false;
};

// Leaves out a byte-order mark and blank rows.
std::vector<CsvRow> split_csv(std::string_view text, char delimiter);

// One line, with its newline.
std::string join_csv(const std::vector<std::string>& fields);

}  // namespace weft::profiler
