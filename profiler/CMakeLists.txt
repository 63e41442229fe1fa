weft_require_cli11()
find_package(Threads REQUIRED)

# All that is the same for every back end. It must not name weft::Stream, which is another type under HIP.
add_library(weft_profiler_host STATIC)
weft_build_for(host weft_profiler_host contest.cpp csv.cpp report.cpp settings.cpp shapes.cpp timing.cpp)
target_link_libraries(weft_profiler_host PRIVATE CLI11::CLI11 PUBLIC Threads::Threads)
# CLI11 takes a minute to optimise, and runs once.
set_source_files_properties(settings.cpp PROPERTIES COMPILE_OPTIONS -O0)

foreach(backend IN LISTS WEFT_BACKENDS)
  set(library weft_profiler_${backend})
  add_library(${library} STATIC)
  set(sources problem.cu reference.cu)
  if(backend IN_LIST weft_gpu_backends)
    list(APPEND sources graph_timer.cu)
  endif()
  weft_build_for(${backend} ${library} ${sources})
  target_link_libraries(${library} PUBLIC weft_profiler_host weft_device_${backend})
  if(backend STREQUAL "cuda")
    target_sources(${library} PRIVATE cublaslt.cpp)
    target_link_libraries(${library} PUBLIC CUDA::cublasLt)
  endif()

  weft_program_name(weft-profiler ${backend} program)
  add_executable(${program})
  weft_build_for(${backend} ${program} main.cu)
  target_link_libraries(${program} PRIVATE ${library} weft_instances_${backend})
endforeach()
