// Calls while a thread or the process ends.
#include <cstdlib>
#include <thread>

#include "test/harness/operation_case.hpp"

namespace weft::test {
namespace {

using Exit = DeviceTest;

Problem small() { return {24, 40, 72}; }

// It outlives the handlers.
const OperationCase* lasting = nullptr;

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
  lasting = new OperationCase(*support::operations().front(), small());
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
    const OperationCase& test_case;
    Status& status;
    ~CallsLast() {
      test_case.reset_c();
      status = test_case.gemm();
    }
  };
  const OperationCase test_case(*support::operations().front(), small());
  Status last(StatusCode::runtime_error, "no call was made");
  std::thread([&] {
    thread_local const CallsLast object{test_case, last};  // made before Weft's own, and so destroyed after them
    EXPECT_TRUE(succeeds(test_case.gemm()));
  }).join();
  EXPECT_TRUE(test_case.right(last));
}

}  // namespace
}  // namespace weft::test
