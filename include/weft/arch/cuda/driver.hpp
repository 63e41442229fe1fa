// The functions of CUDA's driver that its runtime lacks. They are looked up at run time and declared here, so a build
// needs neither -lcuda nor cuda.h.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

#include <weft/arch/stream.hpp>
#include <weft/arch/types.hpp>
#include <weft/core/interface/status.hpp>

#if CUDART_VERSION < 12040
#error "Weft needs CUDA 12.4 or later"
#endif

namespace weft::detail {

// CUdevResource, of the type that counts multiprocessors.
struct alignas(8) DeviceResource {
  static constexpr int of_multiprocessors = 1;

  unsigned char header[96];
  unsigned multiprocessors;
  unsigned char rest[44];
};

// Each returns a CUresult. One that the driver is too old for is null.
struct Driver {
  int (*stream_context)(Stream, void** context);
  int (*context_id)(void* context, unsigned long long* id);
  int (*context_resource)(void* context, DeviceResource*, int type);
  int (*push_context)(void* context);
  int (*pop_context)(void** context);
  int (*encode_tiled)(TensorMap*, int type, std::uint32_t rank, const void* data, const std::int64_t* extents,
                      const std::int64_t* strides, const int* box, const int* steps, int interleave, int swizzle,
                      int l2_promotion, int fill);
  int (*encode_im2col)(TensorMap*, int type, std::uint32_t rank, const void* data, const std::int64_t* extents,
                       const std::int64_t* strides, const int* lower_corner, const int* upper_corner, int channels,
                       int pixels, const int* steps, int interleave, int swizzle, int l2_promotion, int fill);
};

// `version` is that of the signature, as CUDA_VERSION spells it.
template <class Function>
[[gnu::visibility("hidden")]] void find_in_driver(Function*& function, const char* name, [[maybe_unused]] int version) {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t error = cudaGetDriverEntryPointByVersion(name, &found, version, cudaEnableLegacyStream);
#else
  const cudaError_t error = cudaGetDriverEntryPoint(name, &found, cudaEnableLegacyStream);
#endif
  if (error != cudaSuccess) static_cast<void>(cudaGetLastError());
  function = reinterpret_cast<Function*>(found);
}

// Call it only once the runtime has found a GPU. It is hidden so that each shared library has its own.
[[gnu::visibility("hidden")]] inline const Driver& driver() {
  static const Driver functions = [] {
    Driver found{};
    find_in_driver(found.stream_context, "cuStreamGetCtx", 12000);
    find_in_driver(found.context_id, "cuCtxGetId", 12000);
    find_in_driver(found.context_resource, "cuCtxGetDevResource", 12040);
    find_in_driver(found.push_context, "cuCtxPushCurrent", 12000);
    find_in_driver(found.pop_context, "cuCtxPopCurrent", 12000);
    find_in_driver(found.encode_tiled, "cuTensorMapEncodeTiled", 12000);
    find_in_driver(found.encode_im2col, "cuTensorMapEncodeIm2col", 12000);
    return found;
  }();
  return functions;
}

inline Status encode_tensor_map(TensorMap& map, const TensorMapSpec& spec) {
  if (driver().encode_tiled == nullptr) return unsupported("TMA needs a driver for CUDA 12.0 or later");

  const auto rank = static_cast<std::uint32_t>(spec.rank);
  const std::int64_t* strides = spec.stride_bytes.items + 1;
  const int steps[] = {1, spec.im2col() ? spec.window.step[0] : 1, spec.im2col() ? spec.window.step[1] : 1, 1, 1};
  const int unsigned_type = spec.element_bytes / 2;  // 0, 1, 2 and 4 are uint8, uint16, uint32 and uint64
  const int inner_bytes = spec.box[0] * spec.element_bytes;
  const int swizzle = !spec.swizzled ? 0 : inner_bytes == 128 ? 3 : inner_bytes / 32;
  constexpr int promote_to_256_bytes = 3;
  const int error = spec.im2col()
                        ? driver().encode_im2col(&map, unsigned_type, rank, spec.data, spec.extents.items, strides,
                                                 spec.window.lower.items, spec.window.upper.items, spec.box[0],
                                                 spec.box[1], steps, 0, swizzle, promote_to_256_bytes, 0)
                        : driver().encode_tiled(&map, unsigned_type, rank, spec.data, spec.extents.items, strides,
                                                spec.box.items, steps, 0, swizzle, promote_to_256_bytes, 0);
  if (error != 0) return {StatusCode::runtime_error, text("could not encode a tensor map: driver error ", error)};
  return {};
}

}  // namespace weft::detail
