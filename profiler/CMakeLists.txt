weft_require_cli11()
find_package(Threads REQUIRED)

# All that is the same for every back end. It must not name weft::Stream, which is another type under HIP.
add_library(weft_profiler_host STATIC)
weft_build_for(host weft_profiler_host combinations.cpp contest.cpp convolution_text.cpp csv.cpp report.cpp routing.cpp
               settings.cpp shapes.cpp shrink.cpp timing.cpp tolerance.cpp workload.cpp)
target_link_libraries(weft_profiler_host PRIVATE CLI11::CLI11 PUBLIC Threads::Threads)
# CLI11 takes a minute to optimise, and runs once.
set_source_files_properties(settings.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(backend IN LISTS WEFT_BACKENDS)
  set(library weft_profiler_${backend})
  add_library(${library} STATIC)
  set(sources binding.cu buffers.cu fill.cu problem.cu quantise.cu reference.cu)
  if(backend IN_LIST weft_gpu_backends)
    list(APPEND sources device_timers.cu)
  endif()
  weft_build_for(${backend} ${library} ${sources})
  target_link_libraries(${library} PUBLIC weft_profiler_host weft_device_${backend})
  if(backend STREQUAL "cuda")
    target_sources(${library} PRIVATE cublas_grouped.cpp cublaslt.cpp swiglu_pass.cu)
    target_link_libraries(${library} PUBLIC CUDA::cublas CUDA::cublasLt)
  endif()

  weft_program_name(weft-profiler ${backend} program)
  add_executable(${program})
  weft_build_for(${backend} ${program} main.cu)
  target_link_libraries(${program} PRIVATE ${library} weft_instances_${backend})
endforeach()

# bin/libweft_experts.so, which script/versus_torch.py loads.
if(cuda IN_LIST WEFT_BACKENDS)
  add_library(weft_experts MODULE EXCLUDE_FROM_ALL)
  weft_build_for(cuda weft_experts binding.cu experts_library.cu routing.cpp)
  target_link_libraries(weft_experts PRIVATE weft_instances_cuda)
  # PyTorch loads a CUDA runtime of its own, whose functions must not replace those linked here.
  target_link_options(weft_experts PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(weft_experts PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
