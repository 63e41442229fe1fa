#include "profiler/measure/sweep.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace weft::profiler {
namespace {

constexpr double paired_burst_us = 2000;
constexpr double screening_burst_us = 500;
// Rounds that pick a winner. Its reported time comes from later ones, so luck here does not count.
constexpr int selection_rounds = 5;
// One burst is enough to rule out a candidate that is this much slower than the best so far.
constexpr double hopeless_ratio = 1.5;
// Shorter calls leave the GPU idle for too much of a sweep to reach its power limit.
constexpr double shortest_throttled_us = 15;
// More would fill the driver's queue, and the host would then wait for the device.
constexpr int most_host_calls = 64;

std::string describe(const Mismatch& mismatch) {
  std::ostringstream text;
  // Enough to tell any two 32-bit integers apart.
  text.precision(10);
  text << "wrong at ";
  if (mismatch.batch != Mismatch::only_batch) text << "batch " << mismatch.batch << ", ";
  text << "row " << mismatch.row << ", column " << mismatch.column << ": got " << mismatch.got << ", expected "
       << mismatch.expected;
  return text.str();
}

struct Entry {
  const Candidate* candidate = nullptr;
  Measurement result;
  double screen_us = 0;
  Burst burst;
};

class Runner {
 public:
  explicit Runner(const Sweep& sweep) : sweep_(sweep) {}

  std::vector<Measurement> run() {
    entries_.reserve(sweep_.candidates.size());
    for (const Candidate& candidate : sweep_.candidates) admit(candidate);
    if (sweep_.timer != nullptr && std::ranges::any_of(entries_, is_right)) {
      if (!sweep_.peer.empty()) tune_peer();
      time_finally(pick_winner());
    }
    std::vector<Measurement> results;
    results.reserve(entries_.size());
    for (Entry& entry : entries_) results.push_back(std::move(entry.result));
    return results;
  }

 private:
  static bool is_right(const Entry& entry) { return entry.result.stage != Stage::failed; }

  void verify(Tolerance tolerance, const std::string& when) const {
    if (const auto mismatch = sweep_.checker.first_mismatch(tolerance)) {
      throw std::runtime_error(describe(*mismatch) + when);
    }
  }

  void check(const std::string& name, const Call& call, Tolerance tolerance) const {
    sweep_.checker.poison();
    sweep_.watchdog.watch(name, [&] {
      call(0);
      verify(tolerance, "");
    });
  }

  // Launches that overlap can race where a lone one cannot. Every copy of B is the same, and so is the right C.
  void check_burst(const Burst& burst) const {
    sweep_.checker.poison();
    burst();
    verify(Tolerance::strict, ", when launched back to back");
  }

  void stop_if_device_is_lost(const std::string& name, const std::exception& error) const {
    if (!sweep_.checker.device_is_usable()) throw std::runtime_error(name + ": " + error.what());
  }

  void fail(Entry& entry, const std::exception& error) const {
    stop_if_device_is_lost(entry.result.instance, error);
    entry.result = {.instance = entry.result.instance,
                    .by_selector = entry.result.by_selector,
                    .stage = Stage::failed,
                    .code = entry.result.code};
    sweep_.on_failure(entry.result.instance, error.what());
  }

  [[nodiscard]] Burst burst_of(const std::string& name, const Call& call, int calls) const {
    return [this, name, burst = sweep_.timer->device_burst(call, calls)] {
      try {
        return sweep_.watchdog.watch(name, burst);
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(std::string(error.what()) + " (in a burst of " + name + ")");
      }
    };
  }

  // All candidates' bursts have about the same number of calls, so the cost of starting one favours none.
  double screen(const std::string& name, const Call& call) {
    if (fastest_us_ == unknown) fastest_us_ = burst_of(name, call, 2)();
    const Burst burst = burst_of(name, call, calls_per_burst(screening_burst_us, fastest_us_, sweep_.copies_of_b));
    double us = burst();
    for (int round = 1; round < sweep_.method.screening_rounds && us < hopeless_ratio * fastest_us_; ++round) {
      us = std::min(us, burst());
    }
    fastest_us_ = std::min(fastest_us_, us);
    return us;
  }

  // The power limit moves the clock by more than most candidates differ.
  double steadied(double us, const Candidate& candidate) {
    if (!yardstick_) {
      yardstick_ =
          burst_of(candidate.instance, candidate.call, calls_per_burst(screening_burst_us, us, sweep_.copies_of_b));
      yardstick_us_ = last_yardstick_us_ = yardstick_();
      return (us + yardstick_us_) / 2;
    }
    const double before = std::exchange(last_yardstick_us_, yardstick_());
    return us * 2 * yardstick_us_ / (before + last_yardstick_us_);
  }

  void admit(const Candidate& candidate) {
    Entry entry{&candidate,
                {.instance = candidate.instance, .by_selector = candidate.by_selector, .code = candidate.code}};
    try {
      check(candidate.instance, candidate.call, Tolerance::strict);
      if (sweep_.timer != nullptr) {
        entry.screen_us = screen(candidate.instance, candidate.call);
        verify(Tolerance::strict, ", when launched back to back");
        if (sweep_.method.steadies_screening && fastest_us_ > shortest_throttled_us)
          entry.screen_us = steadied(entry.screen_us, candidate);
        entry.result.us = entry.result.screen_us = entry.result.sample_us = entry.screen_us;
        entry.result.stage = Stage::screened;
      }
    } catch (const Unsupported& refusal) {
      if (!candidate.by_selector) return;
      fail(entry, refusal);
    } catch (const std::runtime_error& error) {
      fail(entry, error);
    }
    entries_.push_back(std::move(entry));
  }

  void tune_peer() {
    const std::string name = "the peer";
    std::vector<const Call*> right;
    std::string last_failure;
    for (const Call& algorithm : sweep_.peer) {
      try {
        check(name, algorithm, Tolerance::loose);
        right.push_back(&algorithm);
      } catch (const std::runtime_error& error) {
        stop_if_device_is_lost(name, error);
        last_failure = error.what();
      }
    }
    if (right.empty()) {
      sweep_.on_failure(name, "none of its algorithms works: " + last_failure);
      return;
    }

    const int calls = paired_calls(screen(name, *right.front()));
    std::vector<Burst> bursts;
    bursts.reserve(right.size());
    for (const Call* algorithm : right) bursts.push_back(burst_of(name, *algorithm, calls));
    peer_call_ = right[Comparison(bursts, selection_rounds).fastest()];

    const double peer_us = screen(name, *peer_call_);
    for (Entry& entry : entries_) {
      if (!entry.result.us) continue;
      entry.result.peer_us = peer_us;
      entry.result.speedup = peer_us / *entry.result.us;
    }
    peer_burst_ = burst_of(name, *peer_call_, paired_calls(peer_us));
  }

  // Two calls at least, so that the overlap of one with the next is timed.
  [[nodiscard]] int paired_calls(double call_us) const {
    return std::max(2, calls_per_burst(paired_burst_us, call_us, sweep_.copies_of_b));
  }

  bool prepare_to_pair(Entry& entry) const {
    if (!is_right(entry) || entry.burst) return is_right(entry);
    try {
      entry.burst = burst_of(entry.result.instance, entry.candidate->call, paired_calls(entry.screen_us));
      check_burst(entry.burst);
    } catch (const std::runtime_error& error) {
      fail(entry, error);
    }
    return is_right(entry);
  }

  // The peer's burst, if there is one, comes before those of the entries.
  [[nodiscard]] std::size_t first_entry() const { return peer_burst_ ? 1 : 0; }

  Comparison time_together(const std::vector<Entry*>& entries, int rounds, Stage stage) {
    std::vector<Burst> bursts;
    if (peer_burst_) bursts.push_back(peer_burst_);
    for (const Entry* entry : entries) bursts.push_back(entry->burst);
    Comparison comparison(bursts, rounds);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      Measurement& result = entries[i]->result;
      result.stage = stage;
      result.us = comparison.us(first_entry() + i);
      if (!peer_burst_) continue;
      result.peer_us = comparison.us(0);
      result.speedup = comparison.ratio(0, first_entry() + i);
    }
    return comparison;
  }

  void refine_samples(const std::vector<Entry*>& finalists, const Comparison& comparison) const {
    std::vector<double> ratios;
    std::vector<double> scales;
    for (const Entry* entry : finalists) {
      ratios.push_back(comparison.ratio(first_entry() + ratios.size(), first_entry()));
      scales.push_back(entry->screen_us / ratios.back());
    }
    for (std::size_t i = 0; i < finalists.size(); ++i) finalists[i]->result.sample_us = ratios[i] * median(scales);
  }

  Entry* pick_winner() {
    std::vector<Entry*> ranked;
    for (Entry& entry : entries_) {
      if (is_right(entry) && entry.candidate->may_win) ranked.push_back(&entry);
    }
    std::ranges::sort(ranked, {}, &Entry::screen_us);

    // Screening is noisy, and the best must not come out slower than the selector's choice for that reason alone.
    std::vector<Entry*> finalists;
    for (Entry* entry : ranked) {
      const bool wanted = std::cmp_less(finalists.size(), sweep_.method.finalists) || entry->result.by_selector;
      if (wanted && prepare_to_pair(*entry)) finalists.push_back(entry);
    }
    if (finalists.size() < 2) return finalists.empty() ? nullptr : finalists.front();
    const Comparison comparison = time_together(finalists, selection_rounds, Stage::finalist);
    refine_samples(finalists, comparison);
    return finalists[comparison.fastest(first_entry()) - first_entry()];
  }

  void time_finally(Entry* winner) {
    std::vector<Entry*> reported;
    if (winner != nullptr) reported.push_back(winner);
    for (Entry& entry : entries_) {
      if (entry.result.by_selector && &entry != winner && prepare_to_pair(entry)) reported.push_back(&entry);
    }
    if (reported.empty()) return;

    const Comparison comparison = time_together(reported, sweep_.method.rounds, Stage::paired);
    Entry& last = *reported.back();
    if (winner != nullptr) {
      winner->result.winner = true;
      if (last.result.by_selector) {
        last.result.over_best = comparison.ratio(first_entry() + reported.size() - 1, first_entry());
      }
    }
    if (sweep_.method.host_cost) time_host(last);
  }

  void time_host(Entry& entry) const {
    const int calls = std::clamp(paired_calls(entry.screen_us), 8, most_host_calls);
    std::vector<Burst> bursts;
    if (peer_call_ != nullptr) bursts.push_back(sweep_.timer->host_burst(*peer_call_, calls));
    bursts.push_back(sweep_.timer->host_burst(entry.candidate->call, calls));
    const Comparison comparison(bursts, sweep_.method.rounds);
    entry.result.host_us = comparison.us(first_entry());
    if (peer_call_ != nullptr) entry.result.peer_host_us = comparison.us(0);
  }

  static constexpr double unknown = std::numeric_limits<double>::infinity();

  const Sweep& sweep_;
  std::vector<Entry> entries_;
  double fastest_us_ = unknown;
  const Call* peer_call_ = nullptr;
  Burst peer_burst_;
  Burst yardstick_;
  double yardstick_us_ = 0;
  double last_yardstick_us_ = 0;
};

}  // namespace

std::vector<Measurement> run(const Sweep& sweep) { return Runner(sweep).run(); }

}  // namespace weft::profiler
