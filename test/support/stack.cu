#include "test/support/stack.hpp"

#include <cmath>
#include <sstream>

#include <weft/emulator/settings.hpp>

#include "support/runtime/device.hpp"

namespace weft::test {
namespace {

constexpr std::byte filler{0xFF};

}  // namespace

Formula small_integers(std::uint64_t seed) {
  return [seed](const Place& at) {
    return integers(seed + (static_cast<std::uint64_t>(at.member) << 20)).at(at.row, at.column);
  };
}

Formula constant(double value) {
  return [value](const Place&) { return value; };
}

Accessible::Accessible(std::size_t bytes, int offset) : memory_(bytes, offset) {
  memory_.fill(0xA5);
  emulator::settings().accessible.emplace_back(memory_.bytes());
}

Accessible::Accessible(std::span<const std::byte> contents) : Accessible(contents.size()) {
  support::copy_to_device(bytes().data(), contents.data(), contents.size());
}

Accessible::~Accessible() {
  std::erase_if(emulator::settings().accessible, [&](emulator::Range range) { return range.data() == bytes().data(); });
}

Stack::Stack(Codec codec, Place extents, const Formula& formula, Layout layout, Spacing spacing)
    : codec_(codec),
      extents_(extents),
      by_rows_(layout == Layout::row_major),
      line_stride_(((by_rows_ ? extents.column : extents.row) + spacing.gap) *
                   (spacing.members == Members::beside ? extents.member : 1)),
      member_stride_(spacing.members == Members::the_same ? 0
                     : spacing.members == Members::beside
                         ? line_stride_ / extents.member
                         : (by_rows_ ? extents.row : extents.column) * line_stride_ + spacing.gap),
      memory_(size(), spacing.offset * codec.bytes),
      image_(image_of(formula)) {
  restore();
}

std::size_t Stack::offset_of(const Place& at) const {
  const std::int64_t within = by_rows_ ? at.row * line_stride_ + at.column : at.column * line_stride_ + at.row;
  return static_cast<std::size_t>((at.member * member_stride_ + within) * codec_.bytes);
}

std::size_t Stack::size() const {
  const auto [members, rows, cols] = extents_;
  return members * rows * cols == 0
             ? 0
             : offset_of({members - 1, rows - 1, cols - 1}) + static_cast<std::size_t>(codec_.bytes);
}

void Stack::for_each(const std::function<void(const Place&)>& visit) const {
  for (std::int64_t member = 0; member < (member_stride_ == 0 ? 1 : extents_.member); ++member) {
    for (std::int64_t i = 0; i < extents_.row * extents_.column; ++i)
      visit({member, i / extents_.column, i % extents_.column});
  }
}

void Stack::restore() const {
  if (!image_.empty()) support::copy_to_device(data<void>(), image_.data(), image_.size());
}

Stack::Image Stack::image_of(const Formula& formula) const {
  Image image(size(), filler);
  if (!image.empty()) for_each([&](const Place& at) { codec_.encode(&image[offset_of(at)], formula(at)); });
  return image;
}

testing::AssertionResult Stack::holds(const Image& expected, double tolerance) const {
  Image found(size());
  if (!found.empty()) support::copy_to_host(found.data(), data<void>(), found.size());
  if (found == expected) return memory_.guards_intact();

  // Each element that is close enough is made equal, so that what is left differs between the elements.
  std::ostringstream fault;
  for_each([&](const Place& at) {
    const std::size_t offset = offset_of(at);
    const double got = codec_.decode(&found[offset]);
    const double wanted = codec_.decode(&expected[offset]);
    const bool close = got == wanted || std::abs(got - wanted) <= tolerance * (std::abs(wanted) + 1) ||
                       (std::isnan(got) && std::isnan(wanted));
    if (!close && fault.tellp() == 0) {
      fault << "element (" << at.row << ", " << at.column << ") of member " << at.member << " is " << got << ", not "
            << wanted;
    }
    std::memcpy(&found[offset], &expected[offset], static_cast<std::size_t>(codec_.bytes));
  });
  if (fault.tellp() != 0) return testing::AssertionFailure() << fault.str();
  if (found != expected) return testing::AssertionFailure() << "a gap was written";
  return memory_.guards_intact();
}

}  // namespace weft::test
