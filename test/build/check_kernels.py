"""Checks compiled kernels without a GPU, from their SASS and from what ptxas said of them.

A kernel must not spill, must not have its wgmma serialised, and on sm90 and later must not touch global memory
before it has waited for the previous kernel. Each object file needs its <object>.ptxas log beside it.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from checking import output_of, prediction

# griddepcontrol.wait, which older GPUs lack because their kernels never start early.
WAIT = "ACQBULK"
FIRST_ARCHITECTURE_THAT_WAITS = 90

# LD, ST and ATOM take generic addresses, which may be global. Prefetches are allowed: no kernel writes a tensor map,
# and the L2 sees every write, so what is fetched into it early cannot be stale.
LOADS = {"LD", "LDG", "LDGSTS", "UTMALDG"}
STORES = {"ST", "STG", "ATOM", "ATOMG", "RED", "REDG", "UTMASTG", "UTMAREDG", "UBLKCP", "UBLKRED"}

INSTRUCTION = re.compile(r"\s*/\*([0-9a-f]+)\*/\s+(?:@(!?\w+)\s+)?([A-Z][\w.]*)\s*(.*?)\s*;")
PROPERTIES = re.compile(
    r"Function properties for (\S+)\s+\d+ bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads"
)

# Kernels wait in the first turn of their loop over tiles, under a branch on its counter. To follow that branch, the
# walk keeps the registers that hold zero and the predicates, such as P0 or !P0, that are false.
Zeros = frozenset[str]
ALWAYS_ZERO = frozenset({"RZ", "URZ", "SRZ", "!PT", "!UPT"})
CLEARING = re.compile(r"HFMA2(?:\.MMA)? R\d+, -RZ, RZ, 0, 0|U?MOV\.64 \w+, U?RZ")
MOVE = re.compile(r"(?:U?MOV|R2UR|CS2R) \w+, (\w+)|IMAD(?:\.MOV)?\.U32 \w+, RZ, RZ, (\w+)")
PREDICATE_MOVE = re.compile(r"PLOP3\.LUT (P\d), PT, PT, PT, (UP\d), 0x80, 0x\w+")
COMPARISON = re.compile(r"U?ISETP\.(EQ|NE)(\.[SU]\d+)?\.AND(?:\.EX)? (\w+), U?PT, (\w+), (\w+), U?PT(?:, (\w+))?")


@dataclass(frozen=True)
class Instruction:
    address: int
    guard: str  # the predicate under which it runs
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
    jump_tables: dict[int, list[int]] = field(default_factory=dict)  # by the address of the jump


def parse_sass(listing: str) -> list[Kernel]:
    kernels: list[Kernel] = []
    architecture = 0
    for line in listing.splitlines():
        if found := INSTRUCTION.match(line):
            kernels[-1].code.append(Instruction(int(found[1], 16), found[2] or "PT", found[3], found[4]))
        elif found := re.search(r"code for sm_(\d+)", line):
            architecture = int(found[1])
        elif found := re.search(r"Function : (\S+)", line):
            kernels.append(Kernel(found[1], architecture, []))
    return kernels


def add_jump_tables(kernels: list[Kernel], sections: str) -> None:
    """The listing omits them, but the attributes in each kernel's section of the ELF file have them."""
    tables_of = {(kernel.architecture, kernel.name): kernel.jump_tables for kernel in kernels}
    architecture, name, jump = 0, "", 0
    for line in sections.splitlines():
        if found := re.match(r"arch = sm_(\d+)", line):
            architecture = int(found[1])
        elif found := re.match(r"\.nv\.info\.(\S+)", line):
            name = found[1]
        elif found := re.search(r"Offset of Indirect Branch: (\w+)", line):
            jump = int(found[1], 16)
        elif found := re.match(r"\s+Targets: (.*)", line):
            tables_of[architecture, name][jump] = [int(target, 16) for target in found[1].split()]


def negated(predicate: str) -> str:
    return predicate[1:] if predicate.startswith("!") else f"!{predicate}"


def next_register(name: str) -> str:
    return re.sub(r"\d+$", lambda number: str(int(number[0]) + 1), name)


def overwritten(instruction: Instruction) -> set[str]:
    """At least what it writes: the predicates that it names, and its first register with those that continue it."""
    # An instruction that computes predicates writes only its first two operands.
    operands = instruction.operands.split(", ")
    named = operands[:2] if instruction.opcode.endswith(("ISETP", "PLOP3")) else operands
    predicates = re.findall(r"\bU?P\d", " ".join(named))
    if whole_file := re.search(r"\b(U?P)R\b", instruction.operands):
        predicates += [f"{whole_file[1]}{i}" for i in range(7)]
    names = {*predicates, *map(negated, predicates)}
    first = re.match(r"(?:U?P\w, )*(U?R)(\d+)", instruction.operands)
    if first and not instruction.opcode.endswith("SETP"):
        widths = {"^U?SHF|^HFMA2": 1, "MMA": 256, "128|LDSM": 4, "64|WIDE|^CS2R|^LEPC|^D": 2, "": 1}
        width = next(width for pattern, width in widths.items() if re.search(pattern, instruction.mnemonic))
        names |= {f"{first[1]}{int(first[2]) + i}" for i in range(width)}
    return names


def zeros_made(instruction: Instruction, zeros: Zeros) -> set[str]:
    text = f"{instruction.mnemonic} {instruction.operands.replace('.reuse', '')}"
    if CLEARING.fullmatch(text) or ((move := MOVE.fullmatch(text)) and (move[1] or move[2]) in zeros):
        return overwritten(instruction)
    if move := PREDICATE_MOVE.fullmatch(text):
        return {form.format(move[1]) for form in ("{}", "!{}") if form.format(move[2]) in zeros}
    if comparison := COMPARISON.fullmatch(text):
        relation, width, result, left, right, low_half = comparison.groups()
        differ = "{}" if relation == "NE" else "!{}"
        compared = {left, right} | (set(map(next_register, (left, right))) if width in {".S64", ".U64"} else set())
        if compared <= zeros and (low_half is None or differ.format(low_half) in zeros):
            return {differ.format(result)}
    return set()


class Walk:
    """Follows every path through a kernel as far as its wait."""

    def __init__(self, kernel: Kernel) -> None:
        self.code = kernel.code
        self.jump_tables = kernel.jump_tables
        self.index_of = {instruction.address: index for index, instruction in enumerate(self.code)}

    def reached_from(self, start: int, zeros: Zeros) -> list[Instruction]:
        zeros_at = {start: zeros}
        pending = [start]
        while pending:
            index = pending.pop()
            for successor, arriving in self.successors(index, zeros_at[index]):
                on_every_path = zeros_at.get(successor, arriving) & arriving
                if successor < len(self.code) and zeros_at.get(successor) != on_every_path:
                    zeros_at[successor] = on_every_path
                    pending.append(successor)
        return [self.code[index] for index in sorted(zeros_at)]

    def successors(self, index: int, zeros: Zeros) -> Iterator[tuple[int, Zeros]]:
        instruction = self.code[index]
        if negated(instruction.guard) not in zeros:
            yield index + 1, zeros
        if instruction.guard in zeros:
            return
        if instruction.opcode in {"BRX", "BRXU", "JMX", "JMXU"}:
            yield from ((self.index_of[address], zeros) for address in self.jump_tables[instruction.address])
        elif instruction.opcode in {"BRA", "JMP", "CALL"}:
            address = re.search(r"0x[0-9a-f]+$", instruction.operands)
            target = self.index_of.get(int(address[0], 16)) if address else None
            condition = instruction.operands.rpartition(", ")[0]
            if target is not None and condition not in zeros:
                yield target, zeros
            if instruction.opcode == "CALL":
                yield index + 1, ALWAYS_ZERO if target is None else zeros - self.overwritten_by_call(target)
            elif condition and negated(condition) not in zeros:
                yield index + 1, zeros
        elif instruction.opcode not in {"EXIT", "RET", "BPT", WAIT}:
            yield index + 1, zeros - overwritten(instruction) | zeros_made(instruction, zeros)

    def overwritten_by_call(self, target: int) -> set[str]:
        return {name for instruction in self.reached_from(target, ALWAYS_ZERO) for name in overwritten(instruction)}


def loads_of_a_constant_b(name: str) -> set[str]:
    """A GEMM with a direct B may start these early. The emulator checks that they read only a B that is constant."""
    b_staging = re.search(r"GridwiseGemm.*?StagingE(\d)", name)
    return {"LDG"} if b_staging is not None and b_staging[1] == "2" else set()


def loads_of_a_list(name: str) -> set[str]:
    """A list's second launch reads the entries early, since the first has waited for them. It is a multistage one."""
    return {"LDG"} if re.search(r"GridwiseGemm.*?MainLoopE1.*ListedOperand", name) else set()


def early_access_faults(kernels: list[Kernel]) -> Iterator[str]:
    for kernel in kernels:
        if kernel.architecture < FIRST_ARCHITECTURE_THAT_WAITS:
            continue
        before_the_wait = Walk(kernel).reached_from(0, ALWAYS_ZERO)
        forbidden = (LOADS | STORES) - loads_of_a_constant_b(kernel.name) - loads_of_a_list(kernel.name)
        early = next((one for one in before_the_wait if one.opcode in forbidden), None)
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
        return output_of("c++filt", given=text)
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
        kernels = parse_sass(output_of(arguments.cuobjdump, "-sass", path))
        add_jump_tables(kernels, output_of(arguments.cuobjdump, "-elf", path))
        count += len(kernels)
        log = Path(f"{path}.ptxas").read_text(encoding="utf-8")
        faults += [f"{path.name}: {fault}" for fault in (*ptxas_faults(log, kernels), *early_access_faults(kernels))]
    return prediction([demangled(fault) for fault in faults], count)


if __name__ == "__main__":
    sys.exit(main())
