# What depends on the user's own CMake and machine. Both Weft's project and its installed package include this.

get_target_property(weft_target weft::weft ALIASED_TARGET)
if(NOT weft_target)
  set(weft_target weft::weft)
endif()
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25.2)
  set_property(TARGET ${weft_target} PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_20 cuda_std_20 hip_std_20)
else()
  # Before 3.25.2 CMake cannot ask nvcc for C++20, and fails if a CUDA source inherits that feature.
  set_property(TARGET ${weft_target} PROPERTY INTERFACE_COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CXX,CUDA,HIP>:-std=c++20>)
endif()

# Link weft::emulator and define WEFT_EMULATE to run the kernels on the CPU.
if(CMAKE_CXX_COMPILER_LOADED AND NOT TARGET weft::emulator)
  find_package(Boost CONFIG QUIET COMPONENTS context)
  if(TARGET Boost::context)
    find_package(Threads REQUIRED)
    add_library(weft_emulator INTERFACE)
    add_library(weft::emulator ALIAS weft_emulator)
    target_link_libraries(weft_emulator INTERFACE weft::weft Boost::context Threads::Threads)
  endif()
endif()
