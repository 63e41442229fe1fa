# Tests of what the compilers make of the library.

option(WEFT_TEST_FLAGS "Test programs built with each set of architecture flags; needs a GPU" OFF)

function(weft_expect_one_error test pattern compiler)
  add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${compiler};-std=c++20;-I${PROJECT_SOURCE_DIR}/include;${ARGN}"
                                "-DPATTERN=${pattern}" -P ${CMAKE_CURRENT_SOURCE_DIR}/ExpectOneError.cmake)
  set_tests_properties(${test} PROPERTIES LABELS build)
endfunction()

set(weft_check_syntax ${CMAKE_CXX_COMPILER} -fsyntax-only -DWEFT_EMULATE=sm90 -idirafter ${Boost_INCLUDE_DIRS} -x c++)
include(${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cmake)

# At least the eight stages' 393,216 bytes are needed, and an H100 gives a block 232,448.
set(too_many_stages ${CMAKE_CURRENT_SOURCE_DIR}/too_many_stages.cu)
set(needed_and_available "FitsSharedMemory<[^\n]*(39|4[0-9])[0-9][0-9][0-9][0-9][^\n]*232448")
if(sm90 IN_LIST WEFT_BACKENDS)
  weft_expect_one_error(sm90.build.too_many_stages ${needed_and_available} ${weft_check_syntax} ${too_many_stages})
  set(mistakes unknown_member misspelt_member tile_map_for_groups pipeline_without_barriers)
  set(causes "would be ignored" "would be ignored" "a grouped call finds its tiles" "the feeds follow Config::main_loop")
  set(number 0)
  foreach(mistake cause IN ZIP_LISTS mistakes causes)
    math(EXPR number "${number} + 1")
    weft_expect_one_error(sm90.build.${mistake} ${cause} ${weft_check_syntax} -DMISTAKE=${number}
                          ${CMAKE_CURRENT_SOURCE_DIR}/ignored_parts.cu)
  endforeach()
endif()

add_test(NAME host.build.scripts COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts_test.sh)
cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
set_tests_properties(host.build.scripts PROPERTIES LABELS build
                     ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${cmake_folder})

if(hip IN_LIST WEFT_BACKENDS AND WEFT_CHECK_KERNELS)
  include(hip.cmake)
endif()

if(NOT cuda IN_LIST WEFT_BACKENDS)
  return()
endif()

weft_expect_one_error(cuda.build.too_many_stages ${needed_and_available} ${CMAKE_CUDA_COMPILER} -arch=sm_90a -c
                      ${too_many_stages} -o too_many_stages.o)

add_test(NAME cuda.build.stubs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/stubs_test.sh cuda ${CMAKE_CUDA_COMPILER})
add_executable(namespace_scope)
weft_build_for(cuda namespace_scope namespace_scope.cu)
add_test(NAME cuda.build.namespace_scope COMMAND namespace_scope)
set_tests_properties(cuda.build.stubs cuda.build.namespace_scope PROPERTIES LABELS build)

if(WEFT_CHECK_KERNELS)
  find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
  find_program(WEFT_CUOBJDUMP cuobjdump HINTS ${CUDAToolkit_BIN_DIR} REQUIRED)
  cmake_path(GET WEFT_CUOBJDUMP PARENT_PATH tools)

  function(weft_check_kernels name target)
    add_test(NAME cuda.build.${name} COMMAND_EXPAND_LISTS
             COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_kernels.py --cuobjdump ${WEFT_CUOBJDUMP}
                     "$<FILTER:$<TARGET_OBJECTS:${target}>,EXCLUDE,operations_cuda>")
    # cuobjdump runs nvdisasm.
    set_tests_properties(cuda.build.${name} PROPERTIES LABELS build
                         ENVIRONMENT_MODIFICATION PATH=path_list_append:${tools})
  endfunction()

  # Compiles the instances again in another way, and checks them. The first operation stands for the rest, beside any
  # that follow the name.
  function(weft_check_variant name)
    set(target weft_instances_${name})
    weft_operations(cuda operations)
    list(SUBLIST operations 0 1 operations)
    add_library(${target} OBJECT)
    foreach(operation IN LISTS operations ARGN)
      weft_operation_source(${operation} source)
      target_sources(${target} PRIVATE ${source})
    endforeach()
    weft_build_for(cuda ${target})
    weft_log_ptxas(${target})
    weft_check_kernels(kernels_${name} ${target})
  endfunction()

  weft_check_variant(flipped_ndebug)
  target_compile_options(weft_instances_flipped_ndebug PRIVATE
                         $<IF:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>,-UNDEBUG,-DNDEBUG>)
  # Otherwise only the programs that link the instances would build them.
  add_dependencies(weft_instances_flipped_ndebug weft_instances_cuda)

  if(NOT 80 IN_LIST WEFT_CUDA_ARCHITECTURES)
    block()
      set(WEFT_CUDA_ARCHITECTURES 80)
      weft_check_variant(for_sm80)
    endblock()
  endif()

  set(further_architectures 89 90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND further_architectures 100 120)
  endif()
  foreach(architecture IN LISTS further_architectures)
    block()
      set(WEFT_CUDA_ARCHITECTURES ${architecture})
      weft_check_variant(for_sm${architecture} e4m3_bf16_row_col_row_tensor_scales bf16_bf16_row_int4g128_row
                         float_float_row_col_row double_double_row_col_row)
    endblock()
  endforeach()

  add_library(weft_planted_faults OBJECT planted_faults.cu)
  target_compile_options(weft_planted_faults PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  weft_log_ptxas(weft_planted_faults)

  weft_check_kernels(kernels weft_instances_cuda)
  weft_check_kernels(planted_faults weft_planted_faults)
  set_tests_properties(cuda.build.planted_faults PROPERTIES
    PASS_REGULAR_EXPRESSION "spill: [^\n]* in spills\n.*serialised: .*\n5 faults in 7 kernels"
    FAIL_REGULAR_EXPRESSION "in sound")
endif()

# The target flags_programs builds bin/flags_*, whether or not they are tests.
set(flags_none "")
set(flags_sm_80 -arch=sm_80)
set(flags_sm_90 -arch=sm_90)
set(flags_sm_90a -arch=sm_90a)
weft_gencode_flags(flags_fat 80 90 90a)
foreach(name none sm_80 sm_90 sm_90a fat)
  add_library(weft_calls_${name} OBJECT EXCLUDE_FROM_ALL flags_calls.cu)
  target_include_directories(weft_calls_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(weft_calls_${name} PRIVATE weft::weft)
  target_compile_definitions(weft_calls_${name} PRIVATE WEFT_FLAGS_NAME="${name}")
  target_compile_options(weft_calls_${name} PRIVATE ${flags_${name}} ${weft_nvcc_flags})
endforeach()
add_library(weft_flags_main OBJECT EXCLUDE_FROM_ALL)
weft_build_for(cuda weft_flags_main flags_main.cu)

if(WEFT_TEST_FLAGS)
  add_custom_target(flags_programs ALL)
else()
  add_custom_target(flags_programs)
endif()

# Two files are linked in both orders, because the linker keeps the first copy of each inline function.
foreach(name none sm_80 sm_90 sm_90a fat sm_80_and_sm_90a sm_90a_and_sm_80 sm_90_and_sm_90a sm_90a_and_sm_90)
  string(REPLACE "_and_" ";" parts ${name})
  list(TRANSFORM parts PREPEND weft_calls_)
  add_executable(flags_${name} EXCLUDE_FROM_ALL)
  target_link_libraries(flags_${name} PRIVATE weft_flags_main ${parts} weft_device_cuda)
  add_dependencies(flags_programs flags_${name})
  if(WEFT_TEST_FLAGS)
    add_test(NAME cuda.build.flags_${name} COMMAND flags_${name})
    set_tests_properties(cuda.build.flags_${name} PROPERTIES LABELS cuda SKIP_RETURN_CODE 77)
  endif()
endforeach()
