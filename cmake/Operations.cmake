# Which operations a build instantiates. An operation is named <input>_<output>_<A>_<B>_<C>[_<variant>].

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

# HIP compiles each of these once for each architecture.
set(weft_pairwise_hip bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_float_col_row_col)

# That is also enough for a CUDA build that is only compiled: it still meets every type and every layout.
if(cuda IN_LIST WEFT_ABSENT_GPUS)
  set(weft_pairwise_cuda ${weft_pairwise_hip})
endif()
list(APPEND weft_pairwise_cuda bf16_bf16_row_int4g128_row)

# AMD's two emulated targets run the same kernels, so only between them do they meet every type and layout.
set(weft_pairwise_gfx90a bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_float_col_row_col)
set(weft_pairwise_gfx942 bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_f16_col_packed_row bf16_float_row_row_col)

# In a sample, each vendor's older emulated target runs the kernels' tests. The examples, and the tests of the
# instructions, the emulator, the profiler and the further operations, are left to the newer.
set(weft_newest_backends ${WEFT_BACKENDS})
if(WEFT_OPERATIONS STREQUAL "pairwise" AND gfx942 IN_LIST WEFT_BACKENDS)
  list(REMOVE_ITEM weft_newest_backends gfx90a)
endif()
if(WEFT_OPERATIONS STREQUAL "pairwise" AND sm90 IN_LIST WEFT_BACKENDS)
  list(REMOVE_ITEM weft_newest_backends sm80)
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
  bf16_bf16_row_int4g128_row
  f16_f16_row_int8g0z_row_experts
  bf16_float_col_e4m3g32_col)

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

# Sets input, output, a, b, c, variant and quantisation in the caller's scope, or stops at a name that is not valid.
function(weft_parse_operation given)
  set(name "${given}")
  set(quantisation "")
  if(name MATCHES "^(b?f16_.+)_(int4|int8|e4m3)g(0|32|64|128)(z?)_((row|col)(_[^lc].*)?)$")
    set(name ${CMAKE_MATCH_1}_packed_${CMAKE_MATCH_5})
    string(REPLACE z ", true" zero_points "${CMAKE_MATCH_4}")
    set(quantisation ", Quantisation{Codes::${CMAKE_MATCH_2}, ${CMAKE_MATCH_3}${zero_points}}")
  endif()
  set(layouts "(row|col)_(row|col|packed)_(row|col)")
  set(variants "bias_gelu|swiglu|tensor_scales|vector_scales|batched|experts|list|conv")
  set(types "bf16_bf16|f16_f16|(bf16|f16|float)_float|int8_int32|(int8|(e4m3|e5m2)(_fnuz)?)_(bf16|f16|float)")
  set(impossible "int32_.*_(bias_gelu|swiglu|scales)$|_(col_[a-z]+_row|col)_(experts|list|conv)$")
  if(NOT name MATCHES "^(${types})_[rc]" OR name MATCHES "${impossible}" OR
     NOT name MATCHES "^([a-z0-9]+|[a-z0-9]+_fnuz)_([a-z0-9]+)_${layouts}(_(${variants}))?$")
    message(FATAL_ERROR "WEFT_OPERATIONS holds '${given}'. It takes pairwise, all, or a list of names of the form "
                        "<input>_<output>_<row|col>_<row|col|packed|int4g128 and the like>_<row|col>[_<${variants}>]. "
                        "docs/profiler.md tells which types, layouts and variants go together.")
  endif()
  set(input ${CMAKE_MATCH_1})
  set(output ${CMAKE_MATCH_2})
  set(a ${CMAKE_MATCH_3})
  set(b ${CMAKE_MATCH_4})
  set(c ${CMAKE_MATCH_5})
  set(variant "${CMAKE_MATCH_7}")
  if(NOT variant)
    set(variant plain)
  endif()
  return(PROPAGATE input output a b c variant quantisation)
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
    foreach(operation IN LISTS chosen)
      weft_parse_operation(${operation})
    endforeach()
  endif()
  if(NOT backend STREQUAL "sm90" AND NOT (backend STREQUAL "cuda" AND 90a IN_LIST WEFT_CUDA_ARCHITECTURES))
    list(FILTER chosen EXCLUDE REGEX "^e[45]m[23]_(b?f16|float)_")
  endif()
  if(NOT backend STREQUAL "gfx942" AND NOT (backend STREQUAL "hip" AND CMAKE_HIP_ARCHITECTURES MATCHES "gfx942"))
    list(FILTER chosen EXCLUDE REGEX "_fnuz_")
  endif()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Generates the translation unit that instantiates one operation.
function(weft_operation_source operation result)
  weft_parse_operation(${operation})
  list(TRANSFORM input REPLACE "^int.+" "std::\\0_t")
  list(TRANSFORM output REPLACE "^int.+" "std::\\0_t")
  set(source ${PROJECT_BINARY_DIR}/operations/${operation}.cu)
  configure_file(${PROJECT_SOURCE_DIR}/support/operations/operation.cu.in ${source} @ONLY)
  set(${result} ${source} PARENT_SCOPE)
endfunction()
