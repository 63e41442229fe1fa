#include "test/harness/gemm_case.hpp"

#include <algorithm>

#include <weft/emulator/settings.hpp>

#include "test/harness/products.hpp"
#include "test/harness/property.hpp"

namespace weft::test {
namespace {

using support::emulated;

std::int64_t batches_of_a(const CaseSpec& spec) { return spec.offsets.empty() ? spec.batches : 1; }

Spacing draw_spacing(Random& random, bool aligned, bool may_be_shared) {
  return {aligned ? random.pick({0, 16}) : random.between(0, 5), aligned ? random.pick({0, 16}) : random.between(0, 3),
          random.pick({BatchLayout::below, BatchLayout::below, BatchLayout::beside,
                       may_be_shared ? BatchLayout::the_same : BatchLayout::below})};
}

// Some groups are empty, and some rows at each end are in none.
std::vector<std::int32_t> draw_offsets(Random& random, const CaseSpec& spec) {
  std::vector<std::int32_t> offsets(static_cast<std::size_t>(spec.batches) + 1);
  for (std::int32_t& offset : offsets) offset = random.one_in(3) ? offsets[0] : random.between(0, spec.m);
  std::ranges::sort(offsets);
  if (random.one_in(2)) {
    offsets.front() = 0;
    offsets.back() = static_cast<std::int32_t>(spec.m);
  }
  return offsets;
}

CaseSpec draw(Form form, bool gated, int number) {
  const std::uint64_t own = static_cast<std::uint64_t>(number) * 3 + static_cast<std::uint64_t>(form);
  Random random(((property_seed() - 1) << 32) + own);
  // On a GPU, some must have more tiles than the chip has blocks.
  const int side = emulated          ? (form == Form::batch ? 160 : 288)
                   : number % 4 == 1 ? (form == Form::batch ? 900 : 2600)
                                     : 600;
  const bool aligned = number % 3 != 2;
  const auto extent = [&](int most) { return aligned ? 16 * random.between(1, most / 16) : random.between(1, most); };
  CaseSpec spec{.m = extent(number % 4 == 3 ? 48 : side),
                .n = extent(gated ? side / 2 : side),
                .k = extent(side > 600 ? 160
                            : emulated ? 320
                                       : 1100),
                .batches = form == Form::single ? 1 : random.between(1, form == Form::batch && emulated ? 3 : 7),
                .gated = gated,
                .options = {.alpha = random.pick({1.0F, 1.0F, -2.0F}), .beta = gated || number % 2 == 1 ? 0.0F : 3.0F},
                .a_spacing = draw_spacing(random, aligned, true),
                .b_spacing = draw_spacing(random, aligned, true),
                .c_spacing = draw_spacing(random, aligned && number % 5 != 4, false),
                .aligned = aligned,
                .multiprocessors = random.pick({2, 4, 8}),
                .seed = random.bits()};
  if (form == Form::groups) spec.offsets = draw_offsets(random, spec);
  return spec;
}

// Offsets that give every row a group: the given ones wherever those are valid.
std::vector<std::int32_t> covering_offsets(const CaseSpec& spec) {
  std::vector<std::int32_t> offsets = spec.offsets;
  if (offsets.empty()) return offsets;
  const auto rows = static_cast<std::int32_t>(spec.m);
  offsets.front() = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i) offsets[i] = std::clamp(offsets[i], offsets[i - 1], rows);
  offsets.back() = rows;
  return offsets;
}

}  // namespace

int drawn_cases(int times) { return times * static_cast<int>(environment("WEFT_TEST_CASES", emulated ? 5 : 10)); }

std::vector<CaseSpec> random_specs(Form form, bool gated) {
  const int count = drawn_cases();
  std::vector<CaseSpec> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) all.push_back(draw(form, gated, number));
  return all;
}

GemmCase::GemmCase(OperandType a, OperandType b, OperandType c, const CaseSpec& spec)
    : spec_(spec),
      a_(a.element, {batches_of_a(spec), spec.m, spec.k}, spec.a, a.layout, spec.a_spacing),
      b_(b.element, {spec.batches, spec.k, b_columns()}, spec.b, b.layout, spec.b_spacing),
      c_(c.element, {batches_of_a(spec), spec.m, spec.n}, spec.c, c.layout, spec.c_spacing),
      offsets_(Element::int32, {1, 1, std::ssize(spec.offsets)},
               [&](const Position& at) { return spec.offsets[static_cast<std::size_t>(at.column)]; }),
      group_of_(static_cast<std::size_t>(spec.m), spec.offsets.empty() ? 0 : -1) {
  std::int64_t row = 0;
  for (std::int64_t i = 0; i < std::ssize(spec.offsets); ++i) {
    const std::int64_t end = std::min<std::int64_t>(spec.offsets[static_cast<std::size_t>(i)], spec.m);
    for (; row < end; ++row) group_of_[static_cast<std::size_t>(row)] = i - 1;
  }
  products_ = reference_product(a_.initial(), {batches_of_a(spec), spec.m, spec.k}, b_.initial(),
                                {spec.batches, spec.k, b_columns()}, covering_offsets(spec));
  emulator::settings().multiprocessors = spec.multiprocessors;
  emulator::settings().seed = spec.seed;
  spec_.options.workspace = allocate(emulated ? 1 << 21 : 1 << 26);
}

std::span<std::byte> GemmCase::allocate(std::size_t bytes) { return buffers_.emplace_back(bytes).bytes(); }

double GemmCase::product(const Position& at) const {
  const std::int64_t own = spec_.offsets.empty() ? at.batch : 0;
  const Options& options = spec_.options;
  const double sum = products_.data()[(own * spec_.m + at.row) * b_columns() + at.column];
  return options.alpha * sum + (options.beta == 0 ? 0 : options.beta * c_.at({own, at.row, at.column}));
}

void GemmCase::expect(const std::vector<Launcher>& launchers, const Generator& generator, double tolerance,
                      const GuardedMatrix* late) const {
  const Table expected = c_.table_of([&](Position at) {
    const std::int64_t group = group_of_.data()[at.row];
    if (group < 0) return c_.at(at);
    at.batch += group;
    return generator ? generator(at) : product(at);
  });
  const support::DeviceStream stream;
  Options options = spec_.options;
  options.stream = stream.get();
  // All but the workspace, which is the first, may hold a packed B or its scales.
  std::vector<emulator::Range>& constant = emulator::settings().constant;
  constant.clear();
  if (options.constant_b) {
    constant.emplace_back(b_.bytes());
    for (std::size_t i = 1; i < buffers_.size(); ++i) constant.emplace_back(buffers_[i].bytes());
  }

  for (const Launcher& launcher : launchers) {
    SCOPED_TRACE(detail::text(launcher.name, " on ", spec_.batches, " of ", spec_.m, " x ", spec_.n, " x ", spec_.k));
    c_.restore();
    if (late != nullptr) fill_late(late->any(), late->initial(), options.stream);
    const Status status = launcher.run(options);
    if (status.code() == StatusCode::unsupported && !spec_.aligned && !launcher.takes_any_alignment) {
      ASSERT_TRUE(c_.unchanged());
    } else {
      ASSERT_TRUE(succeeds(status));
      ASSERT_TRUE(c_.holds(expected.values(), tolerance));
    }
  }
  EXPECT_TRUE(a_.unchanged());
  EXPECT_TRUE(b_.unchanged());
  for (const GuardedBuffer& buffer : buffers_) EXPECT_TRUE(buffer.guards_intact());
}

void GemmCase::expect_refusal(const std::vector<Launcher>& launchers, StatusCode code,
                              const std::string& phrase) const {
  c_.restore();
  for (const Launcher& launcher : launchers)
    EXPECT_TRUE(refuses(launcher.run(spec_.options), code, {phrase})) << launcher.name;
  EXPECT_TRUE(c_.unchanged());
}

}  // namespace weft::test
