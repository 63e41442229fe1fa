// grouped_gemm: a list of products in device memory.
#include <deque>

#include "test/harness/faults.hpp"
#include "test/harness/typed_case.hpp"

namespace weft::test {
namespace {

using Lists = DeviceTest;
using Linear = TypedCase<bf16>;

// Runs the test cases as one list under each staging, with a scale for each. A spoiled entry has the wrong K.
template <class B>
void expect_products(std::deque<Linear>& test_cases, const B& b_of, const Options& options, int spoiled = -1) {
  using Entry = Product<Matrix<const bf16, by_rows>, decltype(b_of(test_cases[0])), Matrix<bf16, by_rows>>;
  std::vector<Entry> entries;
  entries.reserve(test_cases.size());
  for (Linear& test_case : test_cases) entries.push_back({test_case.a(), b_of(test_case), test_case.c()});
  if (spoiled >= 0) --entries.data()[spoiled].a.cols;
  const GuardedBuffer list(std::as_bytes(std::span(entries)));
  const GuardedMatrix scales(Element::f32, {std::ssize(test_cases), 1, 1},
                             [](const Position& at) { return 1 << at.batch % 2; });

  const GuardedBuffer workspace(workspace_size(list.as<const Entry>(), std::ssize(entries)), 1);

  // On Hopper, the first of these gives the aligned entries TMA.
  for (const auto& [staging, memory] :
       {std::pair{Staging::automatic, workspace.bytes()}, {Staging::shared, {}}, {direct, {}}}) {
    for (const Linear& test_case : test_cases) test_case.c_matrix().restore();
    ASSERT_TRUE(succeeds(grouped_gemm(list.as<const Entry>(), std::ssize(entries),
                                      {.alpha = options.alpha,
                                       .beta = options.beta,
                                       .workspace = memory,
                                       .b_staging = staging,
                                       .fault = options.fault},
                                      fuse(Multiply{}, scales.batch_of(scalar(scales.data<float>()))))));
    for (int i = 0; const Linear& test_case : test_cases) {
      const GuardedMatrix& c = test_case.c_matrix();
      const auto scaled = [&](const Position& at) { return test_case.product(at) * (1 << i % 2); };
      EXPECT_TRUE(i == spoiled ? c.unchanged() : c.holds(scaled)) << "product " << i;
      ++i;
    }
  }
}

const auto unpacked = [](Linear& test_case) { return test_case.b(); };

std::deque<Linear> drawn_test_cases(const Options& options) {
  std::deque<Linear> test_cases;
  for (CaseSpec spec : random_specs(Form::single)) {
    spec.options = options;
    test_cases.emplace_back(spec);
  }
  return test_cases;
}

TEST_F(Property, ProductsOfAListDifferInExtentsAndAlignment) {
  const Options options{.alpha = -1, .beta = 2};
  std::deque<Linear> test_cases = drawn_test_cases(options);
  expect_products(test_cases, unpacked, options);
}

#ifdef WEFT_THOROUGH

TEST_F(Lists, BMayBePacked) {
  std::deque<Linear> test_cases = drawn_test_cases({});
  expect_products(test_cases, [](Linear& test_case) { return test_case.packed(test_case.b()); }, {});
}

#endif

TEST_F(Lists, EmptyProductsAreFineAndOneThatMakesNoSenseGoesToTheFaultWord) {
  for (const float alpha : {1.0F, 0.0F}) {
    std::deque<Linear> test_cases;
    for (const auto& [m, k] : {std::pair{20, 128}, {20, 0}, {0, 8}, {20, 256}, {9, 9}, {1, 1}}) {
      test_cases.emplace_back(
          CaseSpec{.m = m, .n = 24, .k = k, .options = {.alpha = alpha}, .a = constant(1), .b = constant(1)});
    }
    const FaultWord fault;
    expect_products(test_cases, unpacked, {.alpha = alpha, .fault = fault.get()}, 4);
    EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"entry 4 of the list has extents"}));
  }
}

using Entry = Product<Matrix<const bf16, by_rows>, Matrix<const bf16, by_columns>, Matrix<bf16, by_rows>>;

// It has the epilogue of the other tests, and so their kernels.
Status run_alone(const Entry& entry, std::uint64_t* fault) {
  const GuardedBuffer list(std::as_bytes(std::span(&entry, 1)));
  const GuardedMatrix one(Element::f32, {1, 1, 1}, constant(1));
  const Status status = grouped_gemm(list.as<const Entry>(), 1, {.fault = fault}, tensor_scale(one.data<float>()));
  support::synchronize(nullptr);
  return status;
}

TEST_F(Lists, ABadEntryTrapsOrIsNamed) {
  const Linear test_case({.m = 16, .n = 16, .k = 32});
  const auto spoiled = [&](const auto& spoil) {
    Entry entry{test_case.a(), test_case.b(), test_case.c()};
    spoil(entry);
    return entry;
  };
  const std::pair<Entry, const char*> cases[] = {
      {spoiled([](Entry& entry) { entry.b.rows = 16; }), "extents"},
      {spoiled([](Entry& entry) { entry.a.rows = entry.c.rows = -1; }), "extents"},
      {spoiled([](Entry& entry) { entry.a.leading_dimension = 31; }), "leading dimension"},
      {spoiled([](Entry& entry) { entry.c.data = nullptr; }), "pointer"},
      {spoiled([](Entry& entry) {
         entry.b.data = reinterpret_cast<const bf16*>(reinterpret_cast<const char*>(entry.b.data) + 1);
       }),
       "pointer"}};
  const GuardedBuffer list(std::as_bytes(std::span(&cases[0].first, 1)));
  const GuardedMatrix one(Element::f32, {1, 1, 1}, constant(1));
  expect_trap([&] { return grouped_gemm(list.as<const Entry>(), 1, {}, tensor_scale(one.data<float>())); },
              "entry 0 of the list has extents");
  for (const auto& [entry, cause] : cases) {
    const FaultWord fault;
    ASSERT_TRUE(succeeds(run_alone(entry, fault.get())));
    EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"entry 0", cause}));
    EXPECT_TRUE(test_case.c_matrix().unchanged());
  }
}

TEST_F(Lists, TheStrideOfASingleRowDoesNotMatter) {
  const Linear test_case({.m = 1, .n = 24, .k = 72});
  const FaultWord fault;
  const Entry entry{row_major(test_case.a().data, 1, 72, 1), test_case.b(), row_major(test_case.c().data, 1, 24, -5)};
  ASSERT_TRUE(succeeds(run_alone(entry, fault.get())));
  EXPECT_TRUE(succeeds(fault.status()));
  EXPECT_TRUE(test_case.c_matrix().holds([&](const Position& at) { return test_case.product(at); }));
}

TEST_F(Lists, ABadListIsRefused) {
  const auto run = [](std::int64_t count) {
    return grouped_gemm(static_cast<const Entry*>(nullptr), count, {},
                        tensor_scale(static_cast<const float*>(nullptr)));
  };
  EXPECT_TRUE(succeeds(run(0)));
  EXPECT_TRUE(refuses(run(-1), StatusCode::invalid_argument, {"the list has -1 products"}));
  EXPECT_TRUE(refuses(run(1), StatusCode::invalid_argument, {"not null"}));
}

}  // namespace
}  // namespace weft::test
