"""Checks kernels compiled for AMD's GPUs without one, from their disassembly and metadata.

No kernel may use scratch memory or spill. An instance that takes any alignment, or a list, has many masks, and may
keep scalars in vector registers. So may one with a descriptor, which has any number of lengths, but not in its main
loop. The main loop of an aligned instance must hold its MFMAs, load 16 bytes a lane, never wait for all its loads, and,
if B is direct, move only A through LDS. Only scales load less, and only block scales pass between lanes.
A large shared tile must multiply after a barrier before it waits for what it has read since. With int4, the loop may
have 16 instructions for each MFMA of 16 x 16 x 16, and so 32 for gfx950's of twice the depth.
"""

import argparse
import itertools
import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from amd_code import Instruction, Kernel, code_objects, loops, read_kernels
from checking import prediction

LANES = 64
DIRECT = 2  # Staging::direct
# The kernels of these targets are empty in the code for other GPUs, which never launch them.
OWN_TARGETS = {"gfx942": "(weft::Target)4", "gfx950": "(weft::Target)8"}

# The members of weft::Config, as far as its alignment, in a kernel's name.
SHAPE = r"weft::Shape\{(\d+), (\d+), (\d+)\}"
STAGING = r"\(weft::Staging\)(\d)"
ENUMERATOR = r"\(weft::\w+\)\d"
CONFIG = re.compile(
    rf"GridwiseGemm<weft::Config\{{{SHAPE}, {STAGING}, \d+, (\d+), {ENUMERATOR}, {SHAPE}, {STAGING}, "
    rf"(?:{ENUMERATOR}, ){{4}}(\d+), "
)
ELEMENT_OF_A = re.compile(r"(?:StridedOperand|Tensor)<([\w: ]+?)(?:<| const)")
ELEMENT_BYTES = {"signed char": 1, "Float8": 1, "float": 4, "double": 8}
UNBUFFERED = re.compile(r"detail::(Gated|ListedOperand|DescribedOperand|QuantisedOperand)<")
INT4 = re.compile(r"weft::Quantisation\{\(weft::Codes\)0")
NVFP4 = re.compile(r"weft::Quantisation\{\(weft::Codes\)3, 16\b")
INT4_INSTRUCTIONS = 16
LARGE_ACCUMULATORS = 64  # of a lane

MFMA = re.compile(r"v_mfma_\w+?_(\d+)x(\d+)x(\d+)")
GLOBAL_LOAD = re.compile(r"(buffer|tbuffer|global|flat)_load")
SCALAR_SPILLS = {"v_readlane_b32", "v_writelane_b32"}
LDS_ACCESS = re.compile(r"ds_(read|write)(2?)(?:st64)?_[bui](\d+)")


@dataclass(frozen=True)
class Config:
    m: int
    n: int
    k: int
    b_staging: int
    ring: int
    warps_m: int
    warps_n: int
    warps_k: int
    a_staging: int
    alignment: int
    element_bytes: int
    buffered: bool
    quantised: bool
    int4: bool
    nvfp4: bool
    block_scaled: bool
    described: bool

    @property
    def waves(self) -> int:
        return self.warps_m * self.warps_n * self.warps_k

    @property
    def reads_ahead(self) -> bool:
        large = self.m * self.n >= LARGE_ACCUMULATORS * LANES * self.warps_m * self.warps_n
        return large and DIRECT not in (self.a_staging, self.b_staging) and not self.quantised and not self.block_scaled

    def lds_bytes_of_a(self) -> dict[str, int]:
        """For a lane, in one turn of the main loop."""
        total = 0 if self.a_staging == DIRECT else self.ring * self.m * self.k * self.element_bytes // LANES
        return {"write": total // self.waves, "read": total // (self.warps_m * self.warps_k)}


def config_of(kernel: Kernel) -> Config | None:
    found = CONFIG.search(kernel.name)
    if not found:
        return None
    element = ELEMENT_OF_A.search(kernel.name)
    size = ELEMENT_BYTES.get(element[1].rpartition("::")[2], 2) if element else 2
    m, n, k, b_staging, ring, warps_m, warps_n, warps_k, a_staging, alignment = map(int, found.groups())
    return Config(
        *(m, n, k, b_staging, ring, warps_m, warps_n, warps_k, a_staging, alignment),
        element_bytes=size,
        buffered=not UNBUFFERED.search(kernel.name),
        quantised="QuantisedOperand" in kernel.name,
        int4=bool(INT4.search(kernel.name)),
        nvfp4=bool(NVFP4.search(kernel.name)),
        block_scaled="BlockScaled" in kernel.name,
        described="DescribedOperand" in kernel.name,
    )


def resource_faults(metadata: dict[str, str], may_spill_scalars: bool) -> Iterator[str]:
    for registers in ["vgpr"] if may_spill_scalars else ["vgpr", "sgpr"]:
        if count := int(metadata[f"{registers}_spill_count"]):
            yield f"{registers} spill: {count} registers"
    if size := int(metadata["private_segment_fixed_size"]):
        yield f"scratch: {size} bytes"
    if metadata.get("uses_dynamic_stack") == "true":
        yield "scratch: a stack of unknown size"


def multiply_adds(code: list[Instruction]) -> int:
    return sum(math.prod(map(int, found.groups())) for one in code if (found := MFMA.match(one.mnemonic)))


def main_loops(code: list[Instruction]) -> list[list[Instruction]]:
    """The innermost loops that multiply. The loop over tiles is around them."""
    multiplying = [loop for loop in loops(code) if multiply_adds(loop)]
    return [loop for loop in multiplying if not any(set(other) < set(loop) for other in multiplying)]


def lds_faults(loop: list[Instruction], config: Config) -> Iterator[str]:
    moved = {"write": 0, "read": 0}
    others = []
    for one in loop:
        if access := LDS_ACCESS.match(one.mnemonic):
            moved[access[1]] += int(access[2] or 1) * int(access[3]) // 8
        elif one.mnemonic.startswith("ds_") and not (config.block_scaled and one.mnemonic == "ds_bpermute_b32"):
            others.append(one)
    if others:
        yield f"other LDS use: {others[0]}, the first of {len(others)}"
    for kind, expected in config.lds_bytes_of_a().items():
        if moved[kind] != expected:
            yield f"LDS {kind}s: {moved[kind]} bytes a lane, where A needs {expected}"


def early_waits(loop: list[Instruction]) -> Iterator[Instruction]:
    """Those between a barrier and the next MFMA that wait for something which was started after the barrier."""
    for start in (i for i, one in enumerate(loop) if one.mnemonic == "s_barrier"):
        started = 0
        for one in itertools.takewhile(lambda one: not MFMA.match(one.mnemonic), loop[start:] + loop[:start]):
            started += bool(LDS_ACCESS.match(one.mnemonic))
            if (wait := re.search(r"lgkmcnt\((\d+)\)", one.operands)) and int(wait[1]) < started:
                yield one


def loop_faults(loop: list[Instruction], config: Config) -> Iterator[str]:
    # This also shows that the loop is the one over K, unrolled once for each slot of the ring.
    expected = config.ring * config.m * config.n * config.k // config.waves
    if multiply_adds(loop) != expected:
        yield f"MFMA count: {multiply_adds(loop)} multiply-adds, where {config.ring} K blocks need {expected}"
    loads = [one for one in loop if GLOBAL_LOAD.match(one.mnemonic)]
    if not loads:
        yield "no load: the main loop fetches nothing"
    allowed = ["buffer_load_dwordx4"] if config.buffered else ["buffer_load_dwordx4", "global_load_dwordx4"]
    if config.quantised:
        allowed += ["global_load_ushort", "global_load_dword"]
    if config.nvfp4:
        allowed += ["global_load_dwordx2"]  # the floats of a lane's two columns
    if config.block_scaled:
        allowed += ["global_load_dword"]
    if others := [one for one in loads if one.mnemonic not in allowed]:
        yield f"wrong load: {others[0]}, the first of {len(others)}"
    if config.described and (moves := [one for one in loop if one.mnemonic in SCALAR_SPILLS]):
        yield f"sgpr spill in the main loop: {moves[0]}, the first of {len(moves)}"
    waits = [one for one in loop if one.mnemonic == "s_waitcnt" and "vmcnt(0)" in one.operands]
    if waits and config.ring > 1:
        yield f"drained ring: {waits[0]}, the first of {len(waits)}"
    if config.reads_ahead and (early := list(early_waits(loop))):
        yield f"no read-ahead: {early[0]} comes before the first MFMA after a barrier"
    if config.int4 and config.element_bytes == 2 and len(loop) * 16**3 > INT4_INSTRUCTIONS * expected:
        yield f"slow conversion: {len(loop) * 16**3 / expected:.1f} instructions for each MFMA"
    if config.b_staging == DIRECT:
        yield from lds_faults(loop, config)


def is_aligned(config: Config | None) -> bool:
    return config is not None and config.alignment == 16


def kernel_faults(kernel: Kernel) -> Iterator[str]:
    config = config_of(kernel)
    exempt = config is not None and (not is_aligned(config) or config.described or "ListedOperand" in kernel.name)
    yield from resource_faults(kernel.metadata, may_spill_scalars=exempt)
    if config is None and "GridwiseGemm" in kernel.name:
        yield "unknown config: the pattern CONFIG no longer fits weft::Config"
    if config and is_aligned(config):
        found = main_loops(kernel.code)
        if not found:
            yield "no main loop: no loop holds a v_mfma"
        for loop in found:
            yield from loop_faults(loop, config)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", type=Path, required=True, help="the folder of llvm-objdump, -readelf and -cxxfilt")
    parser.add_argument("objects", nargs="+", type=Path)
    arguments = parser.parse_args()

    count = 0
    faults: list[str] = []
    for path in arguments.objects:
        bundled = code_objects(path)
        if not bundled:
            faults.append(f"{path.name}: no code for a GPU, or only compressed code")
        for architecture, code_object in bundled.items():
            place = f"{path.name}, {architecture}"
            kernels = list(read_kernels(code_object, arguments.llvm))
            if not any(is_aligned(config_of(kernel)) for kernel in kernels):
                faults.append(f"{place}: no aligned instance")
            for gpu, target in OWN_TARGETS.items():
                kernels = [kernel for kernel in kernels if architecture == gpu or target not in kernel.name]
            count += len(kernels)
            faults += [f"{place}: {fault} in {kernel.name}" for kernel in kernels for fault in kernel_faults(kernel)]
    return prediction(faults, count)


if __name__ == "__main__":
    sys.exit(main())
