// The runtime's stream type, named without including the runtime.
#pragma once

struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace weft {

// cudaStream_t. The emulator takes one and ignores it.
using Stream = CUstream_st*;

// How to launch a kernel of one's own.
struct Launch {
  int blocks = 1;
  int threads = 32;
  int shared_bytes = 0;
  Stream stream = nullptr;
  int cluster = 1;  // blocks in a cluster
};

}  // namespace weft
