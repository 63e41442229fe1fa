// Checks of the faults that only a device sees.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>

#include <weft/core/interface/fault.hpp>

#include "test/harness/buffer.hpp"
#include "test/harness/fixture.hpp"

namespace weft::test {

class FaultWord {
 public:
  [[nodiscard]] std::uint64_t* get() const { return memory_.as<std::uint64_t>(); }

  [[nodiscard]] Status status() const { return fault_status(memory_.read<std::uint64_t>().front()); }

 private:
  GuardedBuffer memory_{sizeof(std::uint64_t), 0, 0};
};

// The emulator names the cause. On a GPU a trap ends the context, so the call is made in a process of its own.
inline void expect_trap(const std::function<Status()>& call, const std::string& cause) {
  if constexpr (support::emulated) {
    EXPECT_TRUE(refuses(call(), StatusCode::runtime_error, {"trap", cause}));
  } else {
    const auto traps = [&] {
      // A call of several launches may itself meet the trap of an earlier one.
      if (const Status status = call(); !status.ok() && status.code() != StatusCode::runtime_error) return false;
      try {
        support::synchronize(nullptr);
      } catch (const support::DeviceError&) {
        return true;
      }
      return false;
    };
    testing::GTEST_FLAG(death_test_style) = "threadsafe";
    // AMD's runtime aborts the process.
    const auto loudly = [](int status) { return status == 0 || (for_amd && WIFSIGNALED(status)); };
    EXPECT_EXIT(std::_Exit(traps() ? 0 : 1), loudly, "");
  }
}

}  // namespace weft::test
