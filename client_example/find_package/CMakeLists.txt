cmake_minimum_required(VERSION 3.25)
project(pick_the_best LANGUAGES CXX CUDA)

find_package(weft 0.2 REQUIRED)
find_package(CUDAToolkit REQUIRED)

# Only linear.cu compiles kernels. main.cpp is plain C++.
add_executable(pick_the_best main.cpp linear.cu)
target_link_libraries(pick_the_best PRIVATE weft::weft CUDA::cudart_static)

# For an H100. With 80, it runs on every GPU from the A100 on.
set(ARCHITECTURE 90a CACHE STRING "The GPU to compile for")
set_target_properties(pick_the_best PROPERTIES CUDA_ARCHITECTURES OFF)
set(code "[sm_${ARCHITECTURE},compute_${ARCHITECTURE}]")
target_compile_options(pick_the_best PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_${ARCHITECTURE},code=${code}>")
