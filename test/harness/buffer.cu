#include "test/harness/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include <weft/emulator/settings.hpp>

#include "test/harness/search.hpp"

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

// The same memory. The emulator lets kernels access `range` of it until the last owner is gone.
std::shared_ptr<std::byte> listed_as_accessible(const std::shared_ptr<std::byte>& memory, emulator::Range range) {
  emulator::settings().accessible.push_back(range);
  return {memory.get(), [memory, range](std::byte* /*data*/) {
            std::erase_if(emulator::settings().accessible,
                          [&](emulator::Range listed) { return listed.data() == range.data(); });
          }};
}

Runs one_run(std::size_t bytes) {
  const auto length = static_cast<std::int64_t>(bytes);
  return {.count = 1, .length = length, .stride = length};
}

// Numbers the guard bytes: the band before, the band after, and then the start of each gap. Every gap gets as many
// numbers as the widest, so the last byte of a narrower one has several.
class Guards {
 public:
  Guards(std::byte* data, const Runs& runs, std::int64_t band)
      : data_(data),
        runs_(runs),
        band_(band),
        per_gap_(std::min(runs.stride - runs.length + runs.batch_gap, band_bytes)) {}

  [[nodiscard]] std::int64_t count() const { return 2 * band_ + (runs_.count - 1) * per_gap_; }

  WEFT_HOST_DEVICE std::int64_t offset(std::int64_t i) const {
    if (i < band_) return i - band_;
    const std::int64_t in_gaps = i - 2 * band_;
    if (in_gaps < 0) return runs_.end() + i - band_;
    const std::int64_t run = in_gaps / per_gap_;
    const std::int64_t wanted = runs_.start(run) + runs_.length + in_gaps % per_gap_;
    const std::int64_t last = runs_.start(run + 1) - 1;
    return wanted < last ? wanted : last;
  }

  WEFT_HOST_DEVICE std::byte& operator[](std::int64_t i) const { return data_[offset(i)]; }

 private:
  std::byte* data_;
  Runs runs_;
  std::int64_t band_;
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

}  // namespace

void use_exact_allocations() { exact_allocations = true; }

std::shared_ptr<std::byte> allocate_scratch(std::int64_t bytes) {
  static Pool pool;
  const auto size = static_cast<std::size_t>(bytes);
  const bool large = size > Pool::largest;
  if (support::emulated && large) return map_sparsely(size);
  if (!support::emulated && !large && !exact_allocations) return pool.lend(size);
  const auto buffer = std::make_shared<support::DeviceBuffer>(size);
  return {buffer, buffer->data()};
}

GuardedBuffer::GuardedBuffer(const Runs& runs, int offset) {
  if (runs.count == 0 || runs.length == 0) return;
  runs_ = runs;
  band_ = exact_allocations ? 0 : band_bytes;
  memory_ = allocate_scratch(offset + runs.end() + 2 * band_);
  data_ = memory_.get() + band_ + offset;
  if (support::emulated) memory_ = listed_as_accessible(memory_, bytes());
  const Guards guards(data_, runs_, band_);
  support::for_each_index(guards.count(), SetGuard{guards}, nullptr);
}

GuardedBuffer::GuardedBuffer(std::size_t bytes, int offset, std::uint8_t value)
    : GuardedBuffer(one_run(bytes), offset) {
  if (bytes > 0) support::fill_bytes(data_, value, bytes);
}

GuardedBuffer::GuardedBuffer(std::span<const std::byte> contents) : GuardedBuffer(one_run(contents.size()), 0) {
  if (!contents.empty()) support::copy_to_device(data_, contents.data(), contents.size());
}

std::vector<std::span<const std::byte>> GuardedBuffer::runs() const {
  if (runs_.end() == runs_.count * runs_.length) return {bytes()};
  std::vector<std::span<const std::byte>> all;
  all.reserve(static_cast<std::size_t>(runs_.count));
  for (std::int64_t i = 0; i < runs_.count; ++i) {
    all.emplace_back(data_ + runs_.start(i), static_cast<std::size_t>(runs_.length));
  }
  return all;
}

void GuardedBuffer::read_into(void* destination, std::size_t count) const {
  if (count > 0) support::copy_to_host(destination, data_, count);
  EXPECT_TRUE(guards_intact());
}

bool GuardedBuffer::holds_only(std::uint8_t value) const {
  return !first_wrong(runs_.end(), CheckByte<const std::byte*>{data_, std::byte{value}});
}

testing::AssertionResult GuardedBuffer::guards_intact() const {
  const Guards guards(data_, runs_, band_);
  const std::optional<Finding> finding = first_wrong(guards.count(), CheckByte<Guards>{guards, guard_value});
  if (!finding) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the guard at byte " << guards.offset(finding->index) << " was overwritten";
}

}  // namespace weft::test
