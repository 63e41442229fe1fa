# Each common mistake in a call gives one short error, which names what to change.

# The call is compiled for the emulated sm90, and by nvcc too for each architecture that follows it.
function(weft_expect_mistake name pattern call)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/mistakes/${name}.cu)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/mistake.cu.in ${source} @ONLY)
  set(pattern "error[^\n]*${pattern}")
  if(sm90 IN_LIST WEFT_BACKENDS)
    weft_expect_one_error(sm90.build.${name} ${pattern} ${weft_check_syntax} ${source})
  endif()
  if(cuda IN_LIST WEFT_BACKENDS)
    foreach(arch IN LISTS ARGN)
      weft_expect_one_error(cuda.build.${name} ${pattern} ${CMAKE_CUDA_COMPILER} -arch=${arch} -c ${source} -o ${name}.o)
    endforeach()
  endif()
endfunction()

if(sm90 IN_LIST WEFT_BACKENDS)
  add_test(NAME sm90.build.config_rules COMMAND ${weft_check_syntax} -std=c++20 -I${PROJECT_SOURCE_DIR}/include
                                                ${CMAKE_CURRENT_LIST_DIR}/config_rules.cu)
  set_tests_properties(sm90.build.config_rules PROPERTIES LABELS build)
endif()

# config_rules.cu has the rules of a Config one by one. These show that an error is all that comes of breaking one.
weft_expect_mistake(odd_tile "Config::tile.m must" "gemm<Config{.tile = {100, 128, 64}}>(a, b, c)" sm_90a)
weft_expect_mistake(tile_without_k "Config::tile.k must" "gemm<Config{.tile = {128, 128}, .stream_k = true}>(a, b, c)")
weft_expect_mistake(tile_over_registers "Config::tile has more acc" "gemm<Config{.tile = {256, 256, 64}}>(a, b, c)")
weft_expect_mistake(odd_warps "Config::warps.m must" "gemm<Config{.warps = {3, 1, 1}}>(a, b, c)")
weft_expect_mistake(one_stage "Config::stages must" "gemm<Config{.stages = 1}>(a, b, c)")
weft_expect_mistake(odd_ring "Config::ring must be even" "gemm<Config{.ring = 3}>(a, int4_b, c)")
weft_expect_mistake(tma_for_images "Config::main_loop must"
                    "gemm<Config{.main_loop = MainLoop::warp_specialised}>(im2col<4>(a.data, {}), b, c)")

weft_expect_mistake(shorts "A's elements" "gemm(Rows<short>{}, Rows<short>{}, Rows<short>{})")
weft_expect_mistake(doubles_into_float "must be double" "gemm(Rows<double>{}, Rows<double>{}, Rows<float>{})")
weft_expect_mistake(floats_into_double "the epilogue must give doubles"
                    "gemm(Rows<double>{}, Rows<double>{}, Rows<double>{}, {}, Gelu{})")
weft_expect_mistake(mixed_inputs "A and B must have the same" "gemm(Rows<f16>{}, b, c)" sm_80)
weft_expect_mistake(wrong_c "C's elements" "gemm<Config{}>(a, b, Rows<f16>{})")
weft_expect_mistake(const_c "C is written" "gemm(a, b, a)")
weft_expect_mistake(pointers "A must be a view" "gemm(a.data, b.data, c.data)")
weft_expect_mistake(packed_a "A cannot be packed" "gemm(packed_b, b, c)")
weft_expect_mistake(unbatched_c "C must be batched" "gemm(batched(a, 2), b, c)")
weft_expect_mistake(gathered_c "only A takes gather" "gemm(a, b, gather(c, nullptr, 1))")
weft_expect_mistake(k_groups_by_rows "A must be one column-major" "gemm(grouped_along_k(a, nullptr), a, batched(c, 2))")
weft_expect_mistake(scaled_halves "must be fp8 when one is block_scaled" "gemm(block_scaled(a, Rows<float>{}), b, c)")
weft_expect_mistake(packed_scales "would lose these block scales" "pack(block_scaled(b, Rows<float>{}), {}).status()")
weft_expect_mistake(grouped_scales "block_scaled comes last"
                    "gemm(grouped(block_scaled(a, Rows<float>{}), nullptr), batched(b, 2), c)")
weft_expect_mistake(types_and_config "C is written" "gemm<Config{.tile = {100}}>(a, b, a)")

weft_expect_mistake(functor_without_tensor "the epilogue's functor needs" "gemm(a, b, c, {}, TakesTwo{})")
weft_expect_mistake(bad_link "the epilogue's functor needs" "gemm(a, b, c, {}, chain(bias(a.data, 1), TakesTwo{}))"
                    sm_90a)
weft_expect_mistake(bad_gate "the epilogue's gate" "gemm(a, b, c, {}, gated(Relu{}))")
weft_expect_mistake(floats_into_int32 "the epilogue must give integers"
                    "gemm(Rows<std::int8_t>{}, Columns<std::int8_t>{}, Rows<std::int32_t>{}, {}, Gelu{})")
weft_expect_mistake(gated_list "the epilogue cannot be gated"
                    "grouped_gemm<Rows<bf16>, Rows<bf16>, Rows<bf16>>(nullptr, 1, {}, swiglu())")
weft_expect_mistake(two_gates "at most one gate" "gemm<Config{}>(a, b, c, {}, chain(swiglu(), swiglu()))")
weft_expect_mistake(const_output "an output is a matrix that is not const" "gemm<Config{}>(a, b, c, {}, keep(a))")
weft_expect_mistake(functor_on_tiles "the function of on_tiles needs" "gemm(a, b, c, {}, on_tiles(TakesTwo{}))")
weft_expect_mistake(rows_of_a_subtile "has only a part of C's rows"
                    "gemm(a, b, c, {}, on_tiles(Centre{}))")
weft_expect_mistake(tile_within_head "Config::tile.n must be a multiple of the columns"
                    "gemm<Config{.tile = {128, 64, 64}}>(a, b, c, {}, rotary<128>(a, a, 128))")

weft_expect_mistake(odd_mma "an Mma's Tile.m must" "launch<Square<Mma<bf16, Shape{100, 128, 64}, 4>>>({}, a)")
weft_expect_mistake(mma_over_registers "does not fit the registers"
                    "launch<Square<Mma<bf16, Shape{256, 256, 64}, 4>>>({}, a)")
weft_expect_mistake(shared_too_large "a kernel's Shared is larger" "launch<Square<Small, 64, 40>>({}, a)")
weft_expect_mistake(source_of_another_layout "a TileSource takes" "launch<Square<Small>>({}, b)")

if(cuda IN_LIST WEFT_BACKENDS)
  add_test(NAME cuda.build.device_functors
           COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include -arch=sm_80 --extended-lambda -c
                   ${CMAKE_CURRENT_LIST_DIR}/device_functors.cu -o device_functors.o)
  set_tests_properties(cuda.build.device_functors PROPERTIES LABELS build)
endif()

# A later -std replaces an earlier one.
file(GLOB root_headers RELATIVE ${PROJECT_SOURCE_DIR}/include/weft ${PROJECT_SOURCE_DIR}/include/weft/*.hpp)
foreach(header IN LISTS root_headers)
  cmake_path(GET header STEM name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/mistakes/${name}_in_cxx17.cu)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include <weft/${header}>\nweft::Status status;\n")
  if(sm90 IN_LIST WEFT_BACKENDS)
    weft_expect_one_error(sm90.build.${name}_in_cxx17 "error[^\n]*-std=c[+][+]20" ${weft_check_syntax} -std=c++17 ${source})
  endif()
endforeach()
