// Policies that Weft would have to ignore. Each value of MISTAKE must give one error.
#include <weft/gemm.hpp>

template <weft::Config config, class Element>
struct WithoutBarriers : weft::detail::Multistage<config> {};

struct Parts : weft::Policies {
#if MISTAKE == 1
  using TilesInRows = weft::PersistentWalk<weft::RowMajorOrder>;
#elif MISTAKE == 2
  using TileMap = weft::PersistentWalk<weft::RowMajorOrder>;
  template <weft::Config config, class Element>
  using Pipline = WithoutBarriers<config, Element>;
#elif MISTAKE == 3
  using TileMap = weft::PersistentWalk<weft::RowMajorOrder>;
#else
  template <weft::Config config, class Element>
  using Pipeline = WithoutBarriers<config, Element>;
#endif
};

constexpr weft::Config config{.tile = {64, 64, 64}};

weft::Status call(weft::Matrix<weft::bf16, weft::Layout::row_major> x) {
#if MISTAKE == 3
  return weft::gemm<config, Parts>(weft::grouped(x, nullptr), weft::batched(x, 2), x);
#else
  return weft::gemm<config, Parts>(x, x, x);
#endif
}
