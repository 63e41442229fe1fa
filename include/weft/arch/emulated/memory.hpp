// Loads, stores and cp.async. A masked access does not even form its pointer, which may lie anywhere.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <weft/arch/targets.hpp>
#include <weft/arch/types.hpp>
#include <weft/emulator/async_copy.hpp>
#include <weft/emulator/buffers.hpp>
#include <weft/emulator/mbarrier.hpp>
#include <weft/emulator/mma.hpp>

namespace weft::detail {

static_assert(std::endian::native == std::endian::little, "the emulator needs the GPU's byte order");

inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(emulation::distance_into_shared(emulation::this_lane(), pointer));
}

template <int Bytes, Reuse Policy = Reuse::expected, class T>
Words<Bytes> load_global(const T* base, std::int64_t offset, bool valid) {
  Words<Bytes> w{};
  if (valid) emulation::load_global(w.items, base + offset, Bytes);
  return w;
}

template <int Bytes, Reuse Policy, class T>
void reload_global(Words<Bytes>& w, const T* base, std::int64_t offset, bool valid) {
  if (valid || for_amd) w = load_global<Bytes, Policy>(base, offset, valid);
}

template <int Bytes, class T>
void store_global(T* base, std::int64_t offset, bool valid, const Words<Bytes>& w) {
  if (valid) emulation::store_global(base + offset, w.items, Bytes);
}

template <class T>
emulation::BufferAccess buffer_access(Buffer<T> buffer, int offset, bool valid) {
  return {buffer.base, buffer.bytes, byte_offset(buffer, offset, valid), valid ? offset * std::int64_t{sizeof(T)} : 0};
}

template <int Bytes, Reuse Policy = Reuse::expected, class T>
Words<16> load_global(Buffer<T> buffer, int offset, bool valid) {
  static_assert(Bytes == emulation::buffer_access_bytes);
  Words<16> w{};
  emulation::load_buffer(w.items, buffer_access(buffer, offset, valid));
  return w;
}

template <int Bytes, class T>
void store_global(Buffer<T> buffer, int offset, bool valid, const Words<16>& w) {
  static_assert(Bytes == emulation::buffer_access_bytes && !std::is_const_v<T>);
  emulation::store_buffer(buffer_access(buffer, offset, valid), w.items);
}

// There is no cache to fill.
template <class T>
void prefetch_global(const T* /*base*/, std::int64_t /*offset*/, bool /*valid*/) {}

template <class T>
void prefetch_near(const T* /*base*/, std::int64_t /*offset*/, bool /*valid*/) {}

template <int Bytes>
Words<Bytes> load_shared(const void* pointer) {
  Words<Bytes> w{};
  emulation::load_shared(w.items, pointer, Bytes);
  return w;
}

template <int Bytes>
void store_shared(void* pointer, const Words<Bytes>& w) {
  emulation::store_shared(pointer, w.items, Bytes);
}

inline Words<16> load_cluster(const void* pointer, int rank) {
  Words<16> w;
  emulation::load_cluster(w.items, pointer, rank);
  return w;
}

inline int count_arrival(int* counter) { return emulation::count_arrival(counter); }
inline int read_arrivals(const int* counter) { return emulation::read_arrivals(counter); }
inline void store_largest(std::uint64_t* word, std::uint64_t value) { emulation::store_largest(word, value); }

template <int Bytes, class T>
void copy_async(void* to, const T* base, std::int64_t offset, bool valid) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16);
  emulation::copy_async(to, valid ? base + offset : nullptr, Bytes, valid);
}

inline void commit_async_copies() { emulation::commit_async_copies(); }

template <int Pending>
void wait_async_copies() {
  emulation::wait_async_copies(Pending);
}

template <int Count, bool Transposed>
Words<4 * Count> load_matrices(const void* row) {
  Words<4 * Count> w;
  emulation::load_matrices(w.items, row, Count, Transposed);
  return w;
}

template <int Count, bool Transposed>
void store_matrices(void* row, const Words<4 * Count>& w) {
  emulation::store_matrices(row, w.items, Count, Transposed);
}

inline void fence_async_proxy() { emulation::fence_async_proxy(); }

inline void fence_any_async_proxy() {
  if (emulation::cluster().grid.has.tma) fence_async_proxy();
}

}  // namespace weft::detail
