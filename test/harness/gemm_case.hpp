// The test case for a call of any form and element type. The host computes what C should hold from the reference's
// products, so any epilogue can be checked.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "test/harness/fixture.hpp"
#include "test/harness/matrix.hpp"

namespace weft::test {

// What a test case is made from.
struct CaseSpec {
  std::int64_t m = 0;
  std::int64_t n = 0;  // C's
  std::int64_t k = 0;
  std::int64_t batches = 1;             // or groups
  std::vector<std::int32_t> offsets{};  // of groups, which share one A and one C
  bool gated = false;
  Options options{};
  Generator a = small_integers(1);
  Generator b = small_integers(2);
  Generator c = small_integers(3);
  Spacing a_spacing{};
  Spacing b_spacing{};
  Spacing c_spacing{};
  bool aligned = true;  // so that no instance may refuse it
  int multiprocessors = 4;
  std::uint64_t seed = 0;
};

enum class Form : std::uint8_t { single, batch, groups };

// How many cases a property test of an operation draws. WEFT_TEST_CASES sets the number that `times` multiplies.
int drawn_cases(int times = 1);

// Seeded specs with ragged edges, several tiles for each block, odd places for C, and every kind of spacing.
std::vector<CaseSpec> random_specs(Form form, bool gated = false);

// One way to run the call, such as under one config.
struct Launcher {
  std::string name;
  std::function<Status(const Options&)> run;
  bool takes_any_alignment = false;
};

struct OperandType {
  Element element;
  Layout layout;
};

class GemmCase {
 public:
  GemmCase(OperandType a, OperandType b, OperandType c, const CaseSpec& spec);

  [[nodiscard]] const CaseSpec& spec() const { return spec_; }
  [[nodiscard]] const GuardedMatrix& a_matrix() const { return a_; }
  [[nodiscard]] const GuardedMatrix& b_matrix() const { return b_; }
  [[nodiscard]] const GuardedMatrix& c_matrix() const { return c_; }
  [[nodiscard]] const GuardedMatrix& offsets() const { return offsets_; }

  // Memory that lives as long as the test case.
  std::span<std::byte> allocate(std::size_t bytes);

  // alpha * a * b + beta * c. The batch of a grouped row is its group, and the column is B's.
  [[nodiscard]] double product(const Position& at) const;

  // Each launcher must leave C as the generator says, and write nothing else. Without a generator, C is the product.
  // On a GPU, the kernel before each call writes `late` after it has let that call start.
  void expect(const std::vector<Launcher>& launchers, const Generator& generator = {}, double tolerance = 0,
              const GuardedMatrix* late = nullptr) const;

  // As expect, but every launcher must refuse, with the code and the phrase, and leave C as it was.
  void expect_refusal(const std::vector<Launcher>& launchers, StatusCode code, const std::string& phrase) const;

 private:
  [[nodiscard]] std::int64_t b_columns() const { return spec_.n * (spec_.gated ? 2 : 1); }

  CaseSpec spec_;
  GuardedMatrix a_;
  GuardedMatrix b_;
  GuardedMatrix c_;
  GuardedMatrix offsets_;
  std::vector<std::int64_t> group_of_;  // each row, or -1
  std::vector<double> products_;
  std::vector<GuardedBuffer> buffers_;
};

}  // namespace weft::test
