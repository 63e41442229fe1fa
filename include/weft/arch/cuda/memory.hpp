// Loads, stores and cp.async. An access is 1, 2, 4, 8 or 16 bytes, and aligned to its size.
//
// Global accesses take a base and an offset in elements, and touch nothing unless `valid`. None uses ld.global.nc,
// which ptxas may move above the wait for the previous kernel.
#pragma once

#include <cstdint>

#include <weft/arch/types.hpp>

namespace weft::detail {

WEFT_DEVICE std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

// The operand `valid` is %n.
#define WEFT_IF_VALID(n, instruction) "{.reg .pred p; setp.ne.b32 p, %" #n ", 0; @p " instruction ";}"

// Gives zeros unless valid.
template <int Bytes, Reuse Policy = Reuse::expected, class T>
WEFT_DEVICE Words<Bytes> load_global(const T* base, std::int64_t offset, bool valid) {
  const T* from = base + offset;
  const int flag = valid ? 1 : 0;
  Words<Bytes> w{};
  // Rings are made of 16-byte loads, and there the compiler must make the predicate. Given one in PTX, ptxas sometimes
  // merges the zeros with a move right after the load, which waits for it and so empties the ring.
  if constexpr (Bytes == 16 && Policy == Reuse::none) {
    if (flag != 0) {
      asm volatile("ld.global.L1::no_allocate.L2::256B.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                   : "l"(from));
    }
  } else if constexpr (Bytes == 16) {
    if (flag != 0) {
      asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                   : "l"(from));
    }
  } else if constexpr (Bytes == 8) {
    asm volatile(WEFT_IF_VALID(3, "ld.global.v2.b32 {%0, %1}, [%2]") : "+r"(w[0]), "+r"(w[1]) : "l"(from), "r"(flag));
  } else if constexpr (Bytes == 4) {
    asm volatile(WEFT_IF_VALID(2, "ld.global.b32 %0, [%1]") : "+r"(w[0]) : "l"(from), "r"(flag));
  } else if constexpr (Bytes == 2) {
    asm volatile(WEFT_IF_VALID(2, "ld.global.u16 %0, [%1]") : "+r"(w[0]) : "l"(from), "r"(flag));
  } else {
    static_assert(Bytes == 1);
    asm volatile(WEFT_IF_VALID(2, "ld.global.u8 %0, [%1]") : "+r"(w[0]) : "l"(from), "r"(flag));
  }
  return w;
}

// As load_global for 4, 8 or 16 bytes. Unless valid, `w` either stays as it is or becomes zeros, whichever is cheaper.
template <int Bytes, Reuse Policy, class T>
WEFT_DEVICE void reload_global(Words<Bytes>& w, const T* base, std::int64_t offset, bool valid) {
  const T* from = base + offset;
  const int flag = valid ? 1 : 0;
  if constexpr (Bytes == 16 && Policy == Reuse::none) {
    asm volatile(WEFT_IF_VALID(5, "ld.global.L1::no_allocate.L2::256B.v4.b32 {%0, %1, %2, %3}, [%4]")
                 : "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3])
                 : "l"(from), "r"(flag));
  } else if constexpr (Bytes == 16) {
    asm volatile(WEFT_IF_VALID(5, "ld.global.v4.b32 {%0, %1, %2, %3}, [%4]")
                 : "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3])
                 : "l"(from), "r"(flag));
  } else if constexpr (Bytes == 8) {
    asm volatile(WEFT_IF_VALID(3, "ld.global.L2::256B.v2.b32 {%0, %1}, [%2]")
                 : "+r"(w[0]), "+r"(w[1])
                 : "l"(from), "r"(flag));
  } else {
    static_assert(Bytes == 4);
    asm volatile(WEFT_IF_VALID(2, "ld.global.L2::256B.b32 %0, [%1]") : "+r"(w[0]) : "l"(from), "r"(flag));
  }
}

template <int Bytes, class T>
WEFT_DEVICE void store_global(T* base, std::int64_t offset, bool valid, const Words<Bytes>& w) {
  T* to = base + offset;
  const int flag = valid ? 1 : 0;
  if constexpr (Bytes == 16) {
    asm volatile(WEFT_IF_VALID(1, "st.global.v4.b32 [%0], {%2, %3, %4, %5}")::"l"(to), "r"(flag), "r"(w[0]), "r"(w[1]),
                 "r"(w[2]), "r"(w[3])
                 : "memory");
  } else if constexpr (Bytes == 8) {
    asm volatile(WEFT_IF_VALID(1, "st.global.v2.b32 [%0], {%2, %3}")::"l"(to), "r"(flag), "r"(w[0]), "r"(w[1])
                 : "memory");
  } else if constexpr (Bytes == 4) {
    asm volatile(WEFT_IF_VALID(1, "st.global.b32 [%0], %2")::"l"(to), "r"(flag), "r"(w[0]) : "memory");
  } else if constexpr (Bytes == 2) {
    asm volatile(WEFT_IF_VALID(1, "st.global.u16 [%0], %2")::"l"(to), "r"(flag), "r"(w[0]) : "memory");
  } else {
    static_assert(Bytes == 1);
    asm volatile(WEFT_IF_VALID(1, "st.global.u8 [%0], %2")::"l"(to), "r"(flag), "r"(w[0]) : "memory");
  }
}

template <class T>
WEFT_DEVICE void prefetch_global(const T* base, std::int64_t offset, bool valid) {
  asm volatile(WEFT_IF_VALID(1, "prefetch.global.L2 [%0]")::"l"(base + offset), "r"(valid ? 1 : 0));
}

// As far as the L1.
template <class T>
WEFT_DEVICE void prefetch_near(const T* base, std::int64_t offset, bool valid) {
  asm volatile(WEFT_IF_VALID(1, "prefetch.global.L1 [%0]")::"l"(base + offset), "r"(valid ? 1 : 0));
}

#undef WEFT_IF_VALID

template <int Bytes>
WEFT_DEVICE Words<Bytes> load_shared(const void* pointer) {
  const std::uint32_t from = shared_address(pointer);
  Words<Bytes> w;
  if constexpr (Bytes == 16) {
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "r"(from)
                 : "memory");
  } else if constexpr (Bytes == 8) {
    asm volatile("ld.shared.v2.b32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "r"(from) : "memory");
  } else if constexpr (Bytes == 4) {
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(w[0]) : "r"(from) : "memory");
  } else if constexpr (Bytes == 2) {
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(w[0]) : "r"(from) : "memory");
  } else {
    static_assert(Bytes == 1);
    asm volatile("ld.shared.u8 %0, [%1];" : "=r"(w[0]) : "r"(from) : "memory");
  }
  return w;
}

template <int Bytes>
WEFT_DEVICE void store_shared(void* pointer, const Words<Bytes>& w) {
  const std::uint32_t to = shared_address(pointer);
  if constexpr (Bytes == 16) {
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
                 : "memory");
  } else if constexpr (Bytes == 8) {
    asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(to), "r"(w[0]), "r"(w[1]) : "memory");
  } else if constexpr (Bytes == 4) {
    asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(w[0]) : "memory");
  } else if constexpr (Bytes == 2) {
    asm volatile("st.shared.u16 [%0], %1;" ::"r"(to), "r"(w[0]) : "memory");
  } else {
    static_assert(Bytes == 1);
    asm volatile("st.shared.u8 [%0], %1;" ::"r"(to), "r"(w[0]) : "memory");
  }
}

// The address of the same byte in another block of the cluster, whose rank is its index modulo the cluster's size.
WEFT_DEVICE std::uint32_t cluster_address(const void* pointer, int rank) {
  std::uint32_t address = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
  return address;
}

// Loads 16 bytes from the shared memory of a block of the cluster, which must not have exited. sm90.
WEFT_DEVICE Words<16> load_cluster(const void* pointer, int rank) {
  Words<16> w;
  asm volatile("ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
               : "r"(cluster_address(pointer, rank))
               : "memory");
  return w;
}

// Adds 1 to a counter in global memory and returns what it held. It releases and acquires for the whole device.
WEFT_DEVICE int count_arrival(int* counter) {
  int before = 0;
  asm volatile("atom.acq_rel.gpu.global.add.s32 %0, [%1], 1;" : "=r"(before) : "l"(counter) : "memory");
  return before;
}

// Reads such a counter, and acquires.
WEFT_DEVICE int read_arrivals(const int* counter) {
  int count = 0;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

// Raises a word of global memory to `value`, atomically.
WEFT_DEVICE void store_largest(std::uint64_t* word, std::uint64_t value) {
  asm volatile("red.relaxed.gpu.global.max.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

// Starts a copy of 4, 8 or 16 bytes to shared memory. Unless valid, it reads nothing and writes zeros.
template <int Bytes, class T>
WEFT_DEVICE void copy_async(void* to, const T* base, std::int64_t offset, bool valid) {
  const int read = valid ? Bytes : 0;
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(base + offset),
                 "r"(read)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(shared_address(to)), "l"(base + offset),
                 "r"(read), "n"(Bytes)
                 : "memory");
  }
}

// Closes a group of this thread's copies. A group may be empty.
WEFT_DEVICE void commit_async_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until at most the newest Pending of this thread's groups are unfinished.
template <int Pending>
WEFT_DEVICE void wait_async_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// ldmatrix, for 2 or 4 matrices of 8 x 8 halves. Lane 8 i + r points to row r of matrix i.
template <int Count, bool Transposed>
WEFT_DEVICE Words<4 * Count> load_matrices(const void* row) {
  Words<4 * Count> w;
#define WEFT_LDMATRIX(suffix)                                                                 \
  if constexpr (Count == 4) {                                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" suffix ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])                             \
                 : "r"(shared_address(row))                                                   \
                 : "memory");                                                                 \
  } else {                                                                                    \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2" suffix ".shared.b16 {%0, %1}, [%2];"         \
                 : "=r"(w[0]), "=r"(w[1])                                                     \
                 : "r"(shared_address(row))                                                   \
                 : "memory");                                                                 \
  }
  if constexpr (Transposed) {
    WEFT_LDMATRIX(".trans")
  } else {
    WEFT_LDMATRIX("")
  }
#undef WEFT_LDMATRIX
  return w;
}

// stmatrix, the reverse. sm90.
template <int Count, bool Transposed>
WEFT_DEVICE void store_matrices(void* row, const Words<4 * Count>& w) {
#define WEFT_STMATRIX(suffix)                                                                                     \
  if constexpr (Count == 4) {                                                                                     \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" suffix                                                           \
                 ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),                                \
                 "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])                                                       \
                 : "memory");                                                                                     \
  } else {                                                                                                        \
    asm volatile("stmatrix.sync.aligned.m8n8.x2" suffix ".shared.b16 [%0], {%1, %2};" ::"r"(shared_address(row)), \
                 "r"(w[0]), "r"(w[1])                                                                             \
                 : "memory");                                                                                     \
  }
  if constexpr (Transposed) {
    WEFT_STMATRIX(".trans")
  } else {
    WEFT_STMATRIX("")
  }
#undef WEFT_STMATRIX
}

// A thread that wrote shared memory calls this before the barrier after which TMA or wgmma reads it. sm90.
WEFT_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// The same in code for any target. It does nothing where there is no TMA.
WEFT_DEVICE void fence_any_async_proxy() {
#if __CUDA_ARCH__ >= 900
  fence_async_proxy();
#endif
}

}  // namespace weft::detail
