#include "kernels.hpp"

namespace {

template <class T>
auto tensors(const std::int8_t* codes, const T* scales, std::int64_t n, std::int64_t k) {
  return weft::quantised<int4_groups>(weft::col_major(codes, k, n),
                                      weft::col_major(scales, (k + group_size - 1) / group_size, n));
}

}  // namespace

std::size_t int4_bytes(std::int64_t n, std::int64_t k) {
  return weft::packed_size(tensors<weft::bf16>(nullptr, nullptr, n, k));
}

template <class T>
weft::Result<Record> pack_int4(const std::int8_t* codes, const T* scales, std::int64_t n, std::int64_t k,
                               std::span<std::byte> buffer, weft::Stream stream) {
  const auto packed = weft::pack(tensors(codes, scales, n, k), buffer, stream);
  if (!packed.ok()) return packed.status();
  const auto [version, family, element, size, rows, cols] = packed.value().record();
  return Record{version, family, element, size, rows, cols};
}

template decltype(pack_int4<weft::bf16>) pack_int4<weft::bf16>;
template decltype(pack_int4<weft::f16>) pack_int4<weft::f16>;
