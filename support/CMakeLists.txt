# weft_instances_<back end>: the kernels that the tests and the profiler share, one translation unit an operation.

function(weft_add_instances backend)
  weft_operations(${backend} operations)
  set(sources "")
  set(declarations "")
  set(calls "")
  foreach(operation IN LISTS operations)
    weft_operation_source(${operation} source)
    list(APPEND sources ${source})
    string(APPEND declarations "const Operation* ${operation}();\n")
    string(APPEND calls "${operation}(), ")
  endforeach()
  set(list_source ${CMAKE_CURRENT_BINARY_DIR}/operations_${backend}.cu)
  configure_file(operations/operations.cu.in ${list_source} @ONLY)

  add_library(weft_instances_${backend} STATIC)
  weft_build_for(${backend} weft_instances_${backend} ${sources} ${list_source})
  target_link_libraries(weft_instances_${backend} PUBLIC weft_device_${backend})
  if(backend STREQUAL "cuda")
    weft_log_ptxas(weft_instances_${backend})
  endif()
endfunction()

# weft_device_<back end>: memory and streams alone, for programs that bring their own kernels.
function(weft_add_device backend)
  add_library(weft_device_${backend} STATIC)
  if(backend IN_LIST weft_gpu_backends)
    weft_build_for(${backend} weft_device_${backend} runtime/device_gpu.cu)
  else()
    weft_build_for(${backend} weft_device_${backend} runtime/device_emulated.cpp)
  endif()
endfunction()

foreach(backend IN LISTS WEFT_BACKENDS)
  weft_add_device(${backend})
  weft_add_instances(${backend})
endforeach()

# The profiler's shared library links these.
if(cuda IN_LIST WEFT_BACKENDS)
  set_target_properties(weft_device_cuda weft_instances_cuda PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()
