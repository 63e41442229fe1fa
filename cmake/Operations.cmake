# Which operations a build instantiates. An operation is named <input>_<output>_<A>_<B>_<C>.

set(WEFT_OPERATIONS "pairwise" CACHE STRING "pairwise, all, or a list such as bf16_bf16_row_col_row")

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

# HIP compiles each of these once for each architecture.
set(weft_pairwise_hip bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_float_col_row_col)

# AMD's two emulated targets run the same kernels, so only between them do they meet every type and layout.
set(weft_pairwise_gfx90a bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_float_col_row_col)
set(weft_pairwise_gfx942 bf16_bf16_row_col_row bf16_bf16_row_packed_row f16_f16_col_packed_row bf16_float_row_row_col)

# For the same reason, a sample builds the examples and the profiler's unit tests for only one of the two.
set(weft_sampled_backends ${WEFT_BACKENDS})
if(WEFT_OPERATIONS STREQUAL "pairwise" AND gfx942 IN_LIST WEFT_BACKENDS)
  list(REMOVE_ITEM weft_sampled_backends gfx90a)
endif()

function(weft_all_operations result)
  set(all "")
  foreach(types bf16_bf16 bf16_float f16_f16 f16_float)
    foreach(a row col)
      foreach(b row col packed)
        list(APPEND all ${types}_${a}_${b}_row ${types}_${a}_${b}_col)
      endforeach()
    endforeach()
  endforeach()
  set(${result} ${all} PARENT_SCOPE)
endfunction()

function(weft_operations backend result)
  weft_all_operations(all)
  if(WEFT_OPERATIONS STREQUAL "pairwise")
    set(chosen ${weft_pairwise_${backend}})
  elseif(WEFT_OPERATIONS STREQUAL "all")
    set(chosen ${all})
  else()
    set(chosen ${WEFT_OPERATIONS})
    list(REMOVE_DUPLICATES chosen)
    set(unknown ${chosen})
    list(REMOVE_ITEM unknown ${all})
    if(unknown OR NOT chosen)
      message(FATAL_ERROR "WEFT_OPERATIONS holds '${unknown}'. It takes pairwise, all, or a list of names of the form "
                          "<bf16|f16>_<the same|float>_<row|col>_<row|col|packed>_<row|col>.")
    endif()
  endif()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Generates the translation unit that instantiates one operation.
function(weft_operation_source operation result)
  string(REPLACE "_" ";" parts ${operation})
  list(POP_FRONT parts input output a b c)
  set(source ${PROJECT_BINARY_DIR}/operations/${operation}.cu)
  configure_file(${PROJECT_SOURCE_DIR}/instances/operation.cu.in ${source} @ONLY)
  set(${result} ${source} PARENT_SCOPE)
endfunction()
