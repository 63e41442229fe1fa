// Assertions about a Status.
#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include <weft/core/interface/status.hpp>

namespace weft::test {

inline testing::AssertionResult succeeds(const Status& status) {
  return status.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << status.message();
}

// The status has the code, and its message has each of the phrases.
inline testing::AssertionResult refuses(const Status& status, StatusCode code,
                                        std::initializer_list<std::string> phrases = {}) {
  if (status.ok()) return testing::AssertionFailure() << "the call was accepted";
  if (status.code() != code) return testing::AssertionFailure() << "another code came with: " << status.message();
  for (const std::string& phrase : phrases) {
    if (status.message().find(phrase) == std::string::npos) {
      return testing::AssertionFailure() << "'" << phrase << "' is not in: " << status.message();
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace weft::test
