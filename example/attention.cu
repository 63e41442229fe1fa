// Fused attention from the tile layer: o = softmax(q * transpose(k) / sqrt(128)) * v, for heads of any length.
//
// The scores never leave the registers. A block takes 128 queries and goes through the keys, keeping each query's
// largest score and sum of weights so far, and rescaling its output when the largest grows.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include <weft/kernel.hpp>

#include "support.hpp"

using weft::bf16;

constexpr int head_size = 128;

template <bool Causal>
struct Attention {
  static constexpr int queries = 128;
  static constexpr int keys = weft::default_target == weft::Target::sm90 ? 128 : 32;
  static constexpr int stages = weft::max_shared_bytes > 64 * 1024 ? 2 : 1;

  using Roles = weft::Roles<8>;
  using Scores = weft::Mma<bf16, weft::Shape{queries, keys, head_size}, Roles::consumers>;
  using Output = weft::Mma<bf16, weft::Shape{queries, head_size, keys}, Roles::consumers>;
  using QueryTile = weft::SharedTile<bf16, queries, head_size>;
  using KeyTile = weft::SharedTile<bf16, keys, head_size>;
  using Sink = weft::TileSink<Output, bf16, weft::Layout::row_major,
                              stages == 2 ? weft::Staging::shared : weft::Staging::direct>;
  using PerQuery = typename Scores::Accumulator::PerRow;

  struct Shared {
    typename Sink::Buffers o;
    weft::StageRing<QueryTile, 1> q;
    weft::StageRing<KeyTile, stages> k;
    weft::StageRing<KeyTile, stages> v;
  };

  static constexpr weft::KernelTraits traits{.threads = Roles::threads};

  // The softmax of a row that arrives a block of keys at a time.
  struct Softmax {
    static constexpr float to_exponent = 0.12751743F;  // log2(e) / sqrt(head_size)

    PerQuery largest = PerQuery::filled(-INFINITY);
    PerQuery total = PerQuery::filled(0);

    // Turns scores into weights, and gives the factor by which the earlier weights shrink.
    WEFT_DEVICE PerQuery update(typename Scores::Accumulator& scores) {
      const PerQuery now = largest.map([](float old, float x) { return weft::Max{}(old, x * to_exponent); },
                                       scores.reduce_rows(weft::Max{}));
      const PerQuery factor = largest.map([](float old, float x) { return weft::fast_exp2(old - x); }, now);
      scores = scores.map([](float x, float top) { return weft::fast_exp2(x * to_exponent - top); }, now);
      total = total.map([](float old, float by, float more) { return old * by + more; }, factor,
                        scores.reduce_rows(weft::Add{}));
      largest = now;
      return factor;
    }
  };

  weft::TileSource<QueryTile> q;
  weft::TileSource<KeyTile> k;
  weft::TileSource<KeyTile> v;
  Sink o;
  int length;
  int query_tiles;  // of a head
  int tiles;

  // Calls function(head, query tile, blocks of keys) for this block's tiles. A causal tile's work grows with its
  // number, so every other wave runs backwards, which evens out the blocks' totals.
  template <class Function>
  WEFT_DEVICE void for_each_tile(const Function& function) const {
    for (int wave = 0; wave * weft::block_count() < tiles; ++wave) {
      const int place = wave % 2 == 0 ? weft::block_index() : weft::block_count() - 1 - weft::block_index();
      const int i = wave * weft::block_count() + place;
      const int tile = query_tiles - 1 - i % query_tiles;
      const int seen = Causal && (tile + 1) * queries < length ? (tile + 1) * queries : length;
      if (i < tiles) function(i / query_tiles, tile, (seen + keys - 1) / keys);
    }
  }

  WEFT_DEVICE void mask(typename Scores::Accumulator& scores, int tile, int block) const {
    const int keys_left = length - block * keys;
    const int lead = Causal ? tile * queries - block * keys : keys;  // of the first query over the first key
    if (keys_left >= keys && lead >= keys) return;
    scores.visit([&](int query, int key, float& score) {
      if (key >= keys_left || (Causal && key > query + lead)) score = -INFINITY;
    });
  }

  WEFT_DEVICE void consume(Shared& shared, auto& q_ring, auto& k_ring, auto& v_ring) const {
    auto writer = o.writer(shared.o);
    Scores scores;
    Output output;
    for_each_tile([&](int head, int tile, int blocks) {
      Softmax softmax;
      auto query = q_ring.next();
      auto key = k_ring.next();
      scores.multiply(*query, *key);
      auto& first = scores.wait();
      key.release();
      mask(first, tile, 0);
      softmax.update(first);
      auto weights = Output::as_operand(first);
      output.clear();

      // Each block's scores are made while the previous block's weights multiply their values.
      for (int block = 1; block < blocks; ++block) {
        key = k_ring.next();
        scores.multiply(*query, *key);
        auto value = v_ring.next();
        output.accumulate(weights, value->transposed());

        auto& next = scores.wait(output);
        key.release();
        mask(next, tile, block);
        const PerQuery factor = softmax.update(next);
        auto& sum = output.wait();
        value.release();
        sum = sum.map(weft::Multiply{}, factor);
        weights = Output::as_operand(next);
      }
      query.release();

      auto value = v_ring.next();
      output.accumulate(weights, value->transposed());
      const PerQuery share = softmax.total.map([](float total) { return 1 / total; });
      const auto& sum = output.wait();
      value.release();
      writer.store(sum.map(weft::Multiply{}, share), {tile, 0, head});
    });
  }

  WEFT_DEVICE void operator()(Shared& shared) const {
    const auto produce = [&](auto& q_ring, auto& k_ring, auto& v_ring) {
      for_each_tile([&](int head, int tile, int blocks) {
        q_ring.fill([&](QueryTile& stage, auto& load) { load(stage, q, {tile, 0, head}); });
        for (int block = 0; block < blocks; ++block) {
          k_ring.fill([&](KeyTile& stage, auto& load) { load(stage, k, {block, 0, head}); });
          v_ring.fill([&](KeyTile& stage, auto& load) { load(stage, v, {block, 0, head}); });
        }
      });
    };
    Roles::specialise(produce, [&](auto&... rings) { consume(shared, rings...); }, shared.q, shared.k, shared.v);
  }
};

// Each tensor is (heads, length, 128), where the heads of all sequences follow one another.
template <bool Causal>
weft::Status attention(const bf16* q, const bf16* k, const bf16* v, bf16* o, int heads, int length,
                       weft::Stream stream = nullptr) {
  const auto view = [&](auto* data) { return weft::batched(weft::row_major(data, length, head_size), heads); };
  const int query_tiles = (length + Attention<Causal>::queries - 1) / Attention<Causal>::queries;
  const int tiles = heads * query_tiles;
  return weft::launch<Attention<Causal>>({.blocks = tiles, .persistent = true, .stream = stream}, view(q), view(k),
                                         view(v), view(o), length, query_tiles, tiles);
}

// Checks every `stride`th element against the definition. The time is printed if there is a GPU.
template <bool Causal>
int check(int heads, int length, int stride) {
  const std::int64_t size = std::int64_t{heads} * length * head_size;
  const example::DeviceArray q(example::normal<bf16>(size, 1));
  const example::DeviceArray k(example::normal<bf16>(size, 2));
  const example::DeviceArray v(example::normal<bf16>(size, 3));
  const example::DeviceArray o(std::vector<bf16>(static_cast<std::size_t>(size)));

  std::int64_t weighted_row = -1;
  std::vector<double> weights;
  const auto expected = [&](std::int64_t row, std::int64_t column) {
    const std::int64_t first = row - row % length;
    if (weighted_row != row) {
      weights.clear();
      for (std::int64_t key = first; key < (Causal ? row + 1 : first + length); ++key) {
        weights.push_back(std::exp(example::dot(q, row, k, key, head_size) / std::sqrt(double{head_size})));
      }
      weighted_row = row;
    }
    double sum = 0;
    double total = 0;
    for (std::int64_t key = first; const double weight : weights) {
      sum += weight * v.given(key++ * head_size + column);
      total += weight;
    }
    return sum / total;
  };

  const auto call = [&] { return attention<Causal>(q.data(), k.data(), v.data(), o.data(), heads, length); };
  std::printf("%d heads of %d, %s: ", heads, length, Causal ? "causal" : "full");
  const int verdict = example::verdict(call(), o, head_size, expected, 0x1p-7F, stride);
  if (verdict == 0 && stride > 1) example::print_time(call, (Causal ? 2.0 : 4.0) * static_cast<double>(size) * length);
  return verdict;
}

int main() {
  if (!example::find_device()) return example::skipped;
  int failures = check<false>(2, 1, 1) + check<false>(1, 150, 1) + check<true>(1, 270, 1);
  if (example::has_gpu) {
    failures += check<false>(70, 300, 1) + check<true>(70, 300, 1);
    failures += check<false>(4 * 32, 4096, 100003) + check<true>(4 * 32, 4096, 100003);
  }
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
