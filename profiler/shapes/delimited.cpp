#include "profiler/shapes/delimited.hpp"

#include <csv.h>

#include <cstddef>
#include <new>
#include <utility>

namespace weft::profiler {
namespace {

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

// libcsv counts no lines and knows no comments, so it is given one line at a time.
class Reader {
 public:
  Reader(std::string_view text, char delimiter) : text_(text) {
    // Otherwise a note such as `"fused" qkv` would swallow the rows below it.
    csv_init(&parser_, CSV_STRICT);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { csv_free(&parser_); }

  [[nodiscard]] bool done() const { return text_.empty(); }

  CsvRow next_row() {
    skip(text_, "\xEF\xBB\xBF");
    // Without the space it may be a label, or a spreadsheet's #REF!.
    row_ = {.line = line_, .comment = skip(text_, "# ")};
    const std::string_view start = text_;
    feed_line();
    while (open_ && !row_.comment && !done()) feed_line();
    row_.text = start.substr(0, start.size() - text_.size());
    row_.unclosed_quote |= open_;
    csv_fini(&parser_, add_field, end_row, this);
    while (!row_.fields.empty() && row_.fields.back().empty()) row_.fields.pop_back();
    return std::move(row_);
  }

 private:
  static void add_field(void* bytes, std::size_t size, void* self) {
    Reader& reader = *static_cast<Reader*>(self);
    std::string field(static_cast<const char*>(bytes), size);
    // What seemed to close the field is the opening mark of another, in a later row.
    reader.row_.unclosed_quote |= !reader.stray_.empty() && field.find('\n') != std::string::npos;
    reader.row_.fields.push_back(trimmed(field.append(std::exchange(reader.stray_, {}))));
  }

  static void end_row(int /*terminator*/, void* self) { static_cast<Reader*>(self)->open_ = false; }

  void feed_line() {
    const std::string_view line = text_.substr(0, text_.find_first_of("\r\n"));
    text_.remove_prefix(line.size());
    skip(text_, "\r");
    skip(text_, "\n");
    ++line_;
    open_ |= line.find('"') != std::string_view::npos;
    feed(line);
    feed("\n");
  }

  // libcsv stops at a byte that is out of place beside a quotation mark. That byte goes to the end of its field.
  void feed(std::string_view bytes) {
    while (true) {
      bytes.remove_prefix(csv_parse(&parser_, bytes.data(), bytes.size(), add_field, end_row, this));
      if (bytes.empty()) return;
      if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
      stray_ += bytes.front();
      bytes.remove_prefix(1);
    }
  }

  csv_parser parser_{};
  std::string_view text_;
  int line_ = 1;
  CsvRow row_;
  // The row has a quotation mark, and has not ended.
  bool open_ = false;
  std::string stray_;
};

std::string as_text(std::string field) {
  const std::size_t start = field.find_first_not_of(" \t\r\n");
  if (start != std::string::npos && field.find_first_of("=+-@") == start) field.insert(field.begin(), '\'');
  if (field.find_first_of(",;'\" \t\r\n") == std::string::npos) return field;
  std::string quoted(csv_write(nullptr, 0, field.data(), field.size()), ' ');
  csv_write(quoted.data(), quoted.size(), field.data(), field.size());
  return quoted;
}

}  // namespace

std::vector<CsvRow> split_csv(std::string_view text, char delimiter) {
  std::vector<CsvRow> rows;
  for (Reader reader(text, delimiter); !reader.done();) {
    if (CsvRow row = reader.next_row(); !row.fields.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::string join_csv(const std::vector<std::string>& fields) {
  std::string line;
  for (std::size_t i = 0; i < fields.size(); ++i) line.append(i == 0 ? "" : ",").append(as_text(fields[i]));
  return line + '\n';
}

}  // namespace weft::profiler
