// The last step of an expert layer: a token's result is the weighted sum of its experts' rows.
#pragma once

#include <cstdint>

#include <weft/kernel/launch.hpp>
#include <weft/operand/strided.hpp>
#include <weft/thread/threadwise_copy.hpp>

namespace weft::detail {

// A thread has one vector of one token, and adds in the order of the token's choices.
template <class T, class Weight>
struct CombineExperts {
  static constexpr int threads = 128;
  static constexpr int width = 16 / bytes_of<T>;
  static constexpr KernelTraits traits{.threads = threads, .starts_early = true};
  struct Shared {};

  StridedOperand<const T, true> products;  // Its rows are padded to whole vectors.
  const std::int32_t* rows;
  const Weight* weights;
  int top_k;
  Divisor vectors;  // in a row
  StridedOperand<T, true> y;

  WEFT_DEVICE void operator()(Shared&) const {
    release_next_kernel();
    wait_for_previous_kernel();
    const auto [token, vector] = divide(std::int64_t{block_index()} * threads + thread_index(), vectors);
    if (token >= y.outer) return;

    constexpr int batch = 8;
    Array<float, width> sums{};
    WEFT_NO_UNROLL
    for (int first = 0; first < top_k; first += batch) {
      Array<std::int32_t, batch> row;
      Array<Fragment<Weight, 1>, batch> weight;
      Array<Fragment<T, width>, batch> product;
      WEFT_UNROLL
      for (int i = 0; i < batch; ++i) {
        const bool wanted = first + i < top_k;
        const auto loaded = static_cast<std::int32_t>(load_global<4>(rows, token * top_k + first + i, wanted)[0]);
        row[i] = wanted ? loaded : -1;
        weight[i] = {load_global<sizeof(Weight)>(weights, token * top_k + first + i, wanted)};
      }
      WEFT_UNROLL
      for (int i = 0; i < batch; ++i) product[i] = load(window<16>(products, row[i], vector));
      WEFT_UNROLL
      for (int i = 0; i < batch; ++i) {
        const Array<float, width> values = values_of<float>(product[i]);
        WEFT_UNROLL
        for (int j = 0; j < width; ++j)
          sums[j] = multiply_add(values[j], static_cast<float>(weight[i].get(0)), sums[j]);
      }
    }
    if (y.takes_vectors(16)) {
      store(window<16>(y, token, vector), fragment_of<T>(sums));
    } else {
      store(window<0>(y, token, vector), fragment_of<T>(sums));
    }
  }

 private:
  template <int Alignment, class Operand>
  WEFT_DEVICE static auto window(const Operand& operand, std::int64_t row, std::int64_t vector) {
    return vector_window<width>(operand.template in_memory_order<Alignment>(), row, vector);
  }
};

}  // namespace weft::detail
