#include "test/support/scene.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include <weft/arch/arch.hpp>
#include <weft/emulator/settings.hpp>

namespace weft::test {
namespace {

using support::emulated;

std::int64_t members_of_a(const Sketch& sketch) { return sketch.offsets.empty() ? sketch.members : 1; }

Spacing draw_spacing(Random& random, bool aligned, bool may_be_shared) {
  return {aligned ? random.pick({0, 16}) : random.between(0, 5), aligned ? random.pick({0, 16}) : random.between(0, 3),
          random.pick(
              {Members::below, Members::below, Members::beside, may_be_shared ? Members::the_same : Members::below})};
}

// Some groups are empty, and some rows at each end are in none.
std::vector<std::int32_t> draw_offsets(Random& random, const Sketch& sketch) {
  std::vector<std::int32_t> offsets(static_cast<std::size_t>(sketch.members) + 1);
  for (std::int32_t& offset : offsets) offset = random.one_in(3) ? offsets[0] : random.between(0, sketch.m);
  std::ranges::sort(offsets);
  if (random.one_in(2)) offsets.front() = 0, offsets.back() = static_cast<std::int32_t>(sketch.m);
  return offsets;
}

Sketch draw(Form form, bool gated, int number) {
  Random random(static_cast<std::uint64_t>(number) * 3 + static_cast<std::uint64_t>(form));
  // On a GPU, some must have more tiles than the chip has blocks.
  const int side = emulated          ? (form == Form::batch ? 160 : 288)
                   : number % 4 == 1 ? (form == Form::batch ? 900 : 2600)
                                     : 600;
  const bool aligned = number % 3 != 2;
  const auto extent = [&](int most) { return aligned ? 16 * random.between(1, most / 16) : random.between(1, most); };
  Sketch sketch{.m = extent(number % 4 == 3 ? 48 : side),
                .n = extent(gated ? side / 2 : side),
                .k = extent(side > 600 ? 160
                            : emulated ? 320
                                       : 1100),
                .members = form == Form::single ? 1 : random.between(1, form == Form::batch && emulated ? 3 : 7),
                .gated = gated,
                .options = {.alpha = random.pick({1.0F, 1.0F, -2.0F}), .beta = gated || number % 2 == 1 ? 0.0F : 3.0F},
                .a_spacing = draw_spacing(random, aligned, true),
                .b_spacing = draw_spacing(random, aligned, true),
                .c_spacing = draw_spacing(random, aligned && number % 5 != 4, false),
                .aligned = aligned,
                .multiprocessors = random.pick({2, 4, 8}),
                .seed = random.bits()};
  if (form == Form::groups) sketch.offsets = draw_offsets(random, sketch);
  return sketch;
}

#ifndef WEFT_EMULATE

// Lets the next kernel start at once, and only then, after a pause, copies the bytes.
__global__ void copy_late(std::byte* to, const std::byte* from, std::size_t bytes) {
  detail::release_next_kernel();
  constexpr long long pause_cycles = 100000;
  for (const long long start = clock64(); clock64() - start < pause_cycles;) {
  }
  for (std::size_t i = threadIdx.x; i < bytes; i += blockDim.x) to[i] = from[i];
}

void rewrite_late(const Stack& stack, const Accessible& copy, Stream stream) {
  support::fill_bytes(stack.data<void>(), 0xFF, stack.image().size());
  copy_late<<<1, 256, 0, stream>>>(stack.data<std::byte>(), copy.bytes().data(), stack.image().size());
}

#else

// The emulator takes any load before the wait for the previous kernel as a fault.
void rewrite_late(const Stack&, const Accessible&, Stream) {}

#endif

}  // namespace

std::vector<Sketch> sketches(Form form, bool gated) {
  const char* asked = std::getenv("WEFT_TEST_SKETCHES");
  const int count = asked != nullptr ? std::stoi(asked) : emulated ? 5 : 10;
  std::vector<Sketch> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) all.push_back(draw(form, gated, number));
  return all;
}

Scene::Scene(Operand a, Operand b, Operand c, const Sketch& sketch)
    : sketch_(sketch),
      a_(a.codec, {members_of_a(sketch), sketch.m, sketch.k}, sketch.a, a.layout, sketch.a_spacing),
      b_(b.codec, {sketch.members, sketch.k, b_columns()}, sketch.b, b.layout, sketch.b_spacing),
      c_(c.codec, {members_of_a(sketch), sketch.m, sketch.n}, sketch.c, c.layout, sketch.c_spacing),
      offsets_(codec_of<std::int32_t>, {1, 1, std::ssize(sketch.offsets)},
               [&](const Place& at) { return sketch.offsets[static_cast<std::size_t>(at.column)]; }),
      group_of_(static_cast<std::size_t>(sketch.m), sketch.offsets.empty() ? 0 : -1) {
  std::int64_t row = 0;
  for (std::int64_t i = 0; i < std::ssize(sketch.offsets); ++i) {
    const std::int64_t end = std::min<std::int64_t>(sketch.offsets[static_cast<std::size_t>(i)], sketch.m);
    for (; row < end; ++row) group_of_[static_cast<std::size_t>(row)] = i - 1;
  }
  multiply();
  emulator::settings().multiprocessors = sketch.multiprocessors;
  emulator::settings().seed = sketch.seed;
  sketch_.options.workspace = allocate(emulated ? 1 << 21 : 1 << 26);
}

std::span<std::byte> Scene::allocate(std::size_t bytes) {
  return buffers_.emplace_back(std::make_unique<Accessible>(bytes))->bytes();
}

void Scene::multiply() {
  const auto depth = static_cast<std::size_t>(sketch_.k);
  const std::int64_t columns = b_columns();
  sums_.resize(static_cast<std::size_t>(members_of_a(sketch_) * sketch_.m * columns));
  std::vector<double> b(depth * static_cast<std::size_t>(columns));
  for (std::int64_t member = 0; member < sketch_.members; ++member) {
    for (std::int64_t i = 0; i < std::ssize(b); ++i) b.data()[i] = b_.at({member, i / columns, i % columns});
    const std::int64_t own = sketch_.offsets.empty() ? member : 0;
    for (std::int64_t row = 0; row < sketch_.m; ++row) {
      if (group_of_.data()[row] != member - own) continue;
      double* sums = sums_.data() + (own * sketch_.m + row) * columns;
      for (std::int64_t k = 0; k < sketch_.k; ++k) {
        const double a = a_.at({own, row, k});
        if (a == 0) continue;
        const double* line = b.data() + k * columns;
        for (std::int64_t column = 0; column < columns; ++column) sums[column] += a * line[column];
      }
    }
  }
}

double Scene::product(const Place& at) const {
  const std::int64_t own = sketch_.offsets.empty() ? at.member : 0;
  const Options& options = sketch_.options;
  const double sum = sums_.data()[(own * sketch_.m + at.row) * b_columns() + at.column];
  return options.alpha * sum + (options.beta == 0 ? 0 : options.beta * c_.at({own, at.row, at.column}));
}

void Scene::expect(const std::vector<Way>& ways, const Formula& formula, double tolerance, const Stack* late) const {
  const Stack::Image expected = c_.image_of([&](Place at) {
    const std::int64_t group = group_of_.data()[at.row];
    if (group < 0) return c_.at(at);
    at.member += group;
    return formula ? formula(at) : product(at);
  });
  const Accessible late_copy(late != nullptr ? std::span(late->image()) : std::as_bytes(std::span("")));
  const support::DeviceStream stream;
  Options options = sketch_.options;
  options.stream = stream.get();

  for (const Way& way : ways) {
    SCOPED_TRACE(
        detail::text(way.name, " on ", sketch_.members, " of ", sketch_.m, " x ", sketch_.n, " x ", sketch_.k));
    c_.restore();
    if (late != nullptr) rewrite_late(*late, late_copy, options.stream);
    const Status status = way.run(options);
    if (status.code() == StatusCode::unsupported && !sketch_.aligned && !way.takes_any_alignment) {
      ASSERT_TRUE(c_.holds(c_.image()));
    } else {
      ASSERT_TRUE(succeeds(status));
      ASSERT_TRUE(c_.holds(expected, tolerance));
    }
  }
  EXPECT_TRUE(a_.holds(a_.image()));
  EXPECT_TRUE(b_.holds(b_.image()));
  for (const auto& buffer : buffers_) EXPECT_TRUE(buffer->guards_intact());
}

void Scene::expect_refusal(const std::vector<Way>& ways, StatusCode code, const std::string& phrase) const {
  c_.restore();
  for (const Way& way : ways) EXPECT_TRUE(refuses(way.run(sketch_.options), code, {phrase})) << way.name;
  EXPECT_TRUE(c_.holds(c_.image()));
}

}  // namespace weft::test
