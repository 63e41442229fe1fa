// The types of a call, without the kernels. Any C++20 compiler takes this.
//
// So a project can declare a function of its own with them, define it in the one file that includes <weft/gemm.hpp>,
// and call it from all the others. client_example/find_package does.
#pragma once

#include <weft/core/block_scaled.hpp>
#include <weft/core/capabilities.hpp>
#include <weft/core/config.hpp>
#include <weft/core/elements.hpp>
#include <weft/core/fault.hpp>
#include <weft/core/gather.hpp>
#include <weft/core/groups.hpp>
#include <weft/core/matrix.hpp>
#include <weft/core/status.hpp>
#include <weft/device/call/options.hpp>
#include <weft/device/select/describe.hpp>
#include <weft/formats/packed/record.hpp>
