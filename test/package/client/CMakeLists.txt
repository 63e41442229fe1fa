# Takes Weft in the way that WAY names.
cmake_minimum_required(VERSION 3.25)
project(client LANGUAGES CXX)

if(WAY STREQUAL "package")
  find_package(weft ${VERSION} REQUIRED)
  find_package(weft REQUIRED)
elseif(WAY STREQUAL "git")
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${SOURCE} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  add_subdirectory(${SOURCE} weft)
endif()

add_executable(client main.cpp other.cpp)
target_link_libraries(client PRIVATE weft::emulator)
target_compile_definitions(client PRIVATE WEFT_EMULATE=sm80)
