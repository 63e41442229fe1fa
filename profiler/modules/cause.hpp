// How a function with a C interface answers Python.
#pragma once

#include <string>

#include <weft/core/interface/status.hpp>

namespace weft::profiler {

// Null for a success. The text lasts until the next failure.
inline const char* cause_of(const Status& status) {
  static std::string cause;
  if (status.ok()) return nullptr;
  cause = status.message();
  return cause.c_str();
}

}  // namespace weft::profiler
