// weft::gemm, and the epilogues that write more than C or that join its columns: outputs, reductions, fp8 results,
// rotary embedding, RMSNorm and backward passes. docs/epilogues.md describes them.
#pragma once

#include <weft/fusions/backward.hpp>
#include <weft/fusions/fp8.hpp>
#include <weft/fusions/rms_norm.hpp>
#include <weft/fusions/rotary.hpp>
#include <weft/gemm.hpp>
