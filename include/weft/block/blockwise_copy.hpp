// Threads that copy a tile together, with neighbouring threads on neighbouring vectors.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/thread/threadwise_copy.hpp>

namespace weft {

// Copies Lines x Length tiles between two tensors of (line, element). One thread's object stands for its vectors.
template <int Threads, int Lines, int Length, class From, class To>
class BlockwiseCopy {
 public:
  static constexpr int vector_width = detail::gcd(Length, detail::gcd(From::vector_width(1), To::vector_width(1)));
  static constexpr int vector_bytes = vector_width * detail::bytes_of<typename From::Value>;

  BlockwiseCopy() = default;

  // Both sides start at their first tile.
  WEFT_DEVICE BlockwiseCopy(const From& from, const To& to, int thread)
      : from_(in_vectors(from), thread / across, thread % across),
        to_(in_vectors(to), thread / across, thread % across),
        line_(thread / across) {}

  // These count in tiles.
  WEFT_DEVICE void move_source(std::int64_t down, std::int64_t along) { from_.step(down * Lines, along * vectors); }
  WEFT_DEVICE void move_destination(std::int64_t down, std::int64_t along) { to_.step(down * Lines, along * vectors); }

  // The same copy into another buffer of the same layout, such as another stage.
  WEFT_DEVICE BlockwiseCopy to(typename To::Value* buffer) const {
    BlockwiseCopy result = *this;
    result.to_.rebase(buffer);
    return result;
  }

  // Through registers, with at most about Batch loads in flight.
  template <int Batch = 16, class Operation = Identity>
  WEFT_DEVICE void copy(const Operation& operation = {}) const {
    constexpr int batch = detail::gcd(passes, detail::max(Batch / per_line, 1)) * per_line;
    Source from = from_;
    Destination to = to_;
    WEFT_NO_UNROLL
    for (int first = 0; first < count; first += batch) {
      Source loaded = from;
      Array<FragmentOf<Source>, batch> held;
      WEFT_UNROLL
      for (int i = 0; i < batch; step_past(from, i++)) {
        held[i] = detail::load_if<detail::Reuse::expected>(in_tile(first + i), from);
      }
      WEFT_UNROLL
      for (int i = 0; i < batch; step_past(loaded, i), step_past(to, i++)) {
        detail::apply(operation, loaded, held[i]);
        if (in_tile(first + i)) store(to, held[i]);
      }
    }
  }

  // From global to shared memory by cp.async, if the vectors are wide enough for it. Either way the tile has arrived
  // after commit_copies, wait_copies and a barrier.
  WEFT_DEVICE void start() const {
    static_assert(From::space == Space::global && To::space == Space::shared && !To::Layout::guards);
    if constexpr (vector_bytes < 4) {
      copy();
    } else {
      Source from = from_;
      Destination to = to_;
      WEFT_UNROLL
      for (int i = 0; i < count; step_past(from, i), step_past(to, i++)) {
        if (!in_tile(i)) continue;
        const auto source = from.element(0);
        detail::copy_async<vector_bytes>(to.data() + to.element(0).offset(), from.data(), source.offset(),
                                         source.valid());
      }
    }
  }

 private:
  static constexpr int vectors = Length / vector_width;         // in a line
  static constexpr int across = detail::gcd(vectors, Threads);  // threads on a line
  static constexpr int down = Threads / across;                 // lines in a pass
  static constexpr int per_line = vectors / across;
  static constexpr int passes = detail::ceil_div(Lines, down);
  static constexpr int count = passes * per_line;  // of this thread's vectors

  template <class TensorType>
  WEFT_HOST_DEVICE static auto in_vectors(const TensorType& tensor) {
    return tensor.with(transform(tensor.descriptor, pass_through(), unmerge(Rest{}, Constant<vector_width>{})));
  }

  using Source = Window<decltype(in_vectors(std::declval<From>()))>;
  using Destination = Window<decltype(in_vectors(std::declval<To>()))>;

  // From this thread's vector i to its next.
  template <class W>
  WEFT_DEVICE static void step_past(W& window, int i) {
    const bool ends_line = i % per_line == per_line - 1;
    window.step(ends_line ? down : 0, ends_line ? across - vectors : across);
  }

  WEFT_DEVICE bool in_tile(int i) const { return Lines % down == 0 || line_ + i / per_line * down < Lines; }

  Source from_;
  Destination to_;
  int line_ = 0;
};

template <int Threads, int Lines, int Length, class From, class To>
WEFT_DEVICE BlockwiseCopy<Threads, Lines, Length, From, To> blockwise_copy(const From& from, const To& to, int thread) {
  return {from, to, thread};
}

// Closes a group of the copies that this thread has started.
WEFT_DEVICE void commit_copies() { detail::commit_async_copies(); }

// Waits until at most this thread's newest Pending groups are unfinished.
template <int Pending = 0>
WEFT_DEVICE void wait_copies() {
  detail::wait_async_copies<Pending>();
}

}  // namespace weft
