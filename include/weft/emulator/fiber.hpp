// A stack for each lane. Boost's own fiber class cannot tell ASan about its switches, so this uses the layer below it.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <mutex>

#include <boost/context/detail/fcontext.hpp>

#include <weft/core/release.hpp>

// Weak, so that they are null without ASan, and units built with and without it can share a program.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, std::size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
[[gnu::weak]] void __asan_suppress_fake_stack();
[[gnu::weak]] void __asan_unsuppress_fake_stack();
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace weft::detail::emulation {

class Fiber {
 public:
  // Returns the fiber to run after it.
  using Job = Fiber& (*)();

  static constexpr std::size_t stack_bytes = std::size_t{256} << 10;

  // Stands for the stack of the thread that first switches away from it.
  Fiber() = default;
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // A fiber that starts the job when it is switched to, or null if the system has no memory for its stack.
  static Fiber* take(Job job) {
    Pool& pool = the_pool();
    const std::scoped_lock lock(pool.mutex);
    Fiber* fiber = pool.idle != nullptr ? pool.idle : create(pool.created++);
    if (fiber == nullptr) return nullptr;
    pool.idle = fiber->next_idle_;
    fiber->job_ = job;
    return fiber;
  }

  // A job that has not returned is dropped without unwinding: device code owns nothing.
  void release() {
    if (in_job_) {
      if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(bottom_, size_);
      rewind();
    }
    Pool& pool = the_pool();
    const std::scoped_lock lock(pool.mutex);
    next_idle_ = pool.idle;
    pool.idle = this;
  }

  // This fiber must be the running one.
  void switch_to(Fiber& next) {
    if (&next == this) return;
    next.previous_ = this;
    if (__sanitizer_start_switch_fiber != nullptr)
      __sanitizer_start_switch_fiber(&fake_stack_, next.bottom_, next.size_);
    resume(boost::context::detail::jump_fcontext(next.context_, &next).fctx);
  }

  // Switches from the thread's own stack, and returns when some fiber switches back to it. ASan would give each fiber
  // megabytes of frames with which to find uses after return, so that check pauses if ASan is new enough to let it.
  void enter(Fiber& first) {
    if (__asan_suppress_fake_stack != nullptr) __asan_suppress_fake_stack();
    switch_to(first);
    if (__asan_unsuppress_fake_stack != nullptr) __asan_unsuppress_fake_stack();
  }

 private:
  // Mapping a stack costs more than most lanes take to run, so fibers last as long as the process.
  struct Pool {
    std::mutex mutex;
    Fiber* idle = nullptr;
    std::size_t created = 0;
  };

  static Pool& the_pool() {
    static Pool pool;
    return pool;
  }

  static Fiber* create(std::size_t serial) {
    const auto guard_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void* mapping = mmap(nullptr, guard_bytes + stack_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    std::byte* bottom = static_cast<std::byte*>(mapping) + guard_bytes;
    if (mprotect(bottom, stack_bytes, PROT_READ | PROT_WRITE) != 0) {
      munmap(mapping, guard_bytes + stack_bytes);
      return nullptr;
    }
    auto* fiber = new Fiber;
    fiber->bottom_ = bottom;
    fiber->size_ = stack_bytes - serial % 32 * 128;  // Lanes run in step, so equal tops would share their cache sets.
    fiber->rewind();
    return fiber;
  }

  void rewind() {
    std::byte* top = static_cast<std::byte*>(const_cast<void*>(bottom_)) + size_;
    context_ = boost::context::detail::make_fcontext(top, size_, &run_jobs);
    in_job_ = false;
  }

  void resume(boost::context::detail::fcontext_t previous_context) {
    previous_->context_ = previous_context;
    if (__sanitizer_finish_switch_fiber != nullptr) {
      __sanitizer_finish_switch_fiber(fake_stack_, &previous_->bottom_, &previous_->size_);
    }
  }

  // Between jobs a fiber may pass to another thread, so nothing here may use thread-local storage.
  static void run_jobs(boost::context::detail::transfer_t from) {
    Fiber& self = *static_cast<Fiber*>(from.data);
    self.resume(from.fctx);
    while (true) {
      self.in_job_ = true;
      Fiber& next = self.job_();
      self.in_job_ = false;
      self.switch_to(next);
    }
  }

  boost::context::detail::fcontext_t context_ = nullptr;
  Fiber* previous_ = nullptr;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void* fake_stack_ = nullptr;
  Job job_ = nullptr;
  bool in_job_ = false;
  Fiber* next_idle_ = nullptr;
};

}  // namespace weft::detail::emulation
