// Happens-before, by vector clocks. With it a race is a fault under every schedule, and not only an unlucky one.
//
// Actors are the lanes of a cluster and, numbered after them, its mbarriers, which stand for the TMA copies that they
// count. Time is one counter for the cluster, which advances whenever something is published.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <weft/emulator/attributes.hpp>
#include <weft/emulator/vendor.hpp>

namespace weft::detail::emulation {

using Time = std::int32_t;
inline constexpr Time never = INT32_MAX;

// How much is known of an actor's past. Each implies those before it.
enum class Order : std::uint8_t {
  finished,  // its reads are over
  visible,   // its writes can be read by other lanes
  fenced,    // and by TMA and wgmma
};

constexpr int level(Order order) { return static_cast<int>(order); }

// For each actor and order, the time before which its accesses are known.
class Clock {
 public:
  [[nodiscard]] Time known(int actor, Order order) const {
    return row_of(actor) < rows_.size() ? rows_[row_of(actor)].times[level(order)][actor % lanes_per_warp] : 0;
  }

  void learn(int actor, Time time, Order order) { raise(row(actor), actor % lanes_per_warp, 1, time, level(order)); }
  void learn_of_warp(int lane, Time time, Order order) { raise(row(lane), 0, lanes_per_warp, time, level(order)); }

  // Learns what the other knows, up to an order.
  void join(const Clock& other, Order order = Order::fenced) {
    if (rows_.size() < other.rows_.size()) rows_.resize(other.rows_.size());
    for (int o = 0; o <= level(order); ++o) raise(rows_.data(), o, other.rows_.data(), o, other.rows_.size());
  }

  // Whatever is visible becomes fenced.
  void fence() { raise(rows_.data(), level(Order::fenced), rows_.data(), level(Order::visible), rows_.size()); }

 private:
  struct alignas(16) Row {
    Time times[3][lanes_per_warp];
  };

  static std::size_t row_of(int actor) { return static_cast<std::size_t>(actor) / lanes_per_warp; }

  Row& row(int actor) {
    if (row_of(actor) >= rows_.size()) rows_.resize(row_of(actor) + 1);
    return rows_[row_of(actor)];
  }

  WEFT_MODEL_HOT static void raise(Row& row, int first, int count, Time time, int top_order) {
    for (int o = 0; o <= top_order; ++o) {
      for (int i = first; i < first + count; ++i) row.times[o][i] = row.times[o][i] < time ? time : row.times[o][i];
    }
  }

  WEFT_MODEL_HOT static void raise(Row* rows, int order, const Row* others, int other_order, std::size_t count) {
    using Four [[gnu::vector_size(16), gnu::may_alias]] = Time;
    for (std::size_t r = 0; r < count; ++r) {
      auto* mine = reinterpret_cast<Four*>(rows[r].times[order]);
      const auto* theirs = reinterpret_cast<const Four*>(others[r].times[other_order]);
      for (int i = 0; i < lanes_per_warp / 4; ++i) mine[i] = mine[i] < theirs[i] ? theirs[i] : mine[i];
    }
  }

  std::vector<Row> rows_;
};

using SharedClock = std::shared_ptr<const Clock>;

// What one lane knows. What differs between lanes is kept out of the clock, so that whole warps can share one.
struct View {
  SharedClock clock;
  int lane = 0;
  Time own = never;  // a copy that stands for the lane as it once was has that time here
  Time warp = 0;     // when its warp last converged
  Time fence = 0;    // when it last fenced the async proxy

  [[nodiscard]] bool knows(int actor, Time time, Order order) const {
    if (order == Order::fenced) {
      if (actor == lane && time < fence) return true;
    } else if (actor / lanes_per_warp == lane / lanes_per_warp && time < (actor == lane ? own : warp)) {
      return true;
    }
    return time < clock->known(actor, order);
  }
};

// What lanes have published at one barrier.
class Bulletin {
 public:
  void post(const View& view, Time now, Order order = Order::fenced) {
    if (view.clock != last_ || order > last_order_) clock_.join(*view.clock, order);
    last_ = view.clock;
    last_order_ = order;
    const Order unfenced = order == Order::fenced ? Order::visible : order;
    clock_.learn_of_warp(view.lane, view.warp, unfenced);
    clock_.learn(view.lane, now, unfenced);
    clock_.learn(view.lane, view.fence, order);
  }

  void post(int actor, Time now) { clock_.learn(actor, now, Order::fenced); }

  [[nodiscard]] const Clock& clock() const { return clock_; }
  [[nodiscard]] SharedClock snapshot() const { return std::make_shared<const Clock>(clock_); }

 private:
  Clock clock_;
  SharedClock last_;
  Order last_order_ = Order::finished;
};

// Makes new clocks from old ones. The lanes of a warp ask for the same one in turn, so it remembers its last answer.
class ClockMaker {
 public:
  SharedClock joined(const SharedClock& clock, const SharedClock& other) {
    if (clock == other || (other == other_ && clock == result_)) return clock;
    if (clock != clock_ || other != other_) start(clock, other, never).join(*other);
    return result_;
  }

  // The view's clock after a fence. No two warps converge at the same time, so the time names the warp.
  SharedClock fenced(const View& view) {
    if (view.clock != clock_ || view.warp != warp_time_) {
      Clock& result = start(view.clock, nullptr, view.warp);
      result.learn_of_warp(view.lane, view.warp, Order::visible);
      result.fence();
    }
    return result_;
  }

 private:
  Clock& start(const SharedClock& clock, const SharedClock& other, Time warp_time) {
    clock_ = clock;
    other_ = other;
    warp_time_ = warp_time;
    result_ = std::make_shared<Clock>(*clock);
    return *result_;
  }

  SharedClock clock_;
  SharedClock other_;
  Time warp_time_ = never;
  std::shared_ptr<Clock> result_;
};

}  // namespace weft::detail::emulation
