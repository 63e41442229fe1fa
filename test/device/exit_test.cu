// Calls while a thread or the process ends.
#include <cstdlib>
#include <thread>

#include "test/support/trial.hpp"

namespace weft::test {
namespace {

using Exit = DeviceTest;

Problem small() { return {24, 40, 72}; }

// It outlives the handlers.
const Trial* lasting = nullptr;

void expect_a_result() {
  lasting->reset_c();
  if (!lasting->right(lasting->gemm())) std::_Exit(1);
}

// By now the GPU's runtime may have been unloaded.
void expect_a_result_or_a_refusal() {
  const Status status = lasting->gemm();
  std::_Exit(status.ok() || status.code() == StatusCode::runtime_error ? 0 : 1);
}

[[noreturn]] void call_and_exit() {
  std::atexit(expect_a_result_or_a_refusal);
  lasting = new Trial(*support::operations().front(), small());
  expect_a_result();
  std::atexit(expect_a_result);
  std::exit(2);
}

TEST_F(Exit, AHandlerOfAtexitMayCall) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(call_and_exit(), testing::ExitedWithCode(0), "");
}

TEST_F(Exit, TheDestructorOfAThreadsObjectMayCall) {
  struct CallsLast {
    const Trial& trial;
    Status& status;
    ~CallsLast() {
      trial.reset_c();
      status = trial.gemm();
    }
  };
  const Trial trial(*support::operations().front(), small());
  Status last(StatusCode::runtime_error, "no call was made");
  std::thread([&] {
    thread_local const CallsLast object{trial, last};  // made before Weft's own, and so destroyed after them
    EXPECT_TRUE(succeeds(trial.gemm()));
  }).join();
  EXPECT_TRUE(trial.right(last));
}

}  // namespace
}  // namespace weft::test
