// Compiled once for each set of architecture flags. WEFT_FLAGS_NAME says which.
#include <string_view>

#include <weft/gemm.hpp>

#include "test/build/flags.hpp"

namespace weft::test {
namespace {

constexpr Config config{.tile = {128, 128, 64}};

Status front_door(const Product& p) {
  return gemm(row_major(p.a, p.m, p.k), col_major(p.b, p.k, p.n), row_major(p.c, p.m, p.n));
}

Status one_config(const Product& p) {
  return gemm<config>(row_major(p.a, p.m, p.k), col_major(p.b, p.k, p.n), row_major(p.c, p.m, p.n));
}

[[maybe_unused]] const bool registered = [] {
  constexpr std::string_view flags = WEFT_FLAGS_NAME;
  constexpr bool built_for_hopper = flags == "sm_90a" || flags == "fat";
  compiled_calls().push_back({WEFT_FLAGS_NAME ", front door", front_door, built_for_hopper || flags == "sm_90"});
  compiled_calls().push_back({WEFT_FLAGS_NAME ", one config", one_config, built_for_hopper});
  return true;
}();

}  // namespace
}  // namespace weft::test
