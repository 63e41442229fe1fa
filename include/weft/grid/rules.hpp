// Rules that give a mistake one short error.
//
// A set of rules is a function template, whose WEFT_RULEs all stand in one file. Instantiated with no_rule, it is an
// ordinary function that returns the first rule that its arguments break. Instantiated with the line of a rule, it does
// not compile, and the error is that rule's message. So a caller first asks, and then either reports or goes on.
#pragma once

#include <type_traits>

#include <weft/core/qualifiers.hpp>

namespace weft::detail {

inline constexpr int no_rule = 0;

struct BrokenRule {
  int line = no_rule;
  const char* message = "";

  constexpr explicit operator bool() const { return line != no_rule; }
};

constexpr BrokenRule broken_rule(int line, const char* message) { return {line, message}; }

// A type that stands for a call which breaks a rule. Nothing is instantiated for it but report(), which gives the
// error. It has none of the call's types as arguments, so the compiler's trace prints those only once.
template <class T>
concept Mistake = std::is_void_v<decltype(T::report())>;

}  // namespace weft::detail

// For a function template with the parameter `int Reported`. A rule may count on those before it.
#define WEFT_RULE(holds, message)               \
  static_assert(Reported != __LINE__, message); \
  if (const bool held = (holds); !held) return broken_rule(__LINE__, message)
