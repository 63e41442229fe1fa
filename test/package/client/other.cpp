// A second translation unit with all of Weft in it.
#include <weft/convolution.hpp>
#include <weft/quantised.hpp>
#include <weft/tuning.hpp>

bool refuses_a_missing_tuning() { return !weft::load_tuning("").ok(); }
