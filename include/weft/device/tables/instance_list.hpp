// The list of a call: the rows of instance_tables.hpp that apply, fitted to its types and its epilogue.
#pragma once

#include <weft/device/tables/instance_tables.hpp>
#include <weft/grid/variation.hpp>

namespace weft::detail {

// In the order in which a list has their kernels.
inline constexpr Target listed_targets[] = {Target::sm90, Target::sm90_plain, Target::sm120, Target::sm89,
                                            Target::sm80, Target::gfx950,     Target::gfx90a};

// The resolved configs of a call, for all the targets that it is built for. For fp8, resolve replaces a target that
// lacks it by the oldest one that has it.
class InstanceList {
 public:
  // is_built(target) says whether to list a target.
  constexpr InstanceList(ListFacts facts, bool (*is_built)(Target)) {
    int with_tma = 0;
    for (const Target target : listed_targets) with_tma += is_built(target) && capabilities_of(target).tma ? 1 : 0;
    for (const Target target : listed_targets) {
      facts.target = target;
      facts.target_has = capabilities_of(target);
      if (is_built(target)) add_list(facts, with_tma > 1);
    }
  }

  [[nodiscard]] constexpr int size() const { return size_; }
  constexpr Config operator[](int i) const { return entries_[i].config; }

  [[nodiscard]] constexpr Variation variation(int i) const {
    return {
        .shares_tiles = true, .splits_k = true, .narrowing = entries_[i].narrowing, .exclusive = entries_[i].exclusive};
  }

 private:
  struct Entry {
    Config config{};
    Narrowing narrowing = Narrowing::none;
    bool exclusive = false;
  };

  // Where several targets with TMA are listed, each pass compiles only its own mma.sync kernels for the same job.
  // Only gfx950's pass compiles that target's.
  constexpr void add_list(const ListFacts& facts, bool several_have_tma) {
    const InstanceTables tables(facts);
    const auto sections = tables.sections();
    for (const auto& section : sections.items) {
      if (!section.applies) continue;
      const bool own = for_amd ? tables.roomy : several_have_tma && tables.has_tma && !tables.has_wgmma;
      const bool exclusive = own && section.target == facts.target;
      const InstanceTable table = (tables.*section.table)();
      for (const InstanceRow& row : table.items) {
        if (row.applies) add({row.config, section.narrowing, exclusive}, facts.operands, section.target);
      }
    }
  }

  constexpr void add(Entry entry, const OperandFacts& operands, Target target) {
    Config& config = entry.config;
    config.tile.k = config.tile.k * 2 / operands.element_bytes;
    if (config.tile.n % operands.column_span != 0) {
      if (config.alignment == tma_alignment) return;
      config = with_span(config, operands);
    }
    config = resolve(config, operands, target);

    // A kernel that two targets share goes where the later one has it, so that the fallbacks stay last.
    int kept = 0;
    for (int i = 0; i < size_; ++i) {
      if (entries_[i].config == config && entries_[i].narrowing == entry.narrowing) {
        entry.exclusive = false;
      } else {
        entries_[kept++] = entries_[i];
      }
    }
    entries_[kept] = entry;
    size_ = kept + 1;
  }

  // A fallback stays, with as many columns as the epilogue wants, and fewer rows.
  static constexpr Config with_span(Config config, const OperandFacts& operands) {
    const int span = operands.column_span;
    config.tile = {config.tile.m > 16 ? 32 : 16, span, config.tile.k};
    config.warps = {1, span % 256 == 0 ? 8 : 4, 1};
    // On AMD, two stages of B alone could fill the shared memory.
    const int b_bytes = span * config.tile.k * operands.b_bits() / 8;
    if (config.b_staging == Staging::shared && 2 * b_bytes >= capabilities_of(oldest_target).most_shared_bytes)
      config.tile.k /= 2;
    return config;
  }

  Array<Entry, 64> entries_{};
  int size_ = 0;
};

}  // namespace weft::detail
