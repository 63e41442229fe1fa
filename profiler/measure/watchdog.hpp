// A kernel that hangs blocks its caller for good, so another thread has to say which one it was.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

namespace weft::profiler {

// The profiler's alarm. It leaves at once: destructors would wait for the device.
[[noreturn]] inline void give_up(const std::string& activity) {
  constexpr int hung = 3;
  std::cerr << "weft-profiler: " << activity << " has hung, or needs a longer --timeout\n";
  std::_Exit(hung);
}

class Watchdog {
 public:
  using Alarm = std::function<void(const std::string& activity)>;

  // Calls `alarm`, on another thread, when a watched activity outlasts the limit. A limit of 0 is none.
  Watchdog(double limit_seconds, Alarm alarm) : limit_(limit_seconds), alarm_(std::move(alarm)) {
    if (limit_seconds > 0) thread_ = std::jthread([this](const std::stop_token& stop) { patrol(stop); });
  }

  template <class Function>
  auto watch(const std::string& activity, const Function& function) {
    const Scope scope(*this, activity);
    return function();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Activity {
    std::string name;
    Clock::time_point start;
  };

  class Scope {
   public:
    Scope(Watchdog& owner, const std::string& activity) : owner_(owner) {
      const std::scoped_lock lock(owner_.mutex_);
      owner_.activity_ = Activity{activity, Clock::now()};
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      const std::scoped_lock lock(owner_.mutex_);
      owner_.activity_.reset();
    }

   private:
    Watchdog& owner_;
  };

  // Polling keeps system calls off the thread that is timing.
  void patrol(const std::stop_token& stop) {
    std::condition_variable_any sleeper;
    std::unique_lock lock(mutex_);
    while (!sleeper.wait_for(lock, stop, limit_ / 4, [&] { return stop.stop_requested(); })) {
      if (activity_ && Clock::now() - activity_->start > limit_) {
        alarm_(activity_->name);
        activity_.reset();
      }
    }
  }

  std::chrono::duration<double> limit_;
  Alarm alarm_;
  std::mutex mutex_;
  std::optional<Activity> activity_;
  std::jthread thread_;
};

}  // namespace weft::profiler
