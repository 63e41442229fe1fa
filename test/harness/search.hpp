// Finds, on the device, the first index at which something is wrong.
#pragma once

#include <cstdint>
#include <optional>

#include "support/runtime/for_each_index.hpp"
#include "test/harness/any_matrix.hpp"
#include "test/harness/buffer.hpp"

namespace weft::test {

// What a check found at one index.
struct Finding {
  bool wrong;
  double found;
  double expected;
  std::int64_t index = 0;
};

template <class Check>
struct LowestWrong {
  Check check;
  unsigned long long* lowest;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const {
    if (check(i).wrong) support::store_if_lower(lowest, static_cast<unsigned long long>(i));
  }
};

// Writes function(first + i) to results[i].
template <class Function, class Value>
struct Tabulate {
  Function function;
  Value* results;
  std::int64_t first;

  WEFT_DEVICE_FUNCTOR void operator()(std::int64_t i) const { results[i] = function(first + i); }
};

template <class Value, class Function>
std::vector<Value> evaluate(const Function& function, std::int64_t first, std::int64_t count) {
  std::vector<Value> values(static_cast<std::size_t>(count));
  const auto memory = allocate_scratch(count * std::int64_t{sizeof(Value)});
  support::for_each_index(count, Tabulate<Function, Value>{function, reinterpret_cast<Value*>(memory.get()), first},
                          nullptr);
  support::copy_to_host(values.data(), memory.get(), values.size() * sizeof(Value));
  return values;
}

// `check` is a device functor from an index below `count` to a Finding. All earlier work on the device ends first.
template <class Check>
std::optional<Finding> first_wrong(std::int64_t count, const Check& check) {
  if (count == 0) return {};
  unsigned long long lowest = 0;
  const auto memory = allocate_scratch(sizeof lowest);
  support::fill_bytes(memory.get(), 0xFF, sizeof lowest);
  support::for_each_index(count, LowestWrong<Check>{check, reinterpret_cast<unsigned long long*>(memory.get())},
                          nullptr);
  support::copy_to_host(&lowest, memory.get(), sizeof lowest);
  if (lowest == ~0ULL) return {};
  Finding finding = evaluate<Finding>(check, static_cast<std::int64_t>(lowest), 1).front();
  finding.index = static_cast<std::int64_t>(lowest);
  return finding;
}

// The same over a matrix's elements.
template <class Check>
testing::AssertionResult no_element_wrong(const AnyMatrix& matrix, const Check& check) {
  const std::optional<Finding> finding = first_wrong(matrix.elements(), check);
  if (!finding) return testing::AssertionSuccess();
  const auto [batch, row, column] = matrix.position(finding->index);
  return testing::AssertionFailure() << "element (" << row << ", " << column << ") of batch " << batch << " is "
                                     << finding->found << ", not " << finding->expected;
}

}  // namespace weft::test
