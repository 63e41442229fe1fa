// The runtime's stream type, named without including the runtime.
#pragma once

struct CUstream_st;   // NOLINT(readability-identifier-naming)
struct ihipStream_t;  // NOLINT(readability-identifier-naming)

namespace weft {

// cudaStream_t or hipStream_t. The emulator takes one and ignores it.
#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
using Stream = ihipStream_t*;
#else
using Stream = CUstream_st*;
#endif

// How to launch a kernel of one's own.
struct Launch {
  int blocks = 1;
  int threads = 32;
  int shared_bytes = 0;
  Stream stream = nullptr;
  int cluster = 1;  // blocks in a cluster
};

}  // namespace weft
