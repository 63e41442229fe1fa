// How the model's functions are compiled.
#pragma once

// What kernels call. One copy serves all of a translation unit's kernels, which keeps them quick to compile.
#define WEFT_MODEL [[gnu::noinline]] inline

// A loop over the model's own data that takes much of a run's time. It touches no memory of the user's.
#define WEFT_MODEL_HOT __attribute__((no_sanitize("address", "undefined"))) inline
