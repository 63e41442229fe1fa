// The selector's recent answers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <weft/device/select/selector.hpp>

namespace weft::detail {

// A model calls with the same few shapes again and again, and weighing every instance costs more than a launch.
class SelectionCache {
 public:
  Result<Selection> select(const auto& catalog, const Problem& problem, const Options& options,
                           const DeviceKernels& device) {
    const Key key{.catalog = &catalog,
                  .device = device.info(),
                  .sizes = {problem.m, problem.n, problem.k, problem.a.stride, problem.b.stride, problem.c.stride,
                            problem.products, problem.a.batch_stride, problem.b.batch_stride, problem.a.outer},
                  .memory = {problem.a.address() % 16, problem.b.address() % 16, problem.c.address() % 16,
                             options.workspace.size()},
                  .b_staging = options.b_staging,
                  .batch_invariant = options.batch_invariant,
                  .fast_math = options.fast_math,
                  .split_float = options.split_float,
                  .tuning = options.tuning != nullptr ? instances_in(*options.tuning).checksum : 0};
    Entry& entry = entries_[key.hash() % capacity];
    if (entry.key == key) return entry.selection;
    Result<Selection> selection = detail::select(catalog, problem, options, device);
    if (selection.ok()) entry = {key, selection.value()};
    return selection;
  }

 private:
  static constexpr std::size_t capacity = 251;

  // All that a selection depends on.
  struct Key {
    const Catalog* catalog;
    DeviceInfo device;
    Array<std::int64_t, 10> sizes;
    Array<std::size_t, 4> memory;
    Staging b_staging;
    bool batch_invariant;
    bool fast_math;
    bool split_float;
    std::uint64_t tuning;

    friend bool operator==(const Key&, const Key&) = default;

    [[nodiscard]] std::size_t hash() const {
      auto value =
          reinterpret_cast<std::size_t>(catalog) + static_cast<std::size_t>(device.ordinal) + device.context_id;
      const auto mix = [&](auto part) { value = value * 1000003 + static_cast<std::size_t>(part); };
      for (const std::int64_t size : sizes.items) mix(size);
      for (const std::size_t bytes : memory.items) mix(bytes);
      mix(b_staging);
      mix(batch_invariant);
      mix(fast_math);
      mix(split_float);
      mix(tuning);
      return value;
    }
  };

  struct Entry {
    Key key{};
    Selection selection{};
  };

  std::vector<Entry> entries_ = std::vector<Entry>(capacity);
};

}  // namespace weft::detail
