# Which operations a build instantiates.

include(${CMAKE_CURRENT_LIST_DIR}/OperationNames.cmake)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${weft_grammar_file})

set(WEFT_OPERATIONS "pairwise" CACHE STRING "pairwise, all, or a list such as bf16_bf16_row_col_row")
set(WEFT_ABSENT_GPUS "" CACHE STRING "cuda, hip or both, if their programs will not run. A sample then builds less of them")

# Every two choices of type and layout meet in one of these. The first two are a linear layer, plain and packed.
set(weft_pairwise_cuda
  bf16_bf16_row_col_row
  bf16_bf16_row_packed_row
  bf16_bf16_col_row_col
  bf16_float_row_packed_col
  f16_f16_row_col_row
  f16_f16_col_packed_row
  f16_float_col_col_col
  f16_float_row_row_row)

# The emulated targets share that list so that each still meets every type and every layout.
set(weft_pairwise_sm80 bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_float_col_col_col f16_float_row_row_row)
set(weft_pairwise_sm90
  bf16_bf16_row_col_row bf16_bf16_row_packed_row bf16_bf16_col_row_col bf16_float_row_packed_col f16_f16_col_packed_row)

# The cheapest way to take the profiler through groups, 8-bit data, an epilogue and a quantised B.
list(APPEND weft_pairwise_sm80 int8_int32_row_packed_row_list bf16_bf16_row_int4g64z_row_swiglu)

# Ada's list differs from sm80's only for fp8.
set(weft_pairwise_sm89 e4m3_bf16_row_col_row)
set(weft_pairwise_sm90_plain bf16_bf16_row_col_row f16_f16_row_int8g64z_row)
set(weft_pairwise_sm120 bf16_float_col_row_row bf16_bf16_row_int4g128_row e4m3_bf16_row_blocks_row)
set(weft_pairwise_gfx950
  bf16_bf16_row_col_row f16_float_col_row_row bf16_bf16_row_int4g128_row e4m3_bf16_row_col_row int8_int32_row_packed_row)

# Float and double have lists of their own.
list(APPEND weft_pairwise_sm90 float_float_row_col_row double_double_row_col_row)
list(APPEND weft_pairwise_gfx950 double_double_row_col_row)

# HIP compiles each of these once for each architecture.
set(weft_pairwise_hip bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_float_col_row_col)

# That is also enough for a CUDA build that is only compiled: it still meets every type and every layout.
if(cuda IN_LIST WEFT_ABSENT_GPUS)
  set(weft_pairwise_cuda ${weft_pairwise_hip})
endif()
list(APPEND weft_pairwise_cuda bf16_bf16_row_int4g128_row float_float_row_col_row double_double_row_col_row)
list(APPEND weft_pairwise_hip bf16_bf16_row_int4g128_row)

# AMD's two emulated targets run the same kernels, so only between them do they meet every type and layout.
set(weft_pairwise_gfx90a bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_float_col_row_col)
set(weft_pairwise_gfx942 bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_f16_col_packed_row bf16_float_row_row_col)

# In a sample, each vendor's older emulated target runs the kernels' tests. The examples, and the tests of the
# instructions, the emulator, the profiler and the further operations, are left to the newer.
set(weft_newest_backends ${WEFT_BACKENDS})
list(REMOVE_ITEM weft_newest_backends ${weft_further_targets})
if(WEFT_OPERATIONS STREQUAL "pairwise" AND gfx942 IN_LIST WEFT_BACKENDS)
  list(REMOVE_ITEM weft_newest_backends gfx90a)
endif()
if(WEFT_OPERATIONS STREQUAL "pairwise" AND sm90 IN_LIST WEFT_BACKENDS)
  list(REMOVE_ITEM weft_newest_backends sm80)
endif()

# test/operations and the selector's examples are the slowest to compile. So a sample with both vendors emulates them for
# AMD under the sanitizers, and else for NVIDIA.
set(weft_spared_backend "")
if(NOT WEFT_THOROUGH_TESTS AND sm90 IN_LIST WEFT_BACKENDS AND gfx942 IN_LIST WEFT_BACKENDS)
  if(WEFT_SANITIZE)
    set(weft_spared_backend sm90)
  else()
    set(weft_spared_backend gfx942)
  endif()
endif()

# What `all` holds beyond the plain 16-bit operations: one for each variant and type.
set(weft_further_operations
  bf16_bf16_row_col_row_bias_gelu
  bf16_bf16_row_col_row_swiglu
  bf16_bf16_row_col_row_batched
  bf16_bf16_row_packed_row_experts
  bf16_bf16_row_col_row_list
  bf16_bf16_row_col_row_conv
  e4m3_bf16_row_col_row_tensor_scales
  e4m3_fnuz_bf16_row_col_row_tensor_scales
  e5m2_float_row_col_row
  e5m2_fnuz_float_row_col_row
  int8_int32_row_col_row
  int8_bf16_row_col_row_vector_scales
  float_float_row_col_row
  double_double_row_col_row
  bf16_bf16_row_int4g128_row
  f16_f16_row_int8g0z_row_experts
  bf16_float_col_e4m3g32_col
  bf16_bf16_row_mxfp4_row_experts
  f16_f16_row_nvfp4_row
  e4m3_bf16_row_int4g128_row
  e4m3_bf16_row_blocks_row
  e4m3_fnuz_bf16_row_blocks_row_experts)

function(weft_all_operations result)
  set(all "")
  foreach(types bf16_bf16 bf16_float f16_f16 f16_float)
    foreach(a row col)
      foreach(b row col packed)
        list(APPEND all ${types}_${a}_${b}_row ${types}_${a}_${b}_col)
      endforeach()
    endforeach()
  endforeach()
  set(${result} ${all} ${weft_further_operations} PARENT_SCOPE)
endfunction()

# A back end leaves out the fp8 formats that its hardware lacks, so one list serves them all.
function(weft_operations backend result)
  if(WEFT_OPERATIONS STREQUAL "pairwise")
    set(chosen ${weft_pairwise_${backend}})
  elseif(WEFT_OPERATIONS STREQUAL "all")
    weft_all_operations(chosen)
  else()
    set(chosen ${WEFT_OPERATIONS})
    list(REMOVE_DUPLICATES chosen)
    if(NOT chosen)
      weft_parse_operation("")
    endif()
  endif()

  set(targets ${backend})
  if(backend IN_LIST weft_further_targets OR
     (backend STREQUAL "cuda" AND ";${WEFT_CUDA_ARCHITECTURES}" MATCHES ";(89|90|1[0-9][0-9])"))
    set(targets sm90)
  elseif(backend STREQUAL "hip")
    string(REPLACE gfx950 sm90 targets "${CMAKE_HIP_ARCHITECTURES}")  # They have the same fp8.
    list(TRANSFORM targets REPLACE ":.*" "")
  endif()
  foreach(operation IN LISTS chosen)
    weft_parse_operation(${operation})
    if(weft_element_${input}_target AND NOT weft_element_${input}_target IN_LIST targets)
      list(REMOVE_ITEM chosen ${operation})
    endif()
  endforeach()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Generates the translation unit that instantiates one operation.
function(weft_operation_source operation result)
  weft_parse_operation(${operation})
  set(quantisation "")
  if(codes MATCHES fp4)
    set(quantisation ", ${codes}_codes")
  elseif(codes)
    string(REPLACE z ", true" zero_points "${zero_points}")
    set(quantisation ", Quantisation{Codes::${codes}, ${group_size}${zero_points}}")
  endif()
  list(TRANSFORM input REPLACE "^int.+" "std::\\0_t")
  list(TRANSFORM output REPLACE "^int.+" "std::\\0_t")
  set(source ${PROJECT_BINARY_DIR}/operations/${operation}.cu)
  configure_file(${PROJECT_SOURCE_DIR}/support/operations/operation.cu.in ${source} @ONLY)
  set(${result} ${source} PARENT_SCOPE)
endfunction()
