# Tells script/run which operation the profiler's options ask for:
#   cmake -P ChooseOperation.cmake option--type=e4m3 option--pack-b= ...
# It prints the operation's name and, if only one target has its types, that target. The word before each option keeps
# CMake from taking it for one of its own.
cmake_minimum_required(VERSION 3.25...4.1)
include(${CMAKE_CURRENT_LIST_DIR}/OperationNames.cmake)

# Each option becomes a variable of its own name. These are the profiler's defaults.
set(--type bf16)
set(--layout-a row)
set(--layout-b col)
set(--layout-c row)
set(--group-size 128)
foreach(index RANGE ${CMAKE_ARGC})
  if("${CMAKE_ARGV${index}}" MATCHES "^option(--[a-z-]+)=(.*)$")
    string(TOLOWER "${CMAKE_MATCH_2}" ${CMAKE_MATCH_1})
  endif()
endforeach()

set(variant "")
foreach(name IN LISTS weft_variants)
  set(option "${weft_variant_${name}_option}")
  if(option STREQUAL "--epilogue" AND DEFINED --epilogue)
    string(REPLACE "-" "_" variant "${--epilogue}")
  elseif(DEFINED "${option}")
    set(variant ${name})
  endif()
endforeach()

if(NOT DEFINED --out-type)
  set(outputs "${weft_element_${--type}_outputs}")
  list(REMOVE_ITEM outputs "" ${weft_variant_${variant}_excludes})
  list(POP_FRONT outputs --out-type)
endif()

set(b "${--layout-b}")
if(DEFINED --block-scales)
  set(b blocks)
elseif("${--b-type}" MATCHES fp4)
  set(b "${--b-type}")
elseif(DEFINED --b-type)
  set(b "${--b-type}g${--group-size}")
  if(DEFINED --zero-points)
    string(APPEND b z)
  endif()
elseif(DEFINED --pack-b)
  set(b packed)
endif()

set(operation "${--type}_${--out-type}_${--layout-a}_${b}_${--layout-c}")
if(NOT variant STREQUAL "")
  string(APPEND operation "_${variant}")
endif()

# The profiler has the better message for a bad argument, so any operation will do to build it.
weft_try_operation("${operation}")
if(NOT valid)
  set(operation bf16_bf16_row_col_row)
endif()
execute_process(COMMAND ${CMAKE_COMMAND} -E echo ${operation} ${weft_element_${--type}_target})
