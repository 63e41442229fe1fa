// What the tables of instances are made of. A tile's K is written as for 16-bit elements. Other types get as many
// bytes.
#pragma once

#include <weft/device/tables/list_conditions.hpp>

namespace weft::detail {

struct InstanceRow {
  bool applies = false;
  Config config{};
};

using InstanceTable = Array<InstanceRow, 16>;

template <class Tables>
struct ListSection {
  bool applies = false;
  Target target = Target::automatic;
  InstanceTable (Tables::*table)() const = nullptr;
  Narrowing narrowing = Narrowing::none;
};

// Short names for the tables to use.
struct TableTerms : ListConditions {
  static constexpr Target sm90 = Target::sm90;
  static constexpr Staging shared = Staging::shared;
  static constexpr Staging direct = Staging::direct;
  static constexpr FirstOperand a_first = FirstOperand::a;
  static constexpr FirstOperand b_first = FirstOperand::b;
  static constexpr MainLoop multistage = MainLoop::multistage;
  static constexpr Instruction mma_sync = Instruction::mma_sync;

  // As an alignment, this takes any A and B.
  int element_bytes = facts.operands.element_bytes;

  // A fallback that needs little shared memory.
  [[nodiscard]] constexpr Config small_fallback(Config config) const {
    config.stages = 2;
    config.c_staging = direct;
    config.alignment = element_bytes;
    return config;
  }
};

}  // namespace weft::detail
