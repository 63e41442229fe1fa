// Gives Weft's internal symbols the name of its release.
//
// The dynamic linker lets all libraries in a process share one copy of each inline function, and two of them may have
// been built with different releases. Every later `namespace weft::detail` reopens the one that is declared here.
#pragma once

namespace weft::inline v0_2::detail {}
