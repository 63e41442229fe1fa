option(WEFT_WITH_CUTLASS "Give weft-profiler --vs cutlass. It needs an installed CUTLASS, and takes minutes to compile" OFF)

weft_require_profiler_libraries()
find_package(Threads REQUIRED)

# All that is the same for every back end. It must not name weft::Stream, which is another type under HIP.
add_library(weft_profiler_host STATIC)
weft_build_for(host weft_profiler_host
  cli/combinations.cpp cli/command_line.cpp cli/convolution_text.cpp cli/ranges.cpp cli/settings.cpp
  measure/sweep.cpp measure/timing.cpp measure/tolerance.cpp
  report/explanation.cpp report/files.cpp report/outputs.cpp report/report.cpp report/samples.cpp
  shapes/delimited.cpp shapes/numbers.cpp shapes/shape_file.cpp shapes/split_numbers.cpp
  workload/routing.cpp workload/shrink.cpp workload/workload.cpp)
target_link_libraries(weft_profiler_host PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json libcsv::libcsv
                      PUBLIC Threads::Threads)
# These take a minute to optimise, and nothing waits for them.
set_source_files_properties(cli/command_line.cpp report/explanation.cpp shapes/numbers.cpp report/outputs.cpp
                            cli/settings.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(backend IN LISTS WEFT_BACKENDS)
  set(library weft_profiler_${backend})
  add_library(${library} STATIC)
  set(sources workload/binding.cu workload/buffers.cu workload/fill.cu workload/quantise.cu
              measure/problem.cu measure/verifier.cu)
  if(backend IN_LIST weft_gpu_backends)
    list(APPEND sources measure/device_timers.cu)
  endif()
  weft_build_for(${backend} ${library} ${sources})
  target_link_libraries(${library} PUBLIC weft_profiler_host weft_device_${backend})
  if(backend STREQUAL "cuda")
    target_sources(${library} PRIVATE peers/cublas_grouped.cpp peers/cublaslt.cpp peers/swiglu_pass.cu)
    target_link_libraries(${library} PUBLIC CUDA::cublas CUDA::cublasLt)
  endif()

  weft_program_name(weft-profiler ${backend} program)
  add_executable(${program})
  weft_build_for(${backend} ${program} cli/chain.cu cli/main.cu cli/profile.cu)
  target_link_libraries(${program} PRIVATE ${library} weft_instances_${backend})
endforeach()

if(WEFT_WITH_CUTLASS)
  if(NOT cuda IN_LIST WEFT_BACKENDS OR NOT 90a IN_LIST WEFT_CUDA_ARCHITECTURES)
    message(FATAL_ERROR "WEFT_WITH_CUTLASS needs the cuda back end, for the architecture 90a.")
  endif()
  find_package(NvidiaCutlass CONFIG REQUIRED)
  add_library(weft_cutlass STATIC peers/cutlass.cu)
  target_include_directories(weft_cutlass PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(weft_cutlass PRIVATE weft::weft nvidia::cutlass::cutlass CUDA::cuda_driver)
  # Its asserts would make ptxas serialise wgmma.
  target_compile_options(weft_cutlass PRIVATE -gencode=arch=compute_90a,code=sm_90a --expt-relaxed-constexpr -DNDEBUG)
  target_compile_definitions(weft-profiler PRIVATE WEFT_WITH_CUTLASS)
  target_link_libraries(weft-profiler PRIVATE weft_cutlass)
endif()

if(cuda IN_LIST WEFT_BACKENDS)
  find_path(WEFT_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(WEFT_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(WEFT_CUDNN_INCLUDE_DIR AND WEFT_CUDNN_LIBRARY)
    target_sources(weft_profiler_cuda PRIVATE peers/cudnn.cpp)
    target_include_directories(weft_profiler_cuda SYSTEM PRIVATE ${WEFT_CUDNN_INCLUDE_DIR})
    target_link_libraries(weft_profiler_cuda PUBLIC ${WEFT_CUDNN_LIBRARY})
    target_compile_definitions(weft-profiler PRIVATE WEFT_WITH_CUDNN)
  endif()
endif()

find_package(benchmark CONFIG QUIET)
foreach(backend IN LISTS weft_gpu_backends)
  if(backend IN_LIST WEFT_BACKENDS AND TARGET benchmark::benchmark)
    weft_program_name(weft-benchmark ${backend} program)
    add_executable(${program})
    weft_build_for(${backend} ${program} cli/benchmark.cu)
    target_link_libraries(${program} PRIVATE weft_profiler_${backend} weft_instances_${backend} benchmark::benchmark)
  elseif(backend IN_LIST WEFT_BACKENDS)
    message(STATUS "Google Benchmark is not installed (libbenchmark-dev on Debian), so weft-benchmark is left out")
  endif()
endforeach()

# The libraries in bin/ that script/versus_*.py load.
if(cuda IN_LIST WEFT_BACKENDS)
  add_library(weft_examples MODULE EXCLUDE_FROM_ALL)
  weft_build_for(cuda weft_examples modules/examples.cu)
  add_library(weft_layers MODULE EXCLUDE_FROM_ALL)
  weft_build_for(cuda weft_layers modules/convolution.cu modules/expert_layer.cu modules/gathered.cu
                 modules/k_groups.cu)
  add_library(weft_epilogues MODULE EXCLUDE_FROM_ALL)
  weft_build_for(cuda weft_epilogues modules/epilogues.cu modules/transformer_layer.cu)
  add_library(weft_reordered MODULE EXCLUDE_FROM_ALL)
  weft_build_for(cuda weft_reordered modules/reordered.cu)
  foreach(module weft_examples weft_layers weft_epilogues weft_reordered)
    # PyTorch loads a CUDA runtime of its own, whose functions must not replace those linked here.
    target_link_options(${module} PRIVATE LINKER:--exclude-libs,ALL)
    set_target_properties(${module} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  endforeach()
endif()
