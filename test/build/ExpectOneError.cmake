# cmake -DCOMMAND=<list> -DPATTERN=<regular expression> -P ExpectOneError.cmake
# Passes if the compiler gives exactly one error, and its output matches the pattern.

set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMMAND} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
string(REGEX MATCHALL ": error[: ]" errors "${output}")
list(LENGTH errors count)
if(status EQUAL 0 OR NOT count EQUAL 1 OR NOT output MATCHES "${PATTERN}")
  message(FATAL_ERROR "Expected one error that shows ${PATTERN}, and got ${count}:\n${output}")
endif()
message(STATUS "One error, which shows ${CMAKE_MATCH_0}")
