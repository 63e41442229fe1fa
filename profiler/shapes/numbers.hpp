// Numbers as people type them and as spreadsheets save them.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::profiler {

// Keeps the byte count of every operand within 64 bits.
inline constexpr std::int64_t largest_extent = 2'000'000'000;

// Each parse function throws std::invalid_argument with a cause that reads on from the name of a flag or column.

// Takes 16, +16, 016, 16.0, 1.6E+01 and 14_336.
std::int64_t parse_whole(std::string_view text, std::int64_t least, std::int64_t most);

inline std::int64_t parse_extent(std::string_view text) { return parse_whole(text, 1, largest_extent); }

// An extent in a table, which may also have a decimal comma or thousands separators. Only where commas separate the
// columns is a lone comma known not to be a decimal one.
std::int64_t parse_cell(std::string_view text, char delimiter);

double parse_seconds(std::string_view text);

// Whether the text has only a number's characters, whatever its value.
bool looks_numeric(std::string_view text);

// Whether a comma between the two could be a thousands separator, as between 14 and 336.
bool could_be_one_number(std::string_view head, std::string_view tail);

}  // namespace weft::profiler
