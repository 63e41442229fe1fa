// A barrier for some of a block's warps.
#pragma once

#include <weft/arch/arch.hpp>

namespace weft {

// It opens each time that `warps` warps have called sync or arrive. The ids are 0 to 7, and whole warps make the calls.
class NamedBarrier {
 public:
  WEFT_DEVICE NamedBarrier(int id, int warps) : id_(id), warps_(warps) {
    if (id < 0 || id >= detail::named_barriers) detail::trap("a NamedBarrier's id is 0 to 7");
  }

  // Waits until it opens. The warp then sees what all the others wrote before they came.
  WEFT_DEVICE void sync() const { detail::sync_named(id_, warps_); }

  // Counts towards opening it, and goes on at once.
  WEFT_DEVICE void arrive() const { detail::arrive_named(id_, warps_); }

 private:
  int id_;
  int warps_;
};

}  // namespace weft
