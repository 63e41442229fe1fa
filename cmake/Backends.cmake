# Builds the project's own programs for each back end: cuda, or an emulated target.

set(weft_emulated_targets sm90 sm80)

if(NOT DEFINED WEFT_BACKENDS)
  include(CheckLanguage)
  check_language(CUDA)
  set(weft_default_backends ${weft_emulated_targets})
  if(CMAKE_CUDA_COMPILER)
    list(PREPEND weft_default_backends cuda)
  endif()
endif()
set(WEFT_BACKENDS "${weft_default_backends}" CACHE STRING "Back ends to build for: any of cuda, sm90 and sm80")
set(WEFT_CUDA_ARCHITECTURES "90a" CACHE STRING "GPU architectures to build for, such as 80;90a")
option(WEFT_SANITIZE "Build host and emulated programs with ASan and UBSan" OFF)

foreach(backend IN LISTS WEFT_BACKENDS)
  if(backend STREQUAL "cuda")
    # CMake 3.25 rejects the suffix of 90a, so the -gencode flags are written out below.
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)
    # A program copied to another machine finds cuBLASLt where the toolkit installs it by default.
    list(APPEND CMAKE_BUILD_RPATH /usr/local/cuda/lib64)
  elseif(NOT backend IN_LIST weft_emulated_targets)
    message(FATAL_ERROR "WEFT_BACKENDS holds '${backend}'. It takes any of: cuda;${weft_emulated_targets}.")
  elseif(NOT TARGET weft::emulator)
    message(FATAL_ERROR "The back end ${backend} needs Boost.Context (libboost-context-dev on Debian).")
  endif()
endforeach()

# Designated initialisers that leave the rest to defaults are how Options and Config are meant to be written.
set(weft_warnings -Wall -Wextra -Werror -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 sees an impossible overlap in "text" + std::string.
  list(APPEND weft_warnings -Wno-restrict)
endif()
list(JOIN weft_warnings "," weft_nvcc_host_warnings)
set(weft_nvcc_flags -Werror=all-warnings -Xcompiler=${weft_nvcc_host_warnings} -Xfatbin=-compress-all)

# Programs for the GPU have the plain name. Emulated ones end in their target.
function(weft_program_name name backend result)
  if(NOT backend STREQUAL "cuda")
    string(APPEND name -${backend})
  endif()
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# Keeps what ptxas says of each kernel in <object file>.ptxas.
function(weft_log_ptxas target)
  set(launcher ${PROJECT_SOURCE_DIR}/cmake/log-ptxas ${CMAKE_CUDA_COMPILER_LAUNCHER})
  set_target_properties(${target} PROPERTIES CUDA_COMPILER_LAUNCHER "${launcher}")
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-v>)
endfunction()

function(weft_gencode_flags result)
  list(TRANSFORM ARGN REPLACE "^(.+)$" "-gencode=arch=compute_\\1,code=sm_\\1")
  set(${result} ${ARGN} PARENT_SCOPE)
endfunction()

# C++ cannot take a .cu file that CUDA also compiles in the same directory, so it gets a .cpp file that includes it.
function(weft_as_cxx source result)
  cmake_path(ABSOLUTE_PATH source)
  if(source MATCHES "\\.cu$")
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} generated)
    if(generated)
      set(wrapper ${source}.cpp)
    else()
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE relative)
      set(wrapper ${PROJECT_BINARY_DIR}/${relative}.cpp)
    endif()
    file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${source}\"\n")
    set(source ${wrapper})
  endif()
  set(${result} ${source} PARENT_SCOPE)
endfunction()

# weft_build_for(<cuda|sm90|sm80|host> <target> <source>...)
# The back end compiles .cu files. The C++ compiler always compiles .cpp files.
function(weft_build_for backend target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE weft::weft)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${weft_warnings}>")

  if(backend STREQUAL "cuda")
    weft_gencode_flags(gencode ${WEFT_CUDA_ARCHITECTURES})
    target_sources(${target} PRIVATE ${ARGN})
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${gencode};${weft_nvcc_flags}>")
    return()
  endif()

  foreach(source IN LISTS ARGN)
    weft_as_cxx(${source} source)
    target_sources(${target} PRIVATE ${source})
  endforeach()
  if(NOT backend STREQUAL "host")
    target_compile_definitions(${target} PRIVATE WEFT_EMULATE=${backend})
    target_link_libraries(${target} PRIVATE weft::emulator)
  endif()
  if(WEFT_SANITIZE)
    # Higher optimisation and full debug information each multiply the time to compile instrumented kernels.
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1 -UNDEBUG)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
endfunction()
