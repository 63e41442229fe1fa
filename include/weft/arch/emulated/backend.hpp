// The emulated back end: the functions that ../cuda/ and ../hip/ document, as thin calls into the model in emulator/.
#pragma once

#include <weft/arch/emulated/barrier.hpp>
#include <weft/arch/emulated/execution.hpp>
#include <weft/arch/emulated/language.hpp>
#include <weft/arch/emulated/memory.hpp>
#include <weft/arch/emulated/mfma.hpp>
#include <weft/arch/emulated/mma.hpp>
#include <weft/arch/emulated/runtime.hpp>
#include <weft/arch/emulated/tma.hpp>
#include <weft/arch/emulated/wgmma.hpp>
