# cmake -DCOMMAND=<list> -DPATTERN=<regular expression> -P ExpectOneError.cmake
# Passes if the compiler gives exactly one error, and its output is short and matches the pattern.

set(most_bytes 5000)

set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMMAND} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
string(REGEX MATCHALL ": (fatal )?error[: ]" errors "${output}")
list(LENGTH errors count)
# The size must not depend on where the files lie.
string(REGEX REPLACE "/[^ \n]*/(include|test)/" "\\1/" relative "${output}")
string(LENGTH "${relative}" bytes)
if(status EQUAL 0 OR NOT count EQUAL 1 OR bytes GREATER most_bytes OR NOT output MATCHES "${PATTERN}")
  string(SUBSTRING "${output}" 0 20000 output)
  message(FATAL_ERROR "Expected one error that shows ${PATTERN} in at most ${most_bytes} bytes, "
                      "and got ${count} in ${bytes}:\n${output}")
endif()
message(STATUS "One error in ${bytes} bytes, which shows ${CMAKE_MATCH_0}")
