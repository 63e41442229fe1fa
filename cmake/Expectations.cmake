# Tests of how a program ends. CTest by itself can check the exit code or the output, but not both.

# weft_expect_exit(<test> <exit code> PATTERNS <regular expression>... COMMAND <argument>...)
function(weft_expect_exit test status)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "PATTERNS;COMMAND")
  add_test(NAME ${test} COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${arg_COMMAND}" -DSTATUS=${status}
                                "-DPATTERNS=${arg_PATTERNS}" -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ExpectExit.cmake)
  string(REGEX MATCH "^[^.]+" backend ${test})
  set_tests_properties(${test} PROPERTIES LABELS ${backend})
endfunction()

# weft_expect_no_gpu(<test> <exit code> <program's target> <argument>...)
# The program must say that there is no GPU. Those that the machine has are hidden from it.
function(weft_expect_no_gpu test status program)
  weft_expect_exit(${test} ${status} PATTERNS "no (CUDA|AMD) GPU" COMMAND $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "CUDA_VISIBLE_DEVICES=-1;HIP_VISIBLE_DEVICES=-1")
endfunction()
