# cmake -DCOMMAND=<list> -DSTATUS=<exit code> -DPATTERNS=<regular expressions> -P ExpectExit.cmake
# Passes if the command ends with that code, and its output matches every pattern.

execute_process(COMMAND ${COMMAND} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(NOT status STREQUAL STATUS)
  message(FATAL_ERROR "Expected the exit code ${STATUS}, and got ${status}:\n${output}")
endif()
foreach(pattern IN LISTS PATTERNS)
  if(NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "Expected output that shows ${pattern}, and got:\n${output}")
  endif()
endforeach()
