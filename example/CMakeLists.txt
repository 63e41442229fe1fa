set(examples gemm gemm_b_direct gemm_bias_gelu gemm_swiglu gemm_batched gemm_experts gemm_int8 gemm_int4
             convolution contraction own_epilogue own_tile_map own_kernel tutorial)
set(tile_layer_examples own_gemm attention)

# On the emulator they take longer to optimise or instrument than to run, and the tests do both.
set(WEFT_SANITIZE OFF)

foreach(backend IN LISTS WEFT_BACKENDS)
  set(chosen "")
  if(backend IN_LIST weft_newest_backends)
    set(chosen ${examples} ${tile_layer_examples})
    # They compile several of the selector's lists, and test/operations has the same for AMD.
    if(NOT backend STREQUAL "gfx942" OR WEFT_THOROUGH_TESTS)
      list(APPEND chosen expert_layer transformer_layer deepseek_layer gpt_oss_layer)
    endif()
  elseif(backend MATCHES "^sm(80|120)$")
    # Without wgmma and multicast, and without TMA too, the tile layer is other code.
    set(chosen ${tile_layer_examples})
  endif()
  foreach(example IN LISTS chosen)
    # The README's program makes the same slow call, and test/package compiles that.
    if(example STREQUAL "gemm" AND backend STREQUAL "cuda" AND cuda IN_LIST WEFT_ABSENT_GPUS)
      continue()
    endif()
    weft_program_name(${example} ${backend} program)
    add_executable(${program})
    weft_build_for(${backend} ${program} ${example}.cu)
    target_compile_options(${program} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
    add_test(NAME ${backend}.example.${example} COMMAND ${program})
    set_tests_properties(${backend}.example.${example} PROPERTIES LABELS ${backend} SKIP_RETURN_CODE 77)
    if(backend IN_LIST weft_gpu_backends)
      if(backend STREQUAL "hip" AND hip IN_LIST WEFT_ABSENT_GPUS)
        list(GET CMAKE_HIP_ARCHITECTURES -1 newest)
        set_property(TARGET ${program} PROPERTY HIP_ARCHITECTURES ${newest})
      endif()
      weft_expect_no_gpu(${backend}.example.${example}_without_a_gpu 77 ${program})
    endif()
  endforeach()
endforeach()
