#include "test/harness/operation_case.hpp"

#include <sstream>
#include <stdexcept>
#include <utility>

#include <weft/emulator/settings.hpp>

namespace weft::test {
namespace {

// The emulator searches its list at each access, so a buffer of many runs is listed whole. Its gaps still hold NaN.
void list(const GuardedBuffer& buffer, std::vector<emulator::Range>& ranges) {
  constexpr std::size_t most_runs = 80;
  std::vector<emulator::Range> runs = buffer.runs();
  if (runs.size() > most_runs) runs = {buffer.bytes()};
  ranges.insert(ranges.end(), runs.begin(), runs.end());
}

// While it lives, the emulator takes an access to any other buffer, or to a gap of these, as a fault.
class Confinement {
 public:
  Confinement(std::initializer_list<const GuardedBuffer*> accessible, const GuardedBuffer* constant)
      : before_(std::exchange(emulator::settings().accessible, {})) {
    for (const GuardedBuffer* buffer : accessible) {
      if (support::emulated && buffer != nullptr) list(*buffer, emulator::settings().accessible);
    }
    if (constant != nullptr) emulator::settings().constant = {constant->bytes()};
  }
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement() {
    emulator::settings().accessible = std::move(before_);
    emulator::settings().constant.clear();
  }

 private:
  std::vector<emulator::Range> before_;
};

}  // namespace

std::string to_string(const Problem& problem) {
  const Options& options = problem.options;
  std::ostringstream text;
  text << problem.m << " x " << problem.n << " x " << problem.k << ", alpha " << options.alpha << ", beta "
       << options.beta << ", (gap, offset) of A, B and C";
  for (const Spacing& spacing : {problem.a_spacing, problem.b_spacing, problem.c_spacing}) {
    text << " (" << spacing.gap << ", " << spacing.offset << ")";
  }
  text << ", a workspace of " << options.workspace.size() << " bytes";
  if (options.b_staging != Staging::automatic) text << (options.b_staging == Staging::direct ? ", direct" : ", shared");
  if (options.batch_invariant) text << ", batch_invariant";
  if (options.constant_b) text << ", constant_b";
  return text.str();
}

OperationCase::OperationCase(const Signature& signature, const Problem& problem)
    : operation_(support::find_operation(signature)),
      signature_(signature),
      problem_(problem),
      a_(signature.input, {1, problem.m, problem.k}, problem.a, layout_of(signature.a), problem.a_spacing),
      b_(signature.input, {1, problem.k, problem.n}, problem.b,
         layout_of(signature.b == Storage::packed ? problem.packed_from : signature.b), problem.b_spacing),
      c_(signature.output, {1, problem.m, problem.n}, problem.c, layout_of(signature.c), problem.c_spacing),
      operands_{a_.untyped(), b_.untyped(), c_.untyped<void>()} {
  if (signature.b == Storage::packed) {
    packed_ =
        GuardedBuffer(operation_->packed_size(operands_.b, problem.packed_from), problem.b_spacing.offset * 16, 0xFF);
    const Confinement confinement({&packed_, &b_.buffer()}, nullptr);
    const auto packed = operation_->pack(operands_.b, problem.packed_from, packed_.bytes(), nullptr);
    if (!packed.ok()) throw std::runtime_error("could not pack B of " + to_string(problem) + ": " + packed.message());
    operands_.packed_b = packed.value();
  }
  support::synchronize(nullptr);
}

std::size_t OperationCase::workspace_size() const { return operation_->workspace_size(operands_, options()); }

void OperationCase::give_workspace(std::size_t bytes, int offset, std::uint8_t garbage) {
  workspace_ = GuardedBuffer(bytes, offset, garbage);
  garbage_ = garbage;
  problem_.options.workspace = workspace_.bytes();
}

Status OperationCase::run(const std::function<Status()>& call) const {
  const GuardedBuffer* b = signature_.b == Storage::packed ? &packed_ : &b_.buffer();
  const bool reads = options().alpha != 0;
  const Confinement confinement({&workspace_, reads ? b : nullptr, reads ? &a_.buffer() : nullptr, &c_.buffer()},
                                options().constant_b ? b : nullptr);
  return call();
}

Status OperationCase::gemm() const {
  return run([&] { return operation_->gemm(operands_, options()); });
}

Status OperationCase::gemm_with(const Config& instance) const {
  return run([&] { return operation_->gemm_with(instance, operands_, options()); });
}

testing::AssertionResult OperationCase::right(const Status& status, const Fused& fused) const {
  return intact_with(status.ok() ? matches_reference(c(), problem_, fused) : succeeds(status));
}

testing::AssertionResult OperationCase::untouched() const { return intact_with(holds(c(), problem_.c)); }

testing::AssertionResult OperationCase::intact_with(const testing::AssertionResult& c) const {
  const std::pair<const char*, testing::AssertionResult> checks[] = {{"C", c},
                                                                     {"C", c_.buffer().guards_intact()},
                                                                     {"A", a_.unchanged()},
                                                                     {"B", b_.unchanged()},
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
  const OperationCase probe(operation, {1, 1, 0});
  std::erase_if(instances, [&](const Config& instance) {
    // The emulator's lists are for its own target.
    const std::string refusal = support::emulated ? "" : probe.gemm_with(unscheduled(instance)).message();
    return refusal.find("this GPU is ") != std::string::npos || refusal.find("this GPU has") != std::string::npos;
  });
  return instances;
}

std::vector<Config> sampled_instances_of(const Operation& operation, const std::function<bool(const Config&)>& wanted) {
  std::vector<Config> instances = instances_of(operation, wanted);
#ifndef WEFT_THOROUGH
  int count = 0;
  std::erase_if(instances, [&](const Config& one) { return one != unscheduled(one) && count++ % 5 != 0; });
#endif
  return instances;
}

Config unscheduled(Config instance) {
  instance.cluster = Config{}.cluster;
  instance.band = 0;
  instance.stream_k = false;
  instance.split_k = 1;
  return instance;
}

std::vector<Config> kernels_of(const Operation& operation) {
  return instances_of(operation, [](const Config& instance) { return instance == unscheduled(instance); });
}

}  // namespace weft::test
