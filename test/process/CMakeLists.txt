# Weft in a process with several libraries, or several meanings of the null stream.

# Plain nvcc does no optimisation of the host's code, which leaves every inline function a symbol.
set(CMAKE_CUDA_FLAGS_RELEASE "")

function(weft_add_user_object target source)
  add_library(${target} OBJECT)
  weft_build_for(cuda ${target} ${source})
  target_compile_options(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

function(weft_process_test name)
  add_test(NAME cuda.process.${name} COMMAND ${ARGN} COMMAND_EXPAND_LISTS)
  set_tests_properties(cuda.process.${name} PROPERTIES LABELS cuda SKIP_RETURN_CODE 77 TIMEOUT 120)
endfunction()

weft_add_user_object(weft_config_first config_module.cu)
weft_add_user_object(weft_config_second config_module.cu)
weft_add_user_object(weft_selector selector_module.cu)
weft_add_user_object(weft_legacy_stream null_stream.cu)
weft_add_user_object(weft_per_thread_stream null_stream.cu --default-stream=per-thread)

add_executable(load_modules)
weft_build_for(cuda load_modules load_modules.cpp)
target_link_libraries(load_modules PRIVATE ${CMAKE_DL_LIBS})

foreach(which first second)
  add_library(config_${which} MODULE)
  target_link_libraries(config_${which} PRIVATE weft_config_${which} CUDA::cudart_static)
  add_library(selector_${which} MODULE)
  target_link_libraries(selector_${which} PRIVATE weft_selector CUDA::cudart_static)
endforeach()
foreach(module config selector)
  foreach(scope global local)
    weft_process_test(${module}_${scope} load_modules ${scope} $<TARGET_FILE:${module}_first>
                      $<TARGET_FILE:${module}_second>)
  endforeach()
endforeach()

# Both orders, because the linker keeps the first copy of each inline function.
foreach(order legacy_stream_and_per_thread_stream per_thread_stream_and_legacy_stream)
  string(REPLACE "_and_" ";" objects ${order})
  list(TRANSFORM objects PREPEND weft_)
  add_executable(${order} both_streams.cpp)
  target_link_libraries(${order} PRIVATE ${objects} CUDA::cudart_static)
  weft_process_test(${order} ${order})
endforeach()

find_package(Python3 3.9 COMPONENTS Interpreter)
if(Python3_FOUND)
  weft_process_test(symbols Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.py
                    $<TARGET_OBJECTS:weft_config_first> $<TARGET_OBJECTS:weft_selector>
                    $<TARGET_OBJECTS:weft_per_thread_stream>)
endif()
