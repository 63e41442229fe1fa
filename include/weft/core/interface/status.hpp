// How every host function reports: a right answer, or a refusal that names the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

#include <weft/core/release.hpp>

namespace weft {

enum class StatusCode : std::uint8_t {
  success,
  invalid_argument,  // the call makes no sense
  unsupported,       // it makes sense, but this instance, build or GPU cannot run it
  runtime_error,     // the GPU's runtime reported an error
};

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}
  Status(const Status&) = default;
  Status(Status&&) = default;
  ~Status() = default;

  // If this returned *this, nvcc would warn that every assignment discards a Status.
  void operator=(Status other) {  // NOLINT(misc-unconventional-assign-operator)
    code_ = other.code_;
    message_ = std::move(other.message_);
  }

  [[nodiscard]] bool ok() const { return code_ == StatusCode::success; }
  [[nodiscard]] StatusCode code() const { return code_; }
  [[nodiscard]] const std::string& message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::success;
  std::string message_;
};

// A value, or the reason why there is none. Without one, value() is an empty T.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status refusal) : status_(std::move(refusal)) {}
  Result(T empty, Status refusal) : status_(std::move(refusal)), value_(std::move(empty)) {}
  template <class Other>
    requires std::is_convertible_v<Other, T>
  Result(const Result<Other>& other) : status_(other.status()), value_(other.value()) {}
  Result(const Result&) = default;
  Result(Result&&) = default;
  ~Result() = default;

  void operator=(Result other) {  // NOLINT(misc-unconventional-assign-operator): as for Status
    status_ = std::move(other.status_);
    value_ = std::move(other.value_);
  }

  [[nodiscard]] bool ok() const { return status_.ok(); }
  [[nodiscard]] const std::string& message() const { return status_.message(); }
  const Status& status() const { return status_; }
  [[nodiscard]] const T& value() const { return value_; }

 private:
  Status status_;
  T value_{};
};

namespace detail {

inline void append(std::string& text, const char* part) { text += part; }
inline void append(std::string& text, const std::string& part) { text += part; }
inline void append(std::string& text, std::int64_t part) { text += std::to_string(part); }
inline void append(std::string& text, std::size_t part) { text += std::to_string(part); }
inline void append(std::string& text, int part) { text += std::to_string(part); }
inline void append(std::string& text, unsigned part) { text += std::to_string(part); }

// Joins strings and integers. By reference, literals of different lengths would each need an instantiation.
// NOLINTBEGIN(performance-unnecessary-value-param)
template <class... Parts>
std::string text(Parts... parts) {
  std::string result;
  (append(result, parts), ...);
  return result;
}

template <class... Parts>
Status invalid_argument(Parts... parts) {
  return {StatusCode::invalid_argument, text(parts...)};
}

template <class... Parts>
Status unsupported(Parts... parts) {
  return {StatusCode::unsupported, text(parts...)};
}
// NOLINTEND(performance-unnecessary-value-param)

inline Status first_failure(std::initializer_list<Status> statuses) {
  for (const Status& status : statuses) {
    if (!status.ok()) return status;
  }
  return {};
}

}  // namespace detail
}  // namespace weft
