# Each folder gives test_<folder> from its *_test.cpp files, which need no back end, and test_<folder>_<back end> from
# its *_test.cu files. Its other sources, and those in harness/, are helpers. A *_nvidia_test.cu or *_amd_test.cu file
# is only for that vendor's back ends.

include(GoogleTest)
weft_require_googletest()

option(WEFT_THOROUGH_TESTS "Run test/operations through the selector's instances, and not only two configs" OFF)
# A sample does not compile the three largest folders for a GPU that is absent, nor CUDA's arch. The emulated targets
# run them.
set(unused_backends "")
if(NOT WEFT_THOROUGH_TESTS)
  set(unused_backends ${WEFT_ABSENT_GPUS})
endif()
set(operations_backends ${weft_newest_backends})
list(REMOVE_ITEM operations_backends "" ${unused_backends} ${weft_spared_backend})

# Under the sanitizers, one test of every instance can take a quarter of an hour.
set(test_seconds 900)
if(WEFT_THOROUGH_TESTS)
  set(test_seconds 3600)
endif()

# Enabling HIP sets these for Clang, whatever compiles C++.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(CMAKE_PCH_EXTENSION .gch)
  set(CMAKE_PCH_PROLOGUE "#pragma GCC system_header")
endif()

# weft_glob(<result> <folder> <extension> <INCLUDE for tests|EXCLUDE for helpers>)
function(weft_glob result folder extension filter)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.${extension})
  list(FILTER sources ${filter} REGEX "_test\\.${extension}$")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(weft_backend_extension backend result)
  if(backend STREQUAL "host")
    set(${result} cpp PARENT_SCOPE)
  else()
    set(${result} cu PARENT_SCOPE)
  endif()
endfunction()

# weft_test_harness_<back end>: all that a test for that back end links.
function(weft_add_test_harness backend)
  set(target weft_test_harness_${backend})
  set(libraries GTest::gmock GTest::gtest_main)
  if(NOT backend STREQUAL "host")
    list(PREPEND libraries weft_test_harness_host weft_instances_${backend})
  endif()
  weft_backend_extension(${backend} extension)
  weft_glob(sources harness ${extension} EXCLUDE)
  if(sources)
    add_library(${target} STATIC EXCLUDE_FROM_ALL)
    weft_build_for(${backend} ${target} ${sources})
    target_link_libraries(${target} PUBLIC ${libraries})
    target_compile_definitions(${target} PUBLIC $<$<BOOL:${WEFT_THOROUGH_TESTS}>:WEFT_THOROUGH>
                                                WEFT_GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/golden")
    target_compile_options(${target} PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<CONFIG:Release>>:-O3>)
    if(backend IN_LIST weft_emulated_targets)
      target_precompile_headers(${target} PRIVATE <gmock/gmock.h> <weft/arch/arch.hpp>)
    endif()
  else()
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${libraries})
  endif()
endfunction()

function(weft_add_tests folder backend)
  weft_backend_extension(${backend} extension)
  weft_glob(tests ${folder} ${extension} INCLUDE)
  if(backend IN_LIST weft_amd_backends)
    list(FILTER tests EXCLUDE REGEX "_nvidia_test\\.cu$")
  else()
    list(FILTER tests EXCLUDE REGEX "_amd_test\\.cu$")
  endif()
  if(NOT tests OR (folder STREQUAL "emulator" AND backend IN_LIST weft_gpu_backends) OR
     (folder MATCHES "^(arch|emulator|profiler)$" AND NOT backend STREQUAL "host" AND
      NOT backend IN_LIST weft_newest_backends) OR
     (folder STREQUAL "kernel" AND backend STREQUAL "gfx90a" AND NOT backend IN_LIST weft_newest_backends) OR
     (folder STREQUAL "operations" AND NOT backend IN_LIST operations_backends) OR
     ("${folder}.${backend}" MATCHES "^device|^kernel|^arch.cuda$" AND backend IN_LIST unused_backends))
    return()
  endif()
  weft_glob(helpers ${folder} ${extension} EXCLUDE)
  string(REGEX REPLACE "_host$" "" target test_${folder}_${backend})
  add_executable(${target})
  weft_build_for(${backend} ${target} ${tests} ${helpers})
  target_link_libraries(${target} PRIVATE weft_test_harness_${backend})
  # A GPU's tests spend their time in kernels and in harness/, so optimising their own host code would be wasted.
  # The end of this file does the same for CUDA.
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:HIP>:SHELL:-Xarch_host -O0>")
  if(backend IN_LIST weft_emulated_targets)
    target_precompile_headers(${target} REUSE_FROM weft_test_harness_${backend})
  endif()
  if(folder STREQUAL "profiler")
    target_link_libraries(${target} PRIVATE weft_profiler_${backend})
  endif()
  gtest_discover_tests(${target} TEST_PREFIX ${backend}.${folder}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES LABELS ${backend} TIMEOUT ${test_seconds})
endfunction()

file(GLOB_RECURSE folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.cpp *_test.cu)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
if(NOT WEFT_BUILD_PROFILER)
  list(REMOVE_ITEM folders profiler)
endif()

set(tested_backends ${WEFT_BACKENDS})
list(REMOVE_ITEM tested_backends ${weft_further_targets})
foreach(backend host ${tested_backends})
  weft_add_test_harness(${backend})
  foreach(folder IN LISTS folders)
    if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
      message(FATAL_ERROR "test/${folder} belongs in one of the folders of test/.")
    endif()
    weft_add_tests(${folder} ${backend})
  endforeach()
endforeach()

if(WEFT_BUILD_PROFILER)
  add_subdirectory(profiler)
endif()
if(cuda IN_LIST WEFT_BACKENDS)
  add_subdirectory(process)
endif()
add_subdirectory(build)
add_subdirectory(package)

# nvcc puts its own -O after any that -Xcompiler gives, and warns of a second one, so the build type's must go. It is
# only for host code. The folders above have already taken their copies of this variable.
string(REGEX REPLACE "(^| )-O[0-9]" "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
