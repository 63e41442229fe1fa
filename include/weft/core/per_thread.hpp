// State that each host thread keeps for itself.
#pragma once

#include <weft/core/release.hpp>

namespace weft::detail {

// The calling thread's T in this translation unit. Handlers of atexit and other objects' destructors may run after it
// has been destroyed, and then get null.
template <class T>
static T* per_thread() {
  thread_local bool destroyed = false;
  struct Owner {
    T value{};
    ~Owner() { destroyed = true; }
  };
  if (destroyed) return nullptr;
  thread_local Owner owner;
  return &owner.value;
}

}  // namespace weft::detail
