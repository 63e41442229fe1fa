"""Reads the kernels of a HIP object file: their names, their metadata, their instructions and their loops."""

import re
import struct
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from checking import output_of

BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
INSTRUCTION = re.compile(r"^\t(\w+) *(.*?) *// ([0-9A-F]+):", re.MULTILINE)

# Instructions by their addresses.
Edges = dict[int, list[int]]


@dataclass(frozen=True)
class Instruction:
    address: int
    mnemonic: str
    operands: str

    def __str__(self) -> str:
        return f"{self.mnemonic} {self.operands} at {self.address:#x}"


@dataclass(frozen=True)
class Kernel:
    name: str  # demangled
    metadata: dict[str, str]
    code: list[Instruction]


def code_objects(path: Path) -> dict[str, bytes]:
    """By architecture. A bundle starts with a count, and then each entry's offset, size and name."""
    bundle = b"".join(path.read_bytes().partition(BUNDLE)[1:])
    if not bundle:
        return {}
    (count,) = struct.unpack_from("<Q", bundle, len(BUNDLE))
    position = len(BUNDLE) + 8
    found = {}
    for _ in range(count):
        offset, size, length = struct.unpack_from("<3Q", bundle, position)
        position += 24 + length
        if architecture := re.search(r"gfx.*", bundle[position - length : position].decode()):
            found[architecture[0]] = bundle[offset : offset + size]
    return found


def read_kernels(code_object: bytes, llvm: Path) -> Iterator[Kernel]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(code_object)
        file.flush()
        listing = output_of(llvm / "llvm-objdump", "--disassemble", file.name)
        notes = output_of(llvm / "llvm-readelf", "--notes", file.name)
    _, *parts = re.split(r"^[0-9a-f]+ <(\S+)>:$", listing, flags=re.MULTILINE)
    bodies = dict(zip(parts[::2], parts[1::2], strict=True))
    for entry in re.split(r"^  - (?=\.)", notes, flags=re.MULTILINE)[1:]:
        metadata = dict(re.findall(r"^    \.(\w+): +(\S+)$", entry, flags=re.MULTILINE))
        symbol = metadata["name"]
        code = [Instruction(int(at, 16), name, operands) for name, operands, at in INSTRUCTION.findall(bodies[symbol])]
        yield Kernel(output_of(llvm / "llvm-cxxfilt", "--no-params", given=symbol).strip(), metadata, code)


def control_flow(code: list[Instruction]) -> Edges:
    edges: Edges = {instruction.address: [] for instruction in code}
    for instruction, following in zip(code, [*code[1:], None], strict=True):
        if re.match("s_c?branch", instruction.mnemonic):
            # The operand is printed unsigned, and counts words from the next instruction.
            words = (int(instruction.operands) + 0x8000) % 0x10000 - 0x8000
            edges[instruction.address].append(instruction.address + 4 + 4 * words)
        if following and instruction.mnemonic not in {"s_branch", "s_endpgm", "s_setpc_b64"}:
            edges[instruction.address].append(following.address)
    return edges


def reached(start: int, edges: Edges, within: set[int]) -> set[int]:
    """In one step or more."""
    found: set[int] = set()
    pending = [start]
    while pending:
        new = within.intersection(edges[pending.pop()]) - found
        found |= new
        pending += new
    return found


def loops(code: list[Instruction]) -> list[list[Instruction]]:
    """Each with the loops inside it. The compiler lays blocks out in any order, so addresses do not tell."""
    forward = control_flow(code)
    backward: Edges = defaultdict(list)
    for source, targets in forward.items():
        for target in targets:
            backward[target].append(source)

    def inside(region: set[int]) -> Iterator[set[int]]:
        # Every cycle has a branch backwards.
        candidates = {target for source in region for target in forward[source] if target <= source} & region
        while candidates:
            start = candidates.pop()
            if cycle := reached(start, forward, region) & reached(start, backward, region):
                candidates -= cycle
                yield cycle
                entries = {address for address in cycle if not cycle.issuperset(backward[address])}
                yield from inside(cycle - (entries or {min(cycle)}))

    return [[one for one in code if one.address in cycle] for cycle in inside(set(forward))]
