# Checks of the code that the HIP compiler makes of the instances.

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
file(REAL_PATH ${CMAKE_HIP_COMPILER} compiler)
cmake_path(GET compiler PARENT_PATH llvm)
set(checker ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_amd_kernels.py --llvm ${llvm})

add_test(NAME hip.build.kernels COMMAND_EXPAND_LISTS
         COMMAND ${checker} "$<FILTER:$<TARGET_OBJECTS:weft_instances_hip>,EXCLUDE,operations_hip>")

# The first operation stands for the rest on gfx950, beside those that have instructions of their own there.
if(NOT gfx950 IN_LIST CMAKE_HIP_ARCHITECTURES)
  add_library(weft_instances_for_gfx950 OBJECT)
  foreach(operation bf16_bf16_row_col_row bf16_bf16_row_int4g128_row e4m3_bf16_row_col_row double_double_row_col_row)
    weft_operation_source(${operation} source)
    weft_build_for(hip weft_instances_for_gfx950 ${source})
  endforeach()
  set_target_properties(weft_instances_for_gfx950 PROPERTIES HIP_ARCHITECTURES gfx950)
  add_test(NAME hip.build.kernels_for_gfx950 COMMAND_EXPAND_LISTS
           COMMAND ${checker} $<TARGET_OBJECTS:weft_instances_for_gfx950>)
  set_tests_properties(hip.build.kernels_for_gfx950 PROPERTIES LABELS build)
endif()

add_library(weft_planted_amd_faults OBJECT)
weft_build_for(hip weft_planted_amd_faults planted_amd_faults.cu)
set_target_properties(weft_planted_amd_faults PROPERTIES HIP_ARCHITECTURES gfx90a)
# Otherwise only the programs that link the instances would build them.
add_dependencies(weft_planted_amd_faults weft_instances_hip)

set(planted
  "no read-ahead:waits_for_reads"
  "slow conversion:converts_slowly"
  "no main loop:never_multiplies"
  "MFMA count:multiplies_half"
  "no load:never_loads"
  "wrong load:loads_8_bytes"
  "wrong load:loads_without_bounds"
  "drained ring:drains<"
  "drained ring:drains_out_of_line"
  "LDS writes:writes_b"
  "LDS reads:reads_b"
  "LDS reads:reads_direct_a"
  "other LDS use:permutes"
  "unknown config:has_no_config"
  "scratch:uses_scratch"
  "scratch:spills_vectors"
  "vgpr spill:spills_vectors"
  "sgpr spill in the main loop:fetches_scalar"
  "sgpr spill:spills_scalars")
list(LENGTH planted count)
list(TRANSFORM planted REPLACE ":" ":[^\n]* in ")
# With that count, the sound kernels can have no fault.
weft_expect_exit(hip.build.planted_faults 1 PATTERNS ${planted} "\n${count} faults in"
                 COMMAND ${checker} $<TARGET_OBJECTS:weft_planted_amd_faults>)
set_tests_properties(hip.build.kernels hip.build.planted_faults PROPERTIES LABELS build)

separate_arguments(flags UNIX_COMMAND "${CMAKE_HIP_FLAGS}")
add_test(NAME hip.build.stubs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/stubs_test.sh hip ${CMAKE_HIP_COMPILER} ${flags})
set_tests_properties(hip.build.stubs PROPERTIES LABELS build)
