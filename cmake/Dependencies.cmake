# What the profiler and the tests need. An installed copy is preferred, so that a build needs no network.

include(FetchContent)

# weft_require(<package> <oldest version> <one of its targets> <Debian package> <GitHub repository> <tag>)
function(weft_require package version target debian repository tag)
  find_package(${package} ${version} CONFIG QUIET)
  if(NOT TARGET ${target})
    message(STATUS "${package} is not installed (${debian} on Debian), so it will be downloaded")
    FetchContent_Declare(${package} GIT_REPOSITORY https://github.com/${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${package})
  endif()
endfunction()

function(weft_require_profiler_libraries)
  weft_require(CLI11 2.1 CLI11::CLI11 libcli11-dev CLIUtils/CLI11 v2.5.0)
  weft_require(nlohmann_json 3.9 nlohmann_json::nlohmann_json nlohmann-json3-dev nlohmann/json v3.11.3)

  # libcsv has no CMake build to download. Its archive comes first, so that the profiler can be copied to other machines.
  find_path(WEFT_LIBCSV_INCLUDE_DIR csv.h)
  find_library(WEFT_LIBCSV_LIBRARY NAMES libcsv.a csv)
  if(NOT WEFT_LIBCSV_INCLUDE_DIR OR NOT WEFT_LIBCSV_LIBRARY)
    message(FATAL_ERROR "The profiler needs libcsv. Install it (libcsv-dev on Debian), add its prefix to "
                        "CMAKE_PREFIX_PATH, or configure with -DWEFT_BUILD_PROFILER=OFF.")
  endif()
  add_library(libcsv::libcsv UNKNOWN IMPORTED)
  set_target_properties(libcsv::libcsv PROPERTIES IMPORTED_LOCATION ${WEFT_LIBCSV_LIBRARY}
                                                  INTERFACE_INCLUDE_DIRECTORIES ${WEFT_LIBCSV_INCLUDE_DIR})
endfunction()

function(weft_require_googletest)
  set(INSTALL_GTEST OFF)
  weft_require(GTest 1.11 GTest::gmock libgmock-dev google/googletest v1.16.0)
endfunction()
