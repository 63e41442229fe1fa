#include "profiler/shapes/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <regex>
#include <stdexcept>
#include <string>
#include <system_error>

namespace weft::profiler {
namespace {

constexpr std::string_view digits = "0123456789";

// std::regex recurses on each character.
constexpr std::size_t longest_number = 64;

[[noreturn]] void refuse(std::string_view text, const std::string& why) {
  const std::string shown(text.substr(0, longest_number));
  throw std::invalid_argument("is '" + shown + (text.size() > longest_number ? "...', " : "', ") + why);
}

std::size_t leading_digits(std::string_view text) { return std::min(text.find_first_not_of(digits), text.size()); }

std::string digits_of(std::string text) {
  std::erase_if(text, [](char character) { return digits.find(character) == std::string_view::npos; });
  return text;
}

// What is wrong with `text`, if it is a common way to write a number.
std::string hint_for(const std::string& text) {
  static const std::regex hexadecimal("0x[0-9a-f]+", std::regex::icase);
  static const std::regex suffixed("[0-9.]+ ?[kmg]i?", std::regex::icase);
  static const std::regex grouped("[1-9][0-9]{0,2}([,. '][0-9]{3})+");
  if (std::regex_match(text, hexadecimal)) return ": hexadecimal is not read";
  if (std::regex_match(text, suffixed)) return ": a suffix could mean powers of 1000 or of 1024";
  if (std::regex_match(text, grouped)) return ": if that is a thousands separator, write " + digits_of(text);
  return "";
}

// `plain` is `text` with a point as its decimal mark, and no thousands separators that are known to be such.
std::int64_t parse_plain(const std::string& plain, std::string_view text, std::int64_t least, std::int64_t most) {
  const auto refuse_form = [&] {
    refuse(text, "but must be a whole number from " + std::to_string(least) + " to " + std::to_string(most) +
                     ", in plain digits" + (text.size() > longest_number ? "" : hint_for(std::string(text))));
  };
  if (text.empty()) throw std::invalid_argument("is missing");
  std::string whole = plain;
  std::ptrdiff_t unwritten = 0;
  if (leading_digits(plain) < plain.size()) {
    static const std::regex number(R"(\+?([0-9]+)(?:\.([0-9]*))?(?:[eE]\+?([0-9]{1,2}))?)");
    std::smatch parts;
    if (plain.size() > longest_number || !std::regex_match(plain, parts, number)) refuse_form();
    // 4.000 is four thousand in much of the world.
    if (!parts[3].matched && could_be_one_number(parts.str(1), parts.str(2))) refuse_form();
    const auto shift = static_cast<std::size_t>(parts[3].matched ? std::stoi(parts.str(3)) : 0);
    std::string fraction = parts.str(2);
    if (fraction.find_first_not_of('0', shift) != std::string::npos) refuse_form();
    unwritten = static_cast<std::ptrdiff_t>(shift) - std::ssize(fraction);
    fraction.resize(shift, '0');
    whole = parts.str(1) + fraction;
  }
  std::int64_t value = 0;
  const std::errc error = std::from_chars(whole.data(), whole.data() + whole.size(), value).ec;
  if (error != std::errc{} || value < least || value > most) refuse_form();
  if (unwritten > 0) {
    refuse(text, "whose last digits may have been rounded away: write every digit, as in " + std::to_string(value));
  }
  return value;
}

// Leaves a lone point, or a lone comma unless `comma_groups`, since either may be a decimal mark.
std::string ungrouped(std::string_view text, bool comma_groups) {
  // The last four are a typographic apostrophe, and a no-break, a narrow no-break and a thin space.
  static const std::regex grouped(
      "([1-9][0-9]{0,2}([,._' "
      "]|\xE2\x80\x99|\xC2\xA0|\xE2\x80\xAF|\xE2\x80\x89)[0-9]{3}((?:\\2[0-9]{3})*))([.,][0-9]+)?");
  std::string copy(text);
  std::smatch parts;
  if (leading_digits(text) == text.size() || text.size() > longest_number || !std::regex_match(copy, parts, grouped)) {
    return copy;
  }
  const std::string separator = parts.str(2);
  const bool lone = parts.length(3) == 0 && !parts[4].matched;
  const bool may_be_decimal = lone && (separator == "." || (separator == "," && !comma_groups));
  return may_be_decimal || parts.str(4).starts_with(separator) ? copy : digits_of(parts.str(1)) + parts.str(4);
}

}  // namespace

std::int64_t parse_whole(std::string_view text, std::int64_t least, std::int64_t most) {
  // In an argument, a space or a comma may have been meant to make a list.
  const bool underscores = text.find('_') != std::string_view::npos;
  return parse_plain(underscores ? ungrouped(text, false) : std::string(text), text, least, most);
}

std::int64_t parse_cell(std::string_view text, char delimiter) {
  std::string plain = ungrouped(text, delimiter == ',');
  std::ranges::replace(plain, ',', '.');
  return parse_plain(plain, text, 1, largest_extent);
}

double parse_seconds(std::string_view text) {
  const char* const last = text.data() + text.size();
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), last, seconds);
  const bool in_range = seconds >= 0 && seconds <= 1e6;
  if (error != std::errc{} || end != last || !in_range) {
    refuse(text, "but must be a number of seconds from 0 to 1000000, such as 20 or 0.5");
  }
  return seconds;
}

bool looks_numeric(std::string_view text) {
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  return leading_digits(text) > 0 && text.find_first_not_of("0123456789.,_' eE+") == std::string_view::npos;
}

bool could_be_one_number(std::string_view head, std::string_view tail) {
  const bool is_head = !head.empty() && head.size() <= 3 && leading_digits(head) == head.size() && head[0] != '0';
  return is_head && leading_digits(tail) == 3;
}

}  // namespace weft::profiler
