// Groups along K, which give the gradients of experts' weights.
#include <cmath>

#include "test/harness/faults.hpp"
#include "test/harness/random.hpp"
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using GroupsAlongK = DeviceTest;

constexpr Config paired{.tile = {64, 64, 32}, .stages = 3, .cluster = {detail::builds_for(Target::sm90) ? 2 : 1, 1, 1}};

struct Gradients {
  std::vector<std::int32_t> offsets;
  DeviceVector<std::int32_t> table;
  GuardedMatrix a;
  GuardedMatrix b;
  GuardedMatrix c;
  GuardedMatrix addend;  // An epilogue's rows are C's, whatever range of K a group has.

  // What no group has is NaN.
  Gradients(std::int64_t m, std::int64_t n, std::int64_t k, const std::vector<std::int32_t>& given)
      : offsets(given),
        table(given),
        a(
            Element::bf16, {1, m, k}, [&](const Position& at) { return used(at.column) ? small_integers(1)(at) : NAN; },
            by_columns),
        b(Element::bf16, {1, k, n}, [&](const Position& at) { return used(at.row) ? small_integers(2)(at) : NAN; }),
        c(Element::f32, {std::ssize(given) - 1, m, n}, small_integers(3)),
        addend(Element::f32, {std::ssize(given) - 1, m, n}, small_integers(4)) {}

  [[nodiscard]] bool used(std::int64_t k) const { return k >= offsets.front() && k < offsets.back(); }

  [[nodiscard]] std::vector<Launcher> all() const {
    return launchers<paired, unaligned_direct>(grouped_along_k(a.view<const bf16, by_columns>(), table.data()),
                                               b.view<const bf16>(), c.batch_of(c.view<float>()),
                                               residual(addend.batch_of(addend.view<float>())));
  }

  void expect(const Options& options) const {
    const Table expected = c.table_of([&](const Position& at) {
      double sum = 0;
      for (std::int64_t k = offsets.data()[at.batch]; k < offsets.data()[at.batch + 1]; ++k) {
        sum += a.at({0, at.row, k}) * b.at({0, k, at.column});
      }
      return options.alpha * sum + options.beta * c.at(at) + addend.at(at);
    });
    for (const Launcher& launcher : all()) {
      c.restore();
      ASSERT_TRUE(succeeds(launcher.run(options))) << launcher.name;
      ASSERT_TRUE(c.holds(expected.values())) << launcher.name;
    }
  }
};

TEST_F(Property, EachGroupAlongKHasItsOwnRangeAndAnEmptyOneGivesZeros) {
  for_each_draw(drawn_cases(), [](Random& random) {
    std::vector<std::int32_t> offsets{static_cast<std::int32_t>(random.between(0, 5))};
    for (std::int64_t group = random.between(1, 5); group > 0; --group) {
      offsets.push_back(offsets.back() + static_cast<std::int32_t>(random.between(0, 2) * random.between(1, 50)));
    }
    Options options = draw_options(random);
    if (random.one_in(4)) options.alpha = 0;
    Gradients(8 * random.between(1, 18), 8 * random.between(1, 10), offsets.back() + random.between(0, 3), offsets)
        .expect(options);
  });
}

// The lanes of a warp look for a tile's group together, several groups each.
TEST_F(GroupsAlongK, ThereMayBeHundreds) {
  std::vector<std::int32_t> offsets{0};
  for (int group = 0; group < 300; ++group) offsets.push_back(offsets.back() + group % 3);
  Gradients(8, 8, offsets.back(), offsets).expect({});
}

TEST_F(GroupsAlongK, ABadOffsetGoesToTheFaultWord) {
  const Gradients test_case(8, 8, 12, {0, 4, 13});
  for (const Launcher& launcher : test_case.all()) {
    const FaultWord fault;
    ASSERT_TRUE(succeeds(launcher.run({.fault = fault.get()})));
    EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"offset 2 of the groups is beyond"}));
  }
}

}  // namespace
}  // namespace weft::test
