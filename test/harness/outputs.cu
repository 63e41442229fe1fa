#include "test/harness/outputs.hpp"

#include <cstddef>

namespace weft::test {

std::vector<Launcher> writing(std::vector<Launcher> launchers, const std::vector<ExpectedOutput>& outputs) {
  std::vector<Table> tables;
  tables.reserve(outputs.size());
  for (const ExpectedOutput& output : outputs) tables.push_back(output.matrix.table_of(output.values));
  for (Launcher& launcher : launchers) {
    launcher.run = [outputs, tables, run = launcher.run](const Options& options) {
      for (const ExpectedOutput& output : outputs) output.matrix.restore();
      Status status = run(options);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        const GuardedMatrix& matrix = outputs[i].matrix;
        EXPECT_TRUE(status.ok() ? matrix.holds(tables[i].values(), outputs[i].tolerance) : matrix.unchanged())
            << "output " << i;
      }
      return status;
    };
  }
  return launchers;
}

}  // namespace weft::test
