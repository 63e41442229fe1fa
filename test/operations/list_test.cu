// grouped_gemm: a list of products in device memory.
#include <deque>

#include "test/operations/ways.hpp"
#include "test/support/faults.hpp"

namespace weft::test {
namespace {

using Lists = DeviceTest;
using Linear = TypedScene<bf16>;

// Runs the scenes as one list under each staging, with a scale for each. A spoiled entry has the wrong K.
template <class B>
void expect_products(std::deque<Linear>& scenes, const B& b_of, const Options& options, int spoiled = -1) {
  using Entry = Product<Matrix<const bf16, by_rows>, decltype(b_of(scenes[0])), Matrix<bf16, by_rows>>;
  std::vector<Entry> entries;
  entries.reserve(scenes.size());
  for (Linear& scene : scenes) entries.push_back({scene.a(), b_of(scene), scene.c()});
  if (spoiled >= 0) --entries.data()[spoiled].a.cols;
  const Accessible list(std::as_bytes(std::span(entries)));
  const Stack scales(codec_of<float>, {std::ssize(scenes), 1, 1}, [](const Place& at) { return 1 << at.member % 2; });

  for (const Staging staging : {Staging::shared, direct}) {
    for (const Linear& scene : scenes) scene.c_stack().restore();
    ASSERT_TRUE(succeeds(
        grouped_gemm(list.as<const Entry>(), std::ssize(entries),
                     {.alpha = options.alpha, .beta = options.beta, .b_staging = staging, .fault = options.fault},
                     fuse(Multiply{}, scales.batch_of(scalar(scales.data<float>()))))));
    for (int i = 0; const Linear& scene : scenes) {
      const Stack& c = scene.c_stack();
      EXPECT_TRUE(c.holds(i == spoiled ? c.image() : c.image_of([&](const Place& at) {
        return scene.product(at) * (1 << i % 2);
      }))) << "product "
           << i;
      ++i;
    }
  }
}

const auto unpacked = [](Linear& scene) { return scene.b(); };

std::deque<Linear> drawn_scenes(const Options& options) {
  std::deque<Linear> scenes;
  for (Sketch sketch : sketches(Form::single)) {
    sketch.options = options;
    scenes.emplace_back(sketch);
  }
  return scenes;
}

TEST_F(Lists, ProductsDifferInExtentsAndAlignment) {
  const Options options{.alpha = -1, .beta = 2};
  std::deque<Linear> scenes = drawn_scenes(options);
  expect_products(scenes, unpacked, options);
}

#ifdef WEFT_THOROUGH

TEST_F(Lists, BMayBePacked) {
  std::deque<Linear> scenes = drawn_scenes({});
  expect_products(scenes, [](Linear& scene) { return scene.packed(scene.b()); }, {});
}

#endif

TEST_F(Lists, EmptyProductsAreFineAndOneThatMakesNoSenseGoesToTheFaultWord) {
  for (const float alpha : {1.0F, 0.0F}) {
    std::deque<Linear> scenes;
    for (const auto& [m, k] : {std::pair{20, 128}, {20, 0}, {0, 8}, {20, 256}, {9, 9}, {1, 1}}) {
      scenes.emplace_back(
          Sketch{.m = m, .n = 24, .k = k, .options = {.alpha = alpha}, .a = constant(1), .b = constant(1)});
    }
    const FaultWord fault;
    expect_products(scenes, unpacked, {.alpha = alpha, .fault = fault.get()}, 4);
    EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"entry 4 of the list has extents"}));
  }
}

using Entry = Product<Matrix<const bf16, by_rows>, Matrix<const bf16, by_columns>, Matrix<bf16, by_rows>>;

// It has the epilogue of the other tests, and so their kernels.
Status run_alone(const Entry& entry, std::uint64_t* fault) {
  const Accessible list(std::as_bytes(std::span(&entry, 1)));
  const Stack one(codec_of<float>, {1, 1, 1}, constant(1));
  const Status status = grouped_gemm(list.as<const Entry>(), 1, {.fault = fault}, tensor_scale(one.data<float>()));
  support::synchronize(nullptr);
  return status;
}

TEST_F(Lists, ABadEntryTrapsOrIsNamed) {
  const Linear scene({.m = 16, .n = 16, .k = 32});
  const auto spoiled = [&](const auto& spoil) {
    Entry entry{scene.a(), scene.b(), scene.c()};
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
  const Accessible list(std::as_bytes(std::span(&cases[0].first, 1)));
  const Stack one(codec_of<float>, {1, 1, 1}, constant(1));
  expect_trap([&] { return grouped_gemm(list.as<const Entry>(), 1, {}, tensor_scale(one.data<float>())); },
              "entry 0 of the list has extents");
  for (const auto& [entry, cause] : cases) {
    const FaultWord fault;
    ASSERT_TRUE(succeeds(run_alone(entry, fault.get())));
    EXPECT_TRUE(refuses(fault.status(), StatusCode::invalid_argument, {"entry 0", cause}));
    EXPECT_TRUE(scene.c_stack().holds(scene.c_stack().image()));
  }
}

TEST_F(Lists, TheStrideOfASingleRowDoesNotMatter) {
  const Linear scene({.m = 1, .n = 24, .k = 72});
  const FaultWord fault;
  const Entry entry{row_major(scene.a().data, 1, 72, 1), scene.b(), row_major(scene.c().data, 1, 24, -5)};
  ASSERT_TRUE(succeeds(run_alone(entry, fault.get())));
  EXPECT_TRUE(succeeds(fault.status()));
  EXPECT_TRUE(scene.c_stack().holds(scene.c_stack().image_of([&](const Place& at) { return scene.product(at); })));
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
