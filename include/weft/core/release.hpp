// Checks the language's version, and gives Weft's internal symbols the name of its release. Every header includes this
// one before it declares anything.
#pragma once

// A compiler goes on after #error, and buries it under the errors of everything that follows. It stops at a file that
// it cannot find, and prints the name.
#if __cplusplus <= 201703L
#define WEFT_NEEDS_CXX20 "Weft needs C++20, so compile with -std=c++20"
#include WEFT_NEEDS_CXX20
#endif

// The dynamic linker lets all libraries in a process share one copy of each inline function, and two of them may have
// been built with different releases. Every later `namespace weft::detail` reopens the one that is declared here.
namespace weft::inline v0_2::detail {}
