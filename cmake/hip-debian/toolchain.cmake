# HIP on Debian 12 without ROCm: clang-22, lld-22 and libamdhip64-dev. Debian's device libraries lack gfx942, so
# WEFT_DEVICE_LIBS, a CMake or environment variable, names a prefix that holds conda-forge's rocm-device-libs 6.4.

set(WEFT_DEVICE_LIBS "$ENV{WEFT_DEVICE_LIBS}" CACHE PATH "The prefix that holds rocm-device-libs")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WEFT_DEVICE_LIBS)
set(weft_bitcode ${WEFT_DEVICE_LIBS}/lib/amdgcn/bitcode)
if(NOT EXISTS ${weft_bitcode}/ocml.bc)
  message(FATAL_ERROR "WEFT_DEVICE_LIBS is '${WEFT_DEVICE_LIBS}', which has no lib/amdgcn/bitcode/ocml.bc. Pass "
                      "-DWEFT_DEVICE_LIBS=DIR after: micromamba create -p DIR -c conda-forge rocm-device-libs=6.4.3")
endif()

set(CMAKE_HIP_COMPILER clang++-22)
set(CMAKE_HIP_COMPILER_ROCM_ROOT ${CMAKE_CURRENT_LIST_DIR})
set(CMAKE_HIP_FLAGS_INIT
    "--rocm-path=/usr --rocm-device-lib-path=${weft_bitcode} -include ${CMAKE_CURRENT_LIST_DIR}/hip52_compat.h")
