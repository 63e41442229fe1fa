"""Compiles each source once, into a folder that any number of processes may share."""

import functools
import hashlib
import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import filelock
import platformdirs
import tvm_ffi

from .compilers import EMULATOR, HERE, Target, command_for

SHOWN_OUTPUT = 4000


@dataclass(frozen=True)
class Source:
    summary: str
    text: str
    target: Target


@functools.cache
def digest_of_headers() -> str:
    digest = hashlib.sha256()
    for header in [HERE / "binding.hpp", *sorted((HERE / "include").resolve().rglob("*.hpp"))]:
        digest.update(header.read_bytes())
    return digest.hexdigest()


def library_of(source: Source) -> Path:
    key = (source.text, source.target.flags, digest_of_headers(), tvm_ffi.__version__, platform.machine())
    folder = Path(os.environ.get("WEFT_CACHE_DIR") or platformdirs.user_cache_dir("weft")).expanduser().absolute()
    return folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.so"


def build(source: Source) -> Path:
    library = library_of(source)
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(library.with_suffix(".lock")):
            if not library.exists():
                compile_into(source, library)
    return library


def compile_into(source: Source, library: Path) -> None:
    """The library gets its name only when it is whole, so an interrupted build leaves nothing that would be loaded."""
    text, unfinished = library.with_suffix(".cu"), library.with_suffix(f".{os.getpid()}.part")
    text.write_text(source.text, encoding="utf-8")
    command = command_for(source.target, text, unfinished)
    sys.stderr.write(f"weft_torch: compiling {source.summary} for {source.target.name}\n")
    needs = "g++ and Boost.Context" if source.target == EMULATOR else "g++ and nvcc 12.4 or later"
    failure = f"weft_torch could not compile {text}, which needs {needs}"
    try:
        subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    except FileNotFoundError:
        raise RuntimeError(f"{failure}: there is no {command[0]}") from None
    except subprocess.CalledProcessError as error:
        raise RuntimeError(f"{failure}:\n{error.output[:SHOWN_OUTPUT]}") from None
    unfinished.replace(library)


@functools.cache
def load(source: Source) -> tvm_ffi.Module:
    return tvm_ffi.load_module(str(build(source)))
