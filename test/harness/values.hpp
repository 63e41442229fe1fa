// The contents of a matrix as device code computes them, so that it can write or check gigabytes.
#pragma once

#include <cstdint>
#include <limits>

#include "support/reference/dense_matrix.hpp"
#include "test/harness/random.hpp"

namespace weft::test {

// Except in a table, every value is exact and normal in both bf16 and f16, and all matrices of a batch are alike.
struct Values {
  enum class Kind : std::uint8_t { zeros, integers, reals, identity, numbered_rows, table };

  Kind kind = Kind::zeros;
  float shift = 0;  // added to every element
  std::uint64_t salt = 0;
  support::DenseMatrix table{};  // on the device

  // For every kind but a table.
  WEFT_HOST_DEVICE float at(std::int64_t row, std::int64_t column) const {
    if (kind == Kind::zeros) return shift;
    if (kind == Kind::identity) return shift + (row == column ? 1.0F : 0.0F);
    if (kind == Kind::numbered_rows) return shift + (column == 0 ? static_cast<float>(row % 251) : 0.0F);
    const std::uint64_t place = (static_cast<std::uint64_t>(row) << 32) + static_cast<std::uint64_t>(column);
    const auto bits = static_cast<std::uint32_t>(scramble(salt + place));
    if (kind == Kind::integers) return shift + static_cast<float>(static_cast<int>(bits % 9) - 4);
    return shift + static_cast<float>(static_cast<int>(bits % 511) - 255) / static_cast<float>(256 << (bits >> 29) % 7);
  }

  WEFT_HOST_DEVICE double at(const support::Position& position) const {
    return kind == Kind::table ? shift + support::load(table, offset_in_table(position))
                               : at(position.row, position.column);
  }

  // A table of one matrix serves every batch.
  WEFT_HOST_DEVICE std::int64_t offset_in_table(const support::Position& position) const {
    return support::offset_of(table, {table.batches == 1 ? 0 : position.batch, position.row, position.column});
  }

  [[nodiscard]] Values plus(float amount) const { return {kind, shift + amount, salt, table}; }
};

inline Values all(float value) { return {Values::Kind::zeros, value}; }
inline Values nans() { return all(std::numeric_limits<float>::quiet_NaN()); }
inline Values identity() { return {Values::Kind::identity}; }

// From -4 to 4: their products sum exactly in float, in any order.
inline Values integers(std::uint64_t seed) { return {Values::Kind::integers, 0, scramble(seed)}; }

// Between -1 and 1, with exponents so varied that the order of a sum shows in its bits.
inline Values reals(std::uint64_t seed) { return {Values::Kind::reals, 0, scramble(seed)}; }

// row % 251 in the first column, and zeros in the others.
inline Values numbered_rows() { return {Values::Kind::numbered_rows}; }

}  // namespace weft::test
