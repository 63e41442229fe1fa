// From the command line to Settings.
#pragma once

#include <ostream>
#include <variant>

#include "profiler/cli/settings.hpp"

namespace weft::profiler {

inline constexpr int usage_error = 2;

struct ExitCode {
  int value = 0;
};

// Gives an exit code when it has printed help or a usage error instead. Notes on how it read the input go to `err`.
std::variant<Settings, ExitCode> parse_command_line(int argc, const char* const* argv, std::ostream& out,
                                                    std::ostream& err);

}  // namespace weft::profiler
