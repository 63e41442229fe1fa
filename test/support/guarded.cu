#include "test/support/guarded.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "test/support/search.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t band_bytes = 2048;
constexpr std::byte guard_value{0xFF};

bool exact_allocations = false;

// A GPU takes longer to allocate than to run a test's problem, so buffers are kept for the next one.
class Pool {
 public:
  static constexpr std::size_t largest = std::size_t{1} << 28;

  std::shared_ptr<std::byte> lend(std::size_t bytes) {
    const std::size_t size = std::bit_ceil(bytes);
    const std::scoped_lock lock(mutex_);
    std::vector<std::byte*>& idle = idle_[size];
    if (idle.empty()) idle.push_back(buffers_.emplace_back(size).data());
    std::byte* data = idle.back();
    idle.pop_back();
    return {data, [this, size](std::byte* returned) {
              const std::scoped_lock again(mutex_);
              idle_[size].push_back(returned);
            }};
  }

 private:
  std::mutex mutex_;
  std::vector<support::DeviceBuffer> buffers_;
  std::map<std::size_t, std::vector<std::byte*>> idle_;
};

// Address space that costs memory only where it is touched, which lets the emulator have huge strides.
std::shared_ptr<std::byte> map_sparsely(std::size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw support::OutOfDeviceMemory("could not map " + std::to_string(bytes) + " bytes");
  return {static_cast<std::byte*>(data), [bytes](std::byte* mapped) { munmap(mapped, bytes); }};
}

// Numbers the guard bytes: the band before, the band after, and then the start of each gap.
class Guards {
 public:
  explicit Guards(const GuardedLines::Geometry& lines)
      : lines_(lines), per_gap_(std::min(lines.stride - lines.length, band_bytes)) {}

  [[nodiscard]] std::int64_t count() const { return 2 * lines_.band + (lines_.count - 1) * per_gap_; }

  WEFT_HOST_DEVICE std::int64_t offset(std::int64_t i) const {
    if (i < lines_.band) return i - lines_.band;
    const std::int64_t in_gaps = i - 2 * lines_.band;
    if (in_gaps < 0) return (lines_.count - 1) * lines_.stride + lines_.length + i - lines_.band;
    return in_gaps / per_gap_ * lines_.stride + lines_.length + in_gaps % per_gap_;
  }

  WEFT_HOST_DEVICE std::byte& operator[](std::int64_t i) const { return lines_.data[offset(i)]; }

 private:
  GuardedLines::Geometry lines_;
  std::int64_t per_gap_;
};

struct SetGuard {
  Guards guards;

  WEFT_HOST_DEVICE void operator()(std::int64_t i) const { guards[i] = guard_value; }
};

template <class Bytes>
struct CheckByte {
  Bytes bytes;
  std::byte value;

  WEFT_HOST_DEVICE Finding operator()(std::int64_t i) const { return {bytes[i] != value, 0, 0}; }
};

struct SetElement {
  AnyMatrix matrix;
  Values values;

  WEFT_HOST_DEVICE void operator()(std::int64_t i) const {
    const AnyMatrix::Index at = matrix.index(i);
    matrix.set(at, values.at(at.row, at.column));
  }
};

struct CheckElement {
  AnyMatrix matrix;
  Values values;

  WEFT_HOST_DEVICE Finding operator()(std::int64_t i) const {
    const AnyMatrix::Index at = matrix.index(i);
    const float found = matrix.get(at);
    const float expected = values.at(at.row, at.column);
    const bool both_nan = found != found && expected != expected;  // NOLINT(misc-redundant-expression)
    return {found != expected && !both_nan, found, expected};
  }
};

struct ElementBits {
  AnyMatrix matrix;

  WEFT_HOST_DEVICE std::uint32_t operator()(std::int64_t i) const {
    return detail::bit_cast<std::uint32_t>(matrix.get({i / matrix.cols, i % matrix.cols}));
  }
};

}  // namespace

void use_exact_allocations() { exact_allocations = true; }

std::shared_ptr<std::byte> allocate(std::int64_t bytes) {
  static Pool pool;
  const auto size = static_cast<std::size_t>(bytes);
  const bool large = size > Pool::largest;
  if (support::emulated && large) return map_sparsely(size);
  if (!support::emulated && !large && !exact_allocations) return pool.lend(size);
  const auto buffer = std::make_shared<support::DeviceBuffer>(size);
  return {buffer, buffer->data()};
}

GuardedLines::GuardedLines(std::int64_t count, std::int64_t length, std::int64_t stride, int offset) {
  if (count == 0 || length == 0) return;
  const std::int64_t band = exact_allocations ? 0 : band_bytes;
  memory_ = allocate(offset + (count - 1) * stride + length + 2 * band);
  geometry_ = {memory_.get() + band + offset, count, length, stride, band};
  support::for_each_index(Guards(geometry_).count(), SetGuard{Guards(geometry_)}, nullptr);
}

GuardedLines::GuardedLines(std::size_t bytes, int offset)
    : GuardedLines(1, static_cast<std::int64_t>(bytes), static_cast<std::int64_t>(bytes), offset) {}

std::span<std::byte> GuardedLines::bytes() const {
  return {geometry_.data, static_cast<std::size_t>((geometry_.count - 1) * geometry_.stride + geometry_.length)};
}

std::vector<std::span<const std::byte>> GuardedLines::lines() const {
  if (geometry_.stride == geometry_.length) return {bytes()};
  std::vector<std::span<const std::byte>> lines;
  lines.reserve(static_cast<std::size_t>(geometry_.count));
  for (std::int64_t i = 0; i < geometry_.count; ++i) {
    lines.emplace_back(geometry_.data + i * geometry_.stride, static_cast<std::size_t>(geometry_.length));
  }
  return lines;
}

void GuardedLines::fill(std::uint8_t value) const {
  if (!bytes().empty()) support::fill_bytes(bytes().data(), value, bytes().size());
}

bool GuardedLines::holds_only(std::uint8_t value) const {
  return !first_wrong(std::ssize(bytes()), CheckByte<const std::byte*>{bytes().data(), std::byte{value}});
}

testing::AssertionResult GuardedLines::guards_intact() const {
  const Guards guards(geometry_);
  const std::optional<Finding> finding = first_wrong(guards.count(), CheckByte<Guards>{guards, guard_value});
  if (!finding) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the guard at byte " << guards.offset(finding->index) << " was overwritten";
}

void fill(const AnyMatrix& matrix, const Values& values) {
  support::for_each_index(matrix.rows * matrix.cols, SetElement{matrix, values}, nullptr);
}

testing::AssertionResult holds(const AnyMatrix& matrix, const Values& values) {
  return no_element_wrong(matrix, CheckElement{matrix, values});
}

std::vector<std::uint32_t> bits_of(const AnyMatrix& matrix, std::int64_t rows) {
  return evaluate<std::uint32_t>(ElementBits{matrix}, 0, rows * matrix.cols);
}

GuardedMatrix::GuardedMatrix(Element element, Storage storage, std::int64_t rows, std::int64_t cols,
                             const Values& values, Placing placing) {
  const bool by_rows = storage == Storage::row;
  const auto size = static_cast<int>(support::size_of(element));
  const std::int64_t length = by_rows ? cols : rows;
  memory_ = GuardedLines(by_rows ? rows : cols, length * size, (length + placing.gap) * size, placing.offset * size);
  view_ = {memory_.bytes().data(), element, by_rows, rows, cols, length + placing.gap};
  fill(view_, values);
}

}  // namespace weft::test
