#include "profiler/cli/chain.hpp"

#include <cstddef>
#include <deque>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "profiler/measure/device_timers.hpp"
#include "profiler/measure/problem.hpp"
#include "profiler/measure/watchdog.hpp"

namespace weft::profiler {
namespace {

class Chain {
 public:
  Chain(const Settings& settings, const support::Operation& operation, const Suite& suite, Watchdog& watchdog)
      : layers_(settings.chain) {
    for (const Extents& shape : suite.shapes) {
      Problem& problem = problems_.emplace_back(settings, operation, shape, stream());
      problem.poison();
      const bool wrong = watchdog.watch(to_string(shape), [&] {
        problem.through_selector()(0);
        return problem.first_mismatch(Tolerance::strict).has_value();
      });
      if (wrong) throw std::runtime_error(to_string(shape) + " is wrong by itself");
    }
  }

  [[nodiscard]] Stream stream() const { return stream_.get(); }

  // The first product of the first layer reads its own A, so every run gives the same result.
  void enqueue(bool each_waits) const {
    const Problem* previous = nullptr;
    for (int layer = 0; layer < layers_; ++layer) {
      for (const Problem& problem : problems_) {
        problem.multiply_result_of(previous, layer % problem.copies_of_b());
        if (each_waits) support::synchronize(stream());
        previous = &problem;
      }
    }
  }

  // It leaves every C poisoned.
  std::vector<std::byte> take_result() {
    const support::DenseMatrix c = problems_.back().buffers().formula(0).c;
    std::vector<std::byte> bytes(c.bytes());
    support::copy_to_host(bytes.data(), c.data, bytes.size());
    for (Problem& problem : problems_) problem.poison();
    return bytes;
  }

 private:
  int layers_;
  support::DeviceStream stream_;
  std::deque<Problem> problems_;
};

void profile_chain(const Settings& settings, const support::Operation& operation, const Suite& suite) {
  Watchdog watchdog(settings.timeout_seconds, give_up);
  Chain chain(settings, operation, suite, watchdog);
  const auto result_of = [&](bool each_waits) {
    return watchdog.watch("the chain of " + suite.name, [&] {
      chain.enqueue(each_waits);
      return chain.take_result();
    });
  };
  const std::vector<std::byte> expected = result_of(true);
  const auto check = [&](const std::vector<std::byte>& result) {
    if (result != expected) throw std::runtime_error("the chain's result differs if its calls overlap");
  };
  check(result_of(false));
  std::cout << suite.name << ": " << settings.chain << " layers of " << suite.shapes.size() << " products are right";
  if constexpr (!support::emulated) {
    if (!settings.check_only) {
      const auto timer = make_graph_timer(chain.stream(), 1);
      const double us = watchdog.watch("timing the chain of " + suite.name, [&] {
        return Comparison({timer->device_burst([&](int) { chain.enqueue(false); }, 1)}, settings.method.rounds).us(0);
      });
      check(chain.take_result());
      double bytes = 0;
      for (const Extents& shape : suite.shapes) bytes += settings.chain * settings.workload.bytes_moved(shape);
      std::cout << std::fixed << std::setprecision(2) << ", and take " << us << " us at " << bytes / us / 1e6
                << " TB/s";
    }
  }
  std::cout << '\n';
}

}  // namespace

void profile_chains(const Settings& settings, const support::Operation& operation) {
  std::cout << support::device_name() << ", " << name_of(settings.operation()) << '\n';
  for (const Suite& suite : settings.suites) profile_chain(settings, operation, suite);
}

}  // namespace weft::profiler
