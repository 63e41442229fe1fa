# Tests of Weft as other projects see it.

function(weft_package_test name)
  add_test(NAME package.${name} COMMAND ${ARGN})
  set_tests_properties(package.${name} PROPERTIES LABELS package SKIP_RETURN_CODE 77 COST 100)
endfunction()

set(client ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh)
set(headers ${CMAKE_CURRENT_SOURCE_DIR}/headers_test.sh)

find_package(Python3 3.9 COMPONENTS Interpreter)
if(Python3_FOUND)
  weft_package_test(layers Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py
                    ${PROJECT_SOURCE_DIR}/include/weft)
  weft_package_test(docs Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_docs.py ${PROJECT_SOURCE_DIR})
endif()

if(TARGET weft::emulator AND WEFT_INSTALL)
  foreach(way package git subdirectory)
    weft_package_test(${way} ${client} ${way} ${PROJECT_BINARY_DIR})
  endforeach()
endif()

# The rest take minutes.
if(NOT WEFT_CHECK_KERNELS)
  return()
endif()

if(TARGET weft::emulator)
  weft_package_test(headers ${headers} . ${CMAKE_CXX_COMPILER} -fsyntax-only -DWEFT_EMULATE=sm90
                    -idirafter ${Boost_INCLUDE_DIRS} -x c++)
  if(NOT WEFT_THOROUGH_TESTS)
    set_tests_properties(package.headers PROPERTIES ENVIRONMENT DEPTH=1)
  endif()
endif()
if(hip IN_LIST WEFT_BACKENDS)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_HIP_FLAGS}")
  weft_package_test(hip_headers ${headers} arch/hip ${CMAKE_HIP_COMPILER} ${flags} -fsyntax-only --offload-arch=gfx942
                    --offload-device-only -Wno-unused-command-line-argument -x hip)
endif()
if(cuda IN_LIST WEFT_BACKENDS)
  weft_package_test(cuda_headers ${headers} arch/cuda ${CMAKE_CUDA_COMPILER} -arch=sm_90a -ptx)
  list(GET WEFT_CUDA_ARCHITECTURES -1 architecture)
  # Without a GPU, these report a skip once they have been built.
  weft_package_test(readme ${client} readme ${PROJECT_BINARY_DIR} ${architecture})
  set(WEFT_OLDEST_NVCC "" CACHE FILEPATH "The nvcc of CUDA 12.4, to build two programs with")
  if(WEFT_OLDEST_NVCC)
    weft_package_test(readme_with_the_oldest_toolkit ${client} readme ${PROJECT_BINARY_DIR} 90a ${WEFT_OLDEST_NVCC})
    add_test(NAME package.attention_with_the_oldest_toolkit
             COMMAND ${WEFT_OLDEST_NVCC} -std=c++20 -I${PROJECT_SOURCE_DIR}/include -gencode=arch=compute_90a,code=sm_90a
                     -c ${PROJECT_SOURCE_DIR}/example/attention.cu -o attention.o)
    set_tests_properties(package.attention_with_the_oldest_toolkit PROPERTIES LABELS package)
  endif()
  weft_package_test(example ${client} example ${PROJECT_BINARY_DIR} ${architecture})
endif()
