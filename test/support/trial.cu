#include "test/support/trial.hpp"

#include <sstream>
#include <stdexcept>
#include <utility>

#include <weft/arch/arch.hpp>
#include <weft/emulator/settings.hpp>

namespace weft::test {
namespace {

// The emulator searches its list at each access, so a matrix of many lines is listed whole. Its gaps still hold NaN.
void list(const GuardedLines& memory, std::vector<emulator::Range>& ranges) {
  constexpr std::size_t most_lines = 80;
  std::vector<emulator::Range> lines = memory.lines();
  if (lines.size() > most_lines) lines = {memory.bytes()};
  ranges.insert(ranges.end(), lines.begin(), lines.end());
}

// While it lives, the emulator takes any access outside these as a fault.
class Confinement {
 public:
  Confinement(std::initializer_list<const GuardedLines*> accessible, const GuardedLines* constant) {
    for (const GuardedLines* memory : accessible) {
      if (support::emulated && memory != nullptr) list(*memory, emulator::settings().accessible);
    }
    if (constant != nullptr) emulator::settings().constant = {constant->bytes()};
  }
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement() {
    emulator::settings().accessible.clear();
    emulator::settings().constant.clear();
  }
};

}  // namespace

std::string to_string(const Problem& problem) {
  const Options& options = problem.options;
  std::ostringstream text;
  text << problem.m << " x " << problem.n << " x " << problem.k << ", alpha " << options.alpha << ", beta "
       << options.beta << ", (gap, offset) of A, B and C";
  for (const Placing& placing : {problem.a_placing, problem.b_placing, problem.c_placing}) {
    text << " (" << placing.gap << ", " << placing.offset << ")";
  }
  text << ", a workspace of " << options.workspace.size() << " bytes";
  if (options.b_staging != Staging::automatic) text << (options.b_staging == Staging::direct ? ", direct" : ", shared");
  if (options.batch_invariant) text << ", batch_invariant";
  if (options.constant_b) text << ", constant_b";
  return text.str();
}

Trial::Trial(const Signature& signature, const Problem& problem)
    : operation_(support::find_operation(signature)),
      signature_(signature),
      problem_(problem),
      a_(signature.input, signature.a, problem.m, problem.k, problem.a, problem.a_placing),
      b_(signature.input, signature.b == Storage::packed ? problem.packed_from : signature.b, problem.k, problem.n,
         problem.b, problem.b_placing),
      c_(signature.output, signature.c, problem.m, problem.n, problem.c, problem.c_placing),
      operands_{a_.untyped(), b_.untyped(), c_.untyped<void>()} {
  if (signature.b == Storage::packed) {
    packed_ = GuardedLines(operation_->packed_size(operands_.b, problem.packed_from), problem.b_placing.offset * 16);
    packed_.fill(0xFF);
    const Confinement confinement({&packed_, &b_.memory()}, nullptr);
    const auto packed = operation_->pack(operands_.b, problem.packed_from, packed_.bytes(), nullptr);
    if (!packed.ok()) throw std::runtime_error("could not pack B of " + to_string(problem) + ": " + packed.message());
    operands_.packed_b = packed.value();
  }
  support::synchronize(nullptr);
}

std::size_t Trial::workspace_size() const { return operation_->workspace_size(operands_, options()); }

void Trial::give_workspace(std::size_t bytes, int offset, std::uint8_t garbage) {
  workspace_ = GuardedLines(bytes, offset);
  workspace_.fill(garbage);
  garbage_ = garbage;
  problem_.options.workspace = workspace_.bytes();
}

void Trial::reset_c() const {
  fill(c(), problem_.c);
  support::synchronize(nullptr);
}

Status Trial::run(const std::function<Status()>& call) const {
  const GuardedLines* b = signature_.b == Storage::packed ? &packed_ : &b_.memory();
  const bool reads = options().alpha != 0;
  const Confinement confinement({&workspace_, reads ? b : nullptr, reads ? &a_.memory() : nullptr, &c_.memory()},
                                options().constant_b ? b : nullptr);
  return call();
}

Status Trial::gemm() const {
  return run([&] { return operation_->gemm(operands_, options()); });
}

Status Trial::gemm_with(const Config& instance) const {
  return run([&] { return operation_->gemm_with(instance, operands_, options()); });
}

testing::AssertionResult Trial::right(const Status& status, const Fused& fused) const {
  return intact_with(status.ok() ? matches_reference(c(), problem_, fused) : succeeds(status));
}

testing::AssertionResult Trial::untouched() const { return intact_with(holds(c(), problem_.c)); }

testing::AssertionResult Trial::intact_with(const testing::AssertionResult& c) const {
  const std::pair<const char*, testing::AssertionResult> checks[] = {{"C", c},
                                                                     {"C", c_.memory().guards_intact()},
                                                                     {"A", holds(a(), problem_.a)},
                                                                     {"A", a_.memory().guards_intact()},
                                                                     {"B", holds(b(), problem_.b)},
                                                                     {"B", b_.memory().guards_intact()},
                                                                     {"packed B", packed_.guards_intact()},
                                                                     {"workspace", workspace_.guards_intact()}};
  for (const auto& [name, check] : checks) {
    if (check) continue;
    return testing::AssertionFailure() << name << ": " << check.message() << "\nin " << name_of(signature_) << ", "
                                       << to_string(problem_);
  }
  return testing::AssertionSuccess();
}

std::vector<Config> instances_of(const Operation& operation, const std::function<bool(const Config&)>& wanted) {
  std::vector<Config> instances = operation.instances();
  if (wanted) std::erase_if(instances, std::not_fn(wanted));
  const Trial probe(operation, {1, 1, 0});
  std::erase_if(instances, [&](const Config& instance) {
    // The emulator's lists are for its own target.
    const std::string refusal = support::emulated ? "" : probe.gemm_with(unscheduled(instance)).message();
    return refusal.find("this GPU is ") != std::string::npos || refusal.find("this GPU has") != std::string::npos;
  });
  return instances;
}

Config unscheduled(Config instance) {
  instance.cluster = Config{}.cluster;
  instance.band = 0;
  instance.stream_k = false;
  return instance;
}

std::vector<Config> kernels_of(const Operation& operation) {
  return instances_of(operation, [](const Config& instance) { return instance == unscheduled(instance); });
}

int multiprocessors() { return detail::device_info(0).value().multiprocessors; }

void DeviceTest::SetUp() {
  if (!support::has_device()) GTEST_SKIP() << "there is no GPU";
}

void DeviceTest::TearDown() { emulator::settings() = {}; }

}  // namespace weft::test
