"""Checks that no symbol of Weft's which linkers may merge belongs to one translation unit or one runtime.

check_symbols.py <object file>...
"""

import re
import subprocess
import sys
from collections.abc import Iterator

SYMBOL = re.compile(r"^ *\d+: \w+ +\w+ (\w+) +(\w+) +(\w+) +(\d+) (\S+)$", re.MULTILINE)
SECTION = re.compile(r"^ *\[ *(\d+)\] (\S+)", re.MULTILINE)
# The runtime's functions, and the sections that hold a unit's static functions and variables.
PRIVATE = re.compile(r" (cuda[A-Z]\w+|\.(?:text|bss|tbss|data)) [+-] \w+$", re.MULTILINE)
WRITABLE = (".bss", ".tbss", ".tdata")


def readelf(option: str, path: str) -> str:
    return subprocess.run(["readelf", "--wide", option, path], check=True, capture_output=True, text=True).stdout


def faults(path: str) -> Iterator[str]:
    sections = dict(SECTION.findall(readelf("--sections", path)))
    relocations = {part.partition("'")[0]: part for part in readelf("--relocs", path).split("section '.rela")}
    merged = [
        (kind, sections[section], name)
        for kind, binding, visibility, section, name in SYMBOL.findall(readelf("--syms", path))
        if binding in ("WEAK", "UNIQUE") and visibility == "DEFAULT" and re.match(r"_Z(GV)?Z?NK?4weft", name)
    ]
    if not merged:
        yield f"{path} has no such symbol at all, so this check is broken"
    for kind, section, name in merged:
        if section.startswith(WRITABLE):
            yield f"{path}: {name} is state that libraries would share"
        elif kind == "FUNC" and (private := PRIVATE.search(relocations.get(section, ""))):
            yield f"{path}: {name} refers to {private[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults(path)) or None)
