// A batch of matrices of any element type in device memory, with a copy on the host. All around them are bytes of 0xFF.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include <weft/core/groups.hpp>

#include "test/support/guarded.hpp"

namespace weft::test {

struct Codec {
  int bytes;
  void (*encode)(std::byte*, double);
  double (*decode)(const std::byte*);
};

template <class T>
inline constexpr Codec codec_of{sizeof(T),
                                [](std::byte* to, double value) {
                                  using Exact = std::conditional_t<std::is_integral_v<T>, std::int64_t, float>;
                                  const auto element = static_cast<T>(static_cast<Exact>(value));
                                  std::memcpy(to, &element, sizeof element);
                                },
                                [](const std::byte* from) {
                                  T element{};
                                  std::memcpy(static_cast<void*>(&element), from, sizeof element);
                                  return static_cast<double>(element);
                                }};

struct Place {
  std::int64_t member;
  std::int64_t row;
  std::int64_t column;
};

using Formula = std::function<double(const Place&)>;

// From -4 to 4, which every element type holds exactly.
Formula small_integers(std::uint64_t seed);
Formula constant(double value);

enum class Members : std::uint8_t { below, beside, the_same };

// In elements.
struct Spacing {
  std::int64_t gap = 0;  // after each line, and after each member
  int offset = 0;        // from an address aligned to 256 bytes
  Members members = Members::below;
};

// Device memory that the emulator lets kernels access while it lives.
class Accessible {
 public:
  explicit Accessible(std::size_t bytes, int offset = 0);
  explicit Accessible(std::span<const std::byte> contents);
  Accessible(const Accessible&) = delete;
  Accessible& operator=(const Accessible&) = delete;
  ~Accessible();

  [[nodiscard]] std::span<std::byte> bytes() const { return memory_.bytes(); }
  [[nodiscard]] testing::AssertionResult guards_intact() const { return memory_.guards_intact(); }

  template <class T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(bytes().data());
  }

 private:
  GuardedLines memory_;
};

class Stack {
 public:
  using Image = std::vector<std::byte>;

  Stack(Codec codec, Place extents, const Formula& formula, Layout layout = Layout::row_major, Spacing spacing = {});

  template <class T>
  [[nodiscard]] T* data() const {
    return memory_.as<T>();
  }
  template <class T, Layout Order = Layout::row_major>
  [[nodiscard]] Matrix<T, Order> view() const {
    return {data<T>(), extents_.row, extents_.column, line_stride_};
  }
  template <class View>
  [[nodiscard]] Batch<View> batch_of(const View& first) const {
    return batched(first, extents_.member, member_stride_);
  }

  // What it first held.
  [[nodiscard]] double at(const Place& place) const { return codec_.decode(&image_[offset_of(place)]); }
  [[nodiscard]] const Image& image() const { return image_; }
  void restore() const;

  [[nodiscard]] Image image_of(const Formula& formula) const;

  // An element may be off by `tolerance` times 1 more than its magnitude.
  [[nodiscard]] testing::AssertionResult holds(const Image& expected, double tolerance = 0) const;

 private:
  [[nodiscard]] std::size_t offset_of(const Place& at) const;
  [[nodiscard]] std::size_t size() const;
  void for_each(const std::function<void(const Place&)>& visit) const;

  Codec codec_;
  Place extents_;
  bool by_rows_;
  std::int64_t line_stride_;
  std::int64_t member_stride_;
  Accessible memory_;
  Image image_;
};

}  // namespace weft::test
