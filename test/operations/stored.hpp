// A packed B in test/golden. Its file is a record and then the bytes, and must never be rewritten.
#pragma once

#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include <weft/quantised.hpp>

#include "test/harness/buffer.hpp"
#include "test/harness/fixture.hpp"

namespace weft::test {

struct Stored {
  explicit Stored(const std::string& name) {
    std::ifstream file(std::string(WEFT_GOLDEN_FOLDER) + (for_amd ? "/amd_" : "/nvidia_") + name + ".packed",
                       std::ios::binary);
    EXPECT_TRUE(file.read(reinterpret_cast<char*>(&record), sizeof record)) << name;
    bytes.assign(std::istreambuf_iterator<char>(file), {});
  }

  template <class B>
  void expect_packed_from(const B& b) const {
    const GuardedBuffer buffer(packed_size(b));
    EXPECT_EQ(pack(b, buffer.bytes()).value().record(), record);
    EXPECT_EQ(buffer.read<char>(), bytes);
  }

  PackedRecord record;
  std::vector<char> bytes;
};

}  // namespace weft::test
