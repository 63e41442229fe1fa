"""Checks that each folder of include/weft includes only itself and those below it, and no library but the standard
one, the GPU's runtime and, in the emulator, Boost.Context and the system's own headers.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the top. The empty name stands for the headers that are in no folder.
LAYERS = [
    "",
    "experts",
    "fusions",
    "kernel",
    "device",
    "grid",
    "pipeline",
    "epilogue",
    "feed",
    "operand",
    "schedule",
    "block",
    "thread",
    "arch",
    "emulator",
    "core",
]
# A format keeps its files together. They stand beside device/, except for those that kernels and plain C++ need.
PLACED = {
    "formats/packed/layout.hpp": "operand",
    "formats/packed/record.hpp": "core",
    "formats/quantised/layout.hpp": "operand",
    "formats/quantised/quantisation.hpp": "core",
}
FOREIGN = {"arch": r"cuda_runtime\.h|hip/hip_runtime\.h", "emulator": r"boost/context/.*|sys/.*|sanitizer/.*|unistd\.h"}
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"](.+?)[>"]', re.MULTILINE)


def layer_of(header: str) -> str:
    folder = header.partition("/")[0] if "/" in header else ""
    return PLACED.get(header, "device" if folder == "formats" else folder)


def faults(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*.hpp")):
        header = path.relative_to(root).as_posix()
        layer = layer_of(header)
        if layer not in LAYERS:
            yield f"{header} is in a folder that is no layer"
            continue
        source = path.read_text(encoding="utf-8")
        if re.search(r"^\s*\[\[no_unique_address]]", source, re.MULTILINE):
            yield f"{header} has a [[no_unique_address]] member, which nvcc lays out differently on the device"
        for included in INCLUDE.findall(source):
            if included.startswith("weft/"):
                if layer_of(included.removeprefix("weft/")) not in LAYERS[LAYERS.index(layer) :]:
                    yield f"{header} includes {included}, which is not below it"
            elif not re.fullmatch(rf"\w+|{FOREIGN.get(layer, '')}", included):
                yield f"{header} includes {included}, which is another library's"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
