// Types with a struct as a template argument, where nvcc has to spell them again for the host's compiler.
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <weft/block/block_product.hpp>
#include <weft/quantised.hpp>

constexpr weft::Quantisation q{.codes = weft::Codes::int4, .group_size = 64};

// A template names the type first.
template <class T, weft::Quantisation quantisation>
auto open_early() {
  return weft::open_packed<T, quantisation>({}, {});
}
bool opens = open_early<weft::bf16, q>().ok();

// So does pack, which deduces its argument.
constexpr weft::Quantisation other{.codes = weft::Codes::int4, .group_size = 32};
bool packs(const std::int32_t* words, const weft::f16* scales) {
  return weft::pack(weft::gptq<other>(words, words, scales, nullptr, 64, 64, {}), {}).ok();
}
std::vector<weft::QuantisedMatrix<weft::f16, other>> packed;

using Weights = weft::QuantisedMatrix<weft::bf16, q>;
using Product = weft::BlockProduct<weft::bf16, weft::Shape{32, 32, 32}>;

std::vector<weft::QuantisedMatrix<weft::bf16, q>> layers;
std::map<int, Weights> by_number;
std::optional<weft::Batch<weft::QuantisedMatrix<weft::f16, weft::Quantisation{.zero_points = true}>>> experts;
std::vector<Product*> products;

struct Layer {
  weft::Result<weft::QuantisedMatrix<weft::bf16, q>> weights;
};

weft::Result<weft::QuantisedMatrix<weft::bf16, other>> open_layer(const weft::PackedRecord& record) {
  return weft::open_packed<weft::bf16, other>(record, {});
}

int main() { return open_layer({}).ok() || opens ? 1 : 0; }
