#include <vector>

#include <weft/convolution.hpp>
#include <weft/quantised.hpp>
#include <weft/tuning.hpp>

bool refuses_a_missing_tuning();

int main() {
  const std::vector ones(256, weft::bf16(1.0F));
  std::vector<float> c(256);
  const auto a = weft::row_major(ones.data(), 16, 16);
  const weft::Status status = weft::gemm<weft::Config{.tile = {16, 16, 16}}>(a, a, weft::row_major(c.data(), 16, 16));
  return status.ok() && c.back() == 16 && refuses_a_missing_tuning() ? 0 : 1;
}
