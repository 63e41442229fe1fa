// All of a Llama layer but attention itself, in four launches: from one attention's result to the next one's queries,
// keys and values.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <vector>

#include <weft/epilogues.hpp>

#include "support.hpp"

using weft::bf16;

constexpr int head_size = 128;
constexpr float epsilon = 1e-5F;

// The weights, as PyTorch stores them.
struct Layer {
  std::int64_t hidden;
  std::int64_t inner;
  std::int64_t heads;
  std::int64_t kv_heads;
  const bf16* out;        // [hidden, heads * head_size]
  const bf16* mlp_norm;   // [hidden]
  const bf16* gate_up;    // [2 * inner, hidden]
  const bf16* down;       // [hidden, inner]
  const bf16* next_norm;  // [hidden]
  const bf16* next_qkv;   // [qkv_columns(), hidden]

  [[nodiscard]] std::int64_t qkv_columns() const { return (heads + 2 * kv_heads) * head_size; }
};

// Each has a row for each token.
struct Activations {
  std::int64_t tokens;
  const bf16* attended;
  const float* cosines;  // of the token's position: head_size / 2
  const float* sines;
  bf16* stream;  // the residual stream, which is updated in place
  bf16* qkv;

  // What passes between the launches.
  bf16* weighted;
  bf16* inner;
  float* squares;  // weft::partial_sums_size(tokens, hidden)
};

weft::Status transformer_layer(const Layer& layer, const Activations& x, const weft::Options& options = {}) {
  const std::int64_t hidden = layer.hidden;
  const auto rows = [&](auto* data, std::int64_t columns) { return weft::row_major(data, x.tokens, columns); };
  const auto stream = rows(x.stream, hidden);
  const auto weighted = rows(x.weighted, hidden);
  const auto squares = weft::partial_sums(x.squares, x.tokens, hidden);

  // A norm is in two parts. The product before it applies its weights, and the one after it the factor of each row.
  const auto add_to_stream = [&](const bf16* input, const bf16* weights, std::int64_t k, const bf16* norm) {
    return weft::gemm(rows(input, k), weft::col_major(weights, k, hidden), weighted, options,
                      weft::chain(weft::residual(stream), weft::keep(stream), weft::keep_squares(squares),
                                  weft::column_scales(norm, hidden)));
  };
  const auto from_stream = [&](const bf16* weights, std::int64_t n, const auto& result, const auto& then) {
    return weft::gemm(weighted, weft::col_major(weights, hidden, n), result, options,
                      weft::chain(weft::rms_scales(squares, epsilon), then));
  };
  const auto rotary = weft::rotary<head_size>(rows(x.cosines, head_size / 2), rows(x.sines, head_size / 2),
                                              (layer.heads + layer.kv_heads) * head_size);

  weft::Status status = add_to_stream(x.attended, layer.out, layer.heads * head_size, layer.mlp_norm);
  if (status.ok()) status = from_stream(layer.gate_up, 2 * layer.inner, rows(x.inner, layer.inner), weft::swiglu());
  if (status.ok()) status = add_to_stream(x.inner, layer.down, layer.inner, layer.next_norm);
  if (status.ok()) status = from_stream(layer.next_qkv, layer.qkv_columns(), rows(x.qkv, layer.qkv_columns()), rotary);
  return status;
}

// The rest checks it, one token at a time and in float.
using Row = std::vector<float>;

Row linear(const Row& x, const example::DeviceArray<bf16>& weights, std::int64_t n) {
  Row y(static_cast<std::size_t>(n));
  for (std::int64_t i = 0; float& sum : y) {
    for (const float value : x) sum += value * weights.given(i++);
  }
  return y;
}

// Adds `update` to the stream, and gives the stream's norm.
Row add_and_normalise(Row& stream, const Row& update, const example::DeviceArray<bf16>& weights) {
  float mean = 0;
  for (std::size_t i = 0; i < stream.size(); ++i) {
    stream[i] += update[i];
    mean += stream[i] * stream[i] / static_cast<float>(stream.size());
  }
  Row normed = stream;
  for (std::int64_t i = 0; float& value : normed) value *= weights.given(i++) / std::sqrt(mean + epsilon);
  return normed;
}

// A product with these keeps the variance of its input.
std::vector<bf16> weights_of(std::int64_t n, std::int64_t k, std::uint64_t seed) {
  std::vector<bf16> weights = example::normal<bf16>(n * k, seed);
  for (bf16& weight : weights) weight = bf16(weight / std::sqrt(static_cast<float>(k)));
  return weights;
}

std::vector<float> of_angles(std::int64_t tokens, float (*function)(float)) {
  std::vector<float> values;
  for (std::int64_t position = 0; position < tokens; ++position) {
    for (int i = 0; i < head_size; i += 2) {
      values.push_back(function(static_cast<float>(position) * std::pow(5e5F, static_cast<float>(-i) / head_size)));
    }
  }
  return values;
}

int check(std::int64_t tokens) {
  Layer layer{.hidden = 256, .inner = 328, .heads = 2, .kv_heads = 1};
  const std::int64_t hidden = layer.hidden;
  const std::int64_t width = layer.heads * head_size;
  const example::DeviceArray out(weights_of(hidden, width, 1));
  const example::DeviceArray mlp_norm(example::normal<bf16>(hidden, 2));
  const example::DeviceArray gate_up(weights_of(2 * layer.inner, hidden, 3));
  const example::DeviceArray down(weights_of(hidden, layer.inner, 4));
  const example::DeviceArray next_norm(example::normal<bf16>(hidden, 5));
  const example::DeviceArray next_qkv(weights_of(layer.qkv_columns(), hidden, 6));
  layer.out = out.data();
  layer.mlp_norm = mlp_norm.data();
  layer.gate_up = gate_up.data();
  layer.down = down.data();
  layer.next_norm = next_norm.data();
  layer.next_qkv = next_qkv.data();

  const auto empty = [&](std::int64_t columns) {
    return std::vector<bf16>(static_cast<std::size_t>(tokens * columns));
  };
  const example::DeviceArray attended(example::normal<bf16>(tokens * width, 7));
  const example::DeviceArray cosines(of_angles(tokens, [](float angle) { return std::cos(angle); }));
  const example::DeviceArray sines(of_angles(tokens, [](float angle) { return std::sin(angle); }));
  const example::DeviceArray stream(example::normal<bf16>(tokens * hidden, 8));
  const example::DeviceArray qkv(empty(layer.qkv_columns()));
  const example::DeviceArray weighted(empty(hidden));
  const example::DeviceArray inner(empty(layer.inner));
  const example::DeviceArray squares(Row(static_cast<std::size_t>(weft::partial_sums_size(tokens, hidden))));
  const weft::Status status = transformer_layer(layer, {.tokens = tokens,
                                                        .attended = attended.data(),
                                                        .cosines = cosines.data(),
                                                        .sines = sines.data(),
                                                        .stream = stream.data(),
                                                        .qkv = qkv.data(),
                                                        .weighted = weighted.data(),
                                                        .inner = inner.data(),
                                                        .squares = squares.data()});

  std::vector<Row> streams;
  std::vector<Row> projected;
  for (std::int64_t token = 0; token < tokens; ++token) {
    const auto row_of = [&](const auto& matrix, std::int64_t columns) {
      Row row(static_cast<std::size_t>(columns));
      for (std::int64_t i = token * columns; float& value : row) value = matrix.given(i++);
      return row;
    };
    Row& own = streams.emplace_back(row_of(stream, hidden));
    const Row normed = add_and_normalise(own, linear(row_of(attended, width), out, hidden), mlp_norm);
    const Row both = linear(normed, gate_up, 2 * layer.inner);
    Row gated(both.size() / 2);
    for (std::size_t i = 0; i < gated.size(); ++i)
      gated[i] = both[i] / (1 + std::exp(-both[i])) * both[gated.size() + i];
    projected.push_back(
        linear(add_and_normalise(own, linear(gated, down, hidden), next_norm), next_qkv, layer.qkv_columns()));
  }
  const auto at = [](const std::vector<Row>& matrix, std::int64_t row, std::int64_t column) {
    return matrix[static_cast<std::size_t>(row)][static_cast<std::size_t>(column)];
  };
  const auto turned = [&](std::int64_t token, std::int64_t column) {
    constexpr int half = head_size / 2;
    if (column >= (layer.heads + layer.kv_heads) * head_size) return at(projected, token, column);
    const float other = at(projected, token, column ^ half) * sines.given(token * half + column % half);
    return at(projected, token, column) * cosines.given(token * half + column % half) +
           ((column & half) != 0 ? other : -other);
  };
  constexpr float tolerance = 0x1p-5F;
  std::printf("%d tokens, the stream and then QKV:\n", static_cast<int>(tokens));
  const auto updated = [&](std::int64_t token, std::int64_t column) { return at(streams, token, column); };
  const int verdict = example::verdict(status, stream, hidden, updated, tolerance);
  return verdict != 0 ? verdict : example::verdict(status, qkv, layer.qkv_columns(), turned, tolerance);
}

int main() {
  if (!example::find_device()) return example::skipped;
  const int verdict = check(3);
  return verdict != 0 ? verdict : check(150);
}
