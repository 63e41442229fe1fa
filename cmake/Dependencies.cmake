# What the profiler and the tests need. An installed copy is preferred, so that a build needs no network.

include(FetchContent)

function(weft_require_cli11)
  find_package(CLI11 2.1 CONFIG QUIET)
  if(NOT TARGET CLI11::CLI11)
    message(STATUS "CLI11 is not installed (libcli11-dev on Debian), so it will be downloaded")
    FetchContent_Declare(CLI11 GIT_REPOSITORY https://github.com/CLIUtils/CLI11 GIT_TAG v2.5.0 GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(CLI11)
  endif()
endfunction()

function(weft_require_json)
  find_package(nlohmann_json 3.9 CONFIG QUIET)
  if(NOT TARGET nlohmann_json::nlohmann_json)
    message(STATUS "nlohmann/json is not installed (nlohmann-json3-dev on Debian), so it will be downloaded")
    FetchContent_Declare(json GIT_REPOSITORY https://github.com/nlohmann/json GIT_TAG v3.11.3 GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(json)
  endif()
endfunction()

function(weft_require_googletest)
  find_package(GTest 1.11 CONFIG QUIET)
  if(NOT TARGET GTest::gmock)
    message(STATUS "GoogleTest is not installed (libgmock-dev on Debian), so it will be downloaded")
    set(INSTALL_GTEST OFF)
    FetchContent_Declare(googletest GIT_REPOSITORY https://github.com/google/googletest GIT_TAG v1.16.0 GIT_SHALLOW ON
                         SYSTEM)
    FetchContent_MakeAvailable(googletest)
  endif()
endfunction()
