// The list of a call: the rows of instance_tables.hpp that apply, fitted to its types and its epilogue.
#pragma once

#include <weft/device/select/instance_tables.hpp>

namespace weft::detail {

// The resolved configs of a call. For fp8, resolve replaces a section's target by the one that has it.
class InstanceList {
 public:
  constexpr explicit InstanceList(const ListFacts& facts) {
    const auto sections = InstanceTables(facts).sections();
    for (const ListSection& section : sections.items) {
      if (!section.applies) continue;
      for (const InstanceRow& row : section.table.items) {
        if (row.applies) add(row.config, facts.operands, section.target, section.narrowing);
      }
    }
  }

  [[nodiscard]] constexpr int size() const { return size_; }
  constexpr Config operator[](int i) const { return configs_[i]; }
  [[nodiscard]] constexpr Narrowing narrowing(int i) const { return narrowings_[i]; }

 private:
  constexpr void add(Config config, const OperandFacts& operands, Target target, Narrowing narrowing) {
    config.tile.k = config.tile.k * 2 / operands.element_bytes;
    if (config.tile.n % operands.column_span != 0) {
      if (config.alignment == tma_alignment) return;
      config = with_span(config, operands);
    }
    narrowings_[size_] = narrowing;
    configs_[size_++] = resolve(config, operands, target);
  }

  // A fallback stays, with as many columns as the epilogue wants, and fewer rows.
  static constexpr Config with_span(Config config, const OperandFacts& operands) {
    const int span = operands.column_span;
    config.tile = {config.tile.m > 16 ? 32 : 16, span, config.tile.k};
    config.warps = {1, span % 256 == 0 ? 8 : 4, 1};
    // On AMD, two stages of B alone could fill the shared memory.
    const int b_bytes = span * config.tile.k * operands.b_bits() / 8;
    if (config.b_staging == Staging::shared && 2 * b_bytes >= shared_capacity(oldest_target)) config.tile.k /= 2;
    return config;
  }

  Array<Config, 40> configs_{};
  Array<Narrowing, 40> narrowings_{};
  int size_ = 0;
};

}  // namespace weft::detail
