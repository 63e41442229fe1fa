// The types of a call, without the kernels. Any C++20 compiler takes this.
//
// So a project can declare a function of its own with them, define it in the one file that includes <weft/gemm.hpp>,
// and call it from all the others. client_example/find_package does.
#pragma once

#include <weft/core/capabilities.hpp>
#include <weft/core/elements.hpp>
#include <weft/core/interface/block_scaled.hpp>
#include <weft/core/interface/config.hpp>
#include <weft/core/interface/fault.hpp>
#include <weft/core/interface/gather.hpp>
#include <weft/core/interface/groups.hpp>
#include <weft/core/interface/matrix.hpp>
#include <weft/core/interface/status.hpp>
#include <weft/device/call/options.hpp>
#include <weft/device/select/describe.hpp>
#include <weft/formats/packed/record.hpp>
