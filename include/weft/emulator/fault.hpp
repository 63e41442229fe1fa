// How a kernel fails. The first fault ends the launch, and becomes the message of its Status.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include <weft/emulator/machine.hpp>

namespace weft::emulator {

// Every fault calls this on the stack of the lane that found it. It is here to take a debugger's breakpoint.
[[gnu::noinline]] inline void on_fault(const char* message) {
  [[maybe_unused]] const char* volatile kept = message;  // or the call would be optimised away
}

}  // namespace weft::emulator

namespace weft::detail::emulation {

// No lane runs again, and no stack is unwound: callers must hold nothing that needs a destructor.
[[noreturn]] inline void abandon_cluster() {
  emulator::on_fault(cluster().fault.c_str());
  this_lane().fiber->switch_to(cluster().host);
  std::abort();
}

// A format, unlike a std::string, leaves nothing on the heap, and costs its callers no time to compile.
// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] inline void fault(const Lane& culprit, const char* format, ...) {
  char message[512];
  const int used =
      std::snprintf(message, sizeof message, "thread %d of block %d: ", culprit.thread, culprit.block->index);
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message + used, sizeof message - static_cast<std::size_t>(used), format, arguments);
  va_end(arguments);
  cluster().fault = message;
  abandon_cluster();
}

inline void require_amd(const char* instruction) {
  if (!amd) fault(this_lane(), "%s needs an AMD GPU, but the kernel is for NVIDIA's", instruction);
}

inline void require_nvidia(const char* instruction) {
  if (amd) fault(this_lane(), "%s needs an NVIDIA GPU, but the kernel is for AMD's", instruction);
}

// For what depends on the GPU, whatever the kernel's target.
inline void require(bool emulated_gpu_has, const char* need) {
  if (!emulated_gpu_has) fault(this_lane(), "%s, which the emulated GPU is not", need);
}

// For TMA, clusters and what came with them.
inline void require_sm90(const char* instruction) {
  require_nvidia(instruction);
  if (!cluster().grid.has.tma) fault(this_lane(), "%s needs sm90, but the kernel is for an older GPU", instruction);
}

// For what only Hopper has.
inline void require_sm90a(const char* instruction) {
  require_sm90(instruction);
  if (!cluster().grid.has.wgmma) fault(this_lane(), "%s needs sm_90a, which the kernel's target lacks", instruction);
}

}  // namespace weft::detail::emulation
