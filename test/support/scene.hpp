// A problem of any form and element type, and the check of each way to run it against products taken on the host.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "test/support/stack.hpp"
#include "test/support/trial.hpp"

namespace weft::test {

struct Sketch {
  std::int64_t m = 0;
  std::int64_t n = 0;  // C's
  std::int64_t k = 0;
  std::int64_t members = 1;
  std::vector<std::int32_t> offsets{};  // of groups, which share one A and one C
  bool gated = false;
  Options options{};
  Formula a = small_integers(1);
  Formula b = small_integers(2);
  Formula c = small_integers(3);
  Spacing a_spacing{};
  Spacing b_spacing{};
  Spacing c_spacing{};
  bool aligned = true;  // so that no instance may refuse it
  int multiprocessors = 4;
  std::uint64_t seed = 0;
};

enum class Form : std::uint8_t { single, batch, groups };

// Seeded sketches with ragged edges, several turns for each block, odd places for C, and every kind of spacing.
std::vector<Sketch> sketches(Form form, bool gated = false);

struct Way {
  std::string name;
  std::function<Status(const Options&)> run;
  bool takes_any_alignment = false;
};

struct Operand {
  Codec codec;
  Layout layout;
};

class Scene {
 public:
  Scene(Operand a, Operand b, Operand c, const Sketch& sketch);

  [[nodiscard]] const Sketch& sketch() const { return sketch_; }
  [[nodiscard]] const Stack& a_stack() const { return a_; }
  [[nodiscard]] const Stack& b_stack() const { return b_; }
  [[nodiscard]] const Stack& c_stack() const { return c_; }
  [[nodiscard]] const Stack& offsets() const { return offsets_; }

  // Memory that lives as long as the scene.
  std::span<std::byte> allocate(std::size_t bytes);

  // alpha * a * b + beta * c. The member of a grouped row is its group, and the column is B's.
  [[nodiscard]] double product(const Place& at) const;

  // Each way must leave C as the formula says, and write nothing else. Without a formula, C is the product.
  // On a GPU, the kernel before each call writes `late` after it has let that call start.
  void expect(const std::vector<Way>& ways, const Formula& formula = {}, double tolerance = 0,
              const Stack* late = nullptr) const;

  // As expect, but every way must refuse, with the code and the phrase, and leave C as it was.
  void expect_refusal(const std::vector<Way>& ways, StatusCode code, const std::string& phrase) const;

 private:
  [[nodiscard]] std::int64_t b_columns() const { return sketch_.n * (sketch_.gated ? 2 : 1); }
  void multiply();

  Sketch sketch_;
  Stack a_;
  Stack b_;
  Stack c_;
  Stack offsets_;
  std::vector<std::int64_t> group_of_;  // each row, or -1
  std::vector<double> sums_;
  std::vector<std::unique_ptr<Accessible>> buffers_;
};

}  // namespace weft::test
