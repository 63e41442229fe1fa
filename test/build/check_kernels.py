"""Checks compiled kernels without a GPU, from their SASS and from what ptxas said of them.

A kernel must not spill, must not have its wgmma serialised, and on sm90 and later must not touch global memory
before it has waited for the previous kernel. Each object file needs its <object>.ptxas log beside it.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# griddepcontrol.wait, which older GPUs lack because their kernels never start early.
WAIT = "ACQBULK"
FIRST_ARCHITECTURE_THAT_WAITS = 90

# LD, ST and ATOM take generic addresses, which may be global. Prefetches are allowed: no kernel writes a tensor map,
# and the L2 sees every write, so what is fetched into it early cannot be stale.
LOADS = {"LD", "LDG", "LDGSTS", "UTMALDG"}
STORES = {"ST", "STG", "ATOM", "ATOMG", "RED", "REDG", "UTMASTG", "UTMAREDG", "UBLKCP", "UBLKRED"}

INSTRUCTION = re.compile(r"\s*/\*([0-9a-f]+)\*/\s+(@!?\w+\s+)?([A-Z][\w.]*)\s*(.*?)\s*;")
PROPERTIES = re.compile(
    r"Function properties for (\S+)\s+\d+ bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
)


@dataclass(frozen=True)
class Instruction:
    address: int
    predicated: bool
    mnemonic: str
    operands: str

    @property
    def opcode(self) -> str:
        return self.mnemonic.partition(".")[0]


@dataclass(frozen=True)
class Kernel:
    name: str
    architecture: int
    code: list[Instruction]


def parse_sass(listing: str) -> list[Kernel]:
    kernels: list[Kernel] = []
    architecture = 0
    for line in listing.splitlines():
        if found := INSTRUCTION.match(line):
            kernels[-1].code.append(Instruction(int(found[1], 16), found[2] is not None, found[3], found[4]))
        elif found := re.search(r"code for sm_(\d+)", line):
            architecture = int(found[1])
        elif found := re.search(r"Function : (\S+)", line):
            kernels.append(Kernel(found[1], architecture, []))
    return kernels


def successors(code: list[Instruction], index: int, index_of: dict[int, int]) -> Iterator[int]:
    instruction = code[index]
    if instruction.opcode in {"BRX", "BRXU", "JMX", "JMXU"}:
        # The listing omits the jump table, so any later instruction may be next.
        yield from range(index + 1, len(code))
        return
    target = re.search(r"0x[0-9a-f]+$", instruction.operands)
    if target and instruction.opcode in {"BRA", "JMP", "CALL"} and int(target[0], 16) in index_of:
        yield index_of[int(target[0], 16)]
    # A branch with more operands than its target has a condition among them.
    jumps = instruction.opcode in {"BRA", "JMP"} and "," not in instruction.operands
    leaves = jumps or instruction.opcode in {"EXIT", "RET", "BPT", WAIT}
    if (instruction.predicated or not leaves) and index + 1 < len(code):
        yield index + 1


def before_the_wait(kernel: Kernel) -> list[Instruction]:
    """Every instruction that some path from the kernel's entry reaches without a wait."""
    index_of = {instruction.address: index for index, instruction in enumerate(kernel.code)}
    reached = {0}
    pending = [0]
    while pending:
        new = set(successors(kernel.code, pending.pop(), index_of)) - reached
        reached |= new
        pending += new
    return [kernel.code[index] for index in sorted(reached)]


def early_access_faults(kernels: list[Kernel]) -> Iterator[str]:
    for kernel in kernels:
        if kernel.architecture < FIRST_ARCHITECTURE_THAT_WAITS:
            continue
        early = next((one for one in before_the_wait(kernel) if one.opcode in LOADS | STORES), None)
        if early:
            yield f"early access: {early.mnemonic} at {early.address:#x} can run before {WAIT} in {kernel.name}"


def ptxas_faults(log: str, kernels: list[Kernel]) -> Iterator[str]:
    properties = PROPERTIES.findall(log)
    for name, stores, loads in properties:
        if int(stores) or int(loads):
            yield f"spill: {stores} bytes stored and {loads} loaded in {name}"
    for line in log.splitlines():
        if "serialized" in line:
            yield f"serialised: {line}"
    for name in sorted({kernel.name for kernel in kernels} - {name for name, _, _ in properties}):
        yield f"the ptxas log does not cover {name}"


def demangled(text: str) -> str:
    try:
        return subprocess.run(["c++filt"], input=text, capture_output=True, text=True, check=True).stdout
    except FileNotFoundError:
        return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuobjdump", default="cuobjdump")
    parser.add_argument("objects", nargs="+", type=Path)
    arguments = parser.parse_args()

    count = 0
    faults: list[str] = []
    for path in arguments.objects:
        dump = subprocess.run([arguments.cuobjdump, "-sass", path], stdout=subprocess.PIPE, text=True, check=True)
        kernels = parse_sass(dump.stdout)
        count += len(kernels)
        log = Path(f"{path}.ptxas").read_text(encoding="utf-8")
        faults += [f"{path.name}: {fault}\n" for fault in (*ptxas_faults(log, kernels), *early_access_faults(kernels))]
    print(f"{demangled(''.join(faults))}{len(faults)} faults in {count} kernels")
    return 0 if count and not faults else 1


if __name__ == "__main__":
    sys.exit(main())
