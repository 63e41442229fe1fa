// Test cases with their types, and the launchers that run a call on them.
//
// A call through the selector takes half a minute to compile. So a call runs under two configs, one for each staging of
// B, unless the build is thorough. Then it goes through the selector and its instances.
#pragma once

#include <string>
#include <vector>

#include <weft/gemm.hpp>

#include "test/harness/gemm_case.hpp"
#include "test/harness/property.hpp"

namespace weft::test {

#ifdef WEFT_THOROUGH
inline constexpr bool thorough = true;
#else
inline constexpr bool thorough = false;
#endif

using Property = PropertyTest;

inline constexpr Layout by_rows = Layout::row_major;
inline constexpr Layout by_columns = Layout::col_major;
inline constexpr Staging direct = Staging::direct;

template <class A, class B = A, class C = A, Layout LayoutA = by_rows, Layout LayoutB = by_columns,
          Layout LayoutC = by_rows>
struct TypedCase : GemmCase {
  explicit TypedCase(const CaseSpec& spec)
      : GemmCase({element_of<A>(), LayoutA}, {element_of<B>(), LayoutB}, {element_of<C>(), LayoutC}, spec) {}

  [[nodiscard]] auto a() const { return a_matrix().template view<const A, LayoutA>(); }
  [[nodiscard]] auto b() const { return b_matrix().template view<const B, LayoutB>(); }
  [[nodiscard]] auto c() const { return c_matrix().template view<C, LayoutC>(); }
  [[nodiscard]] auto all_a() const { return a_matrix().batch_of(a()); }
  [[nodiscard]] auto all_b() const { return b_matrix().batch_of(b()); }
  [[nodiscard]] auto all_c() const { return c_matrix().batch_of(c()); }
  [[nodiscard]] auto grouped_a() const { return grouped(a(), offsets().template data<const std::int32_t>()); }

  auto packed(const auto& view) {
    const auto result = pack(view, allocate(packed_size(view)));
    EXPECT_TRUE(succeeds(result.status()));
    return result.value();
  }
};

// Enough instances to meet each kernel within a few calls; on a GPU, all that it can run.
std::vector<Config> sample_of(const std::vector<Config>& instances);

template <Config shared_b, Config direct_b, class A, class B, class C, class Function = Identity>
std::vector<Launcher> launchers(const A& a, const B& b, const C& c, const Function& epilogue = {}) {
  std::vector<Launcher> all;
  if constexpr (thorough) {
    for (const Staging staging : {Staging::automatic, Staging::shared, direct}) {
      const auto run = [=](Options options) {
        options.b_staging = staging;
        options.fast_math = shared_b.fast_math;
        return gemm(a, b, c, options, epilogue);
      };
      all.push_back({detail::text("the selector with staging ", static_cast<int>(staging)), run, true});
    }
    for (const Config& config : sample_of(instances(a, b, c, epilogue))) {
      if (config.fast_math && !shared_b.fast_math) continue;
      all.push_back(
          {to_string(config), [=](const Options& options) { return gemm_with(config, a, b, c, options, epilogue); }});
    }
  } else {
    all.push_back({"a shared B", [=](const Options& options) { return gemm<shared_b>(a, b, c, options, epilogue); },
                   shared_b.alignment < 16});
    all.push_back({"a direct B", [=](const Options& options) { return gemm<direct_b>(a, b, c, options, epilogue); },
                   direct_b.alignment < 16});
  }
  return all;
}

// Under sm90 it has TMA, wgmma and a store that overlaps the next tile.
inline constexpr Config wide_shared{.tile = {64, 128, 64}, .b_staging = Staging::shared, .stages = 2};
inline constexpr Config small_shared{.tile = {32, 32, 64}, .b_staging = Staging::shared, .stages = 2};
inline constexpr Config small_direct{.tile = {16, 64, 64}, .b_staging = direct, .stages = 3, .ring = 2};
inline constexpr Config unaligned_direct{
    .tile = {32, 32, 32}, .b_staging = direct, .stages = 2, .ring = 2, .alignment = 2};

}  // namespace weft::test
