// Threads that copy a tile together, with neighbouring threads on neighbouring vectors.
#pragma once

#include <cstdint>
#include <type_traits>

#include <weft/thread/threadwise_copy.hpp>

namespace weft {

// Copies Outer x Inner tiles between two tensors whose second dimension is the contiguous one. A row below is one index
// of the first. One thread's object stands for its vectors. If it Transposes, the destination is contiguous along its
// first dimension, and gets each vector by elements.
template <int Threads, int Outer, int Inner, class From, class To, bool Transposes = false>
class BlockwiseCopy {
 public:
  static constexpr int vector_width =
      detail::gcd(Inner, detail::gcd(From::vector_width(1), Transposes ? 0 : To::vector_width(1)));
  static constexpr int vector_bytes = vector_width * detail::bytes_of<typename From::Value>;

  using Vector = Fragment<typename From::Value, vector_width>;

 private:
  static constexpr int vectors = Inner / vector_width;                                  // in a row
  static constexpr int across = detail::gcd(vectors, detail::gcd(Threads, warp_size));  // threads on a row
  static constexpr int down = Threads / across;                                         // rows in a pass
  static constexpr int per_row = vectors / across;
  static constexpr int passes = detail::ceil_div(Outer, down);

 public:
  static constexpr int count = passes * per_row;  // of one thread's vectors

  // Both sides start at their first tile.
  WEFT_DEVICE BlockwiseCopy(const From& from, const To& to, int thread)
      : from_(in_vectors(from), thread / across, thread % across),
        to_(in_vectors(to), thread / across, thread % across),
        row_(thread / across) {}

  // These count in tiles.
  WEFT_DEVICE void move_source(std::int64_t down, std::int64_t along) { from_.step(down * Outer, along * vectors); }
  WEFT_DEVICE void move_destination(std::int64_t down, std::int64_t along) { to_.step(down * Outer, along * vectors); }

  // Through registers, with at most about Batch loads in flight.
  template <int Batch = 16, class Operation = Identity>
  WEFT_DEVICE void copy(const Operation& operation = {}) const {
    constexpr int batch = detail::gcd(passes, detail::max(Batch / per_row, 1)) * per_row;
    BlockwiseCopy rest = *this;
    WEFT_NO_UNROLL
    for (int first = 0; first < count; first += batch) {
      rest.deposit(rest.template fetch<batch>(), operation);
      if constexpr (batch < count) rest.skip(batch / per_row * down);
    }
  }

  // The two halves of a copy through registers, so that other work can come between them.
  template <int Count = count>
  WEFT_DEVICE Array<Vector, Count> fetch(bool wanted = true) const {
    Array<Vector, Count> held;
    Cursor<Source> from(from_);
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      held[i] = detail::load_if<detail::Reuse::expected>(detail::both(wanted, in_tile(i)), from.take(i));
    }
    return held;
  }

  template <int Count, class Operation = Identity>
  WEFT_DEVICE void deposit(Array<Vector, Count> held, const Operation& operation = {}) const {
    Cursor<Source> from(from_);
    Cursor<Destination> to(to_);
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      if constexpr (!std::is_same_v<Operation, Identity>) detail::apply(operation, from.take(i), held[i]);
      const Destination place = to.take(i);
      if (in_tile(i)) store(place, held[i]);
    }
  }

  // From global to shared memory by cp.async, if the GPU has it and the vectors are wide enough. Either way the tile
  // has arrived after commit_copies, wait_copies and a barrier.
  WEFT_DEVICE void start() const {
    static_assert(From::space == Space::global && To::space == Space::shared && !To::Layout::guards);
    if constexpr (vector_bytes < 4 || detail::for_amd) {
      copy();
    } else {
      Cursor<Source> from(from_);
      Cursor<Destination> to(to_);
      WEFT_UNROLL
      for (int i = 0; i < count; ++i) {
        const auto source = from.take(i).vector(0);
        auto* place = to_.data() + to.take(i).vector(0).offset();
        if (in_tile(i)) detail::copy_async<vector_bytes>(place, from_.data(), source.offset(), source.valid());
      }
    }
  }

 private:
  template <class TensorType>
  WEFT_HOST_DEVICE static auto in_vectors(const TensorType& tensor) {
    return tensor.with(transform(tensor.descriptor, pass_through(), unmerge(Rest{}, Constant<vector_width>{})));
  }

  using Source = Window<decltype(in_vectors(std::declval<From>()))>;
  using Destination = Window<decltype(in_vectors(std::declval<To>()))>;

  // A thread's vectors, in order. Global memory has a run-time stride, so the cheapest way down is a row at a time. In
  // swizzled memory it is from the top of each column, which is often a constant distance.
  template <class W>
  struct Cursor {
    W row;

    WEFT_DEVICE explicit Cursor(const W& first) : row(first) {}

    WEFT_DEVICE W take(int i) {
      W taken = row;
      if constexpr (per_row > 1) taken.step(0, i % per_row * across);
      if constexpr (W::space == Space::shared) {
        return taken.stepped(i / per_row * down, 0);
      } else {
        if (i % per_row == per_row - 1) row.step(down, 0);
        return taken;
      }
    }
  };

  WEFT_DEVICE void skip(int rows) {
    from_.step(rows, 0);
    to_.step(rows, 0);
    row_ += rows;
  }

  WEFT_DEVICE bool in_tile(int i) const { return Outer % down == 0 || row_ + i / per_row * down < Outer; }

  Source from_;
  Destination to_;
  int row_ = 0;
};

template <int Threads, int Outer, int Inner, class From, class To>
WEFT_DEVICE BlockwiseCopy<Threads, Outer, Inner, From, To> blockwise_copy(const From& from, const To& to, int thread) {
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
