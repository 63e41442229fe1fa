// Where an MFMA instruction holds each element of D += A B: by formula, and by a table from AMD's Matrix Instruction
// Calculator.
#pragma once

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <weft/core/release.hpp>

namespace weft::detail {

struct Place {
  int row;
  int column;
  int lane;
  int value;  // among the lane's

  friend auto operator<=>(const Place&, const Place&) = default;
};

// Each is in the order of rows, and then of columns.
struct InstructionLayout {
  std::vector<Place> a;  // size x depth
  std::vector<Place> b;  // depth x size
  std::vector<Place> d;  // size x size
};

inline InstructionLayout layout_by_formula(int size, int depth) {
  const int values = depth * size / 64;
  const int groups = 64 / size;
  InstructionLayout layout;
  for (int i = 0; i < size; ++i) {
    for (int k = 0; k < depth; ++k) layout.a.push_back({i, k, i + size * (k / values), k % values});
    for (int j = 0; j < size; ++j) {
      layout.d.push_back({i, j, j + size * (i / 4 % groups), i % 4 + 4 * (i / (4 * groups))});
    }
  }
  for (int k = 0; k < depth; ++k) {
    for (int j = 0; j < size; ++j) layout.b.push_back({k, j, j + size * (k / values), k % values});
  }
  return layout;
}

// The table's columns are arch, instruction, matrix, row, col, lane, register, bit_lo and bit_hi.
inline InstructionLayout layout_by_table(const char* path, const std::string& arch, const std::string& instruction) {
  const std::string prefix = arch + "," + instruction + ",";
  InstructionLayout layout;
  std::ifstream table(path);
  for (std::string line; std::getline(table, line);) {
    if (!line.starts_with(prefix)) continue;
    std::replace(line.begin(), line.end(), ',', ' ');
    std::istringstream fields(line.substr(prefix.size()));
    char matrix = 0;
    Place place{};
    int word = 0, low_bit = 0, high_bit = 0;
    fields >> matrix >> place.row >> place.column >> place.lane >> word >> low_bit >> high_bit;
    place.value = (32 * word + low_bit) / (high_bit - low_bit + 1);
    (matrix == 'A' ? layout.a : matrix == 'B' ? layout.b : layout.d).push_back(place);
  }
  for (auto* places : {&layout.a, &layout.b, &layout.d}) std::sort(places->begin(), places->end());
  return layout;
}

}  // namespace weft::detail
