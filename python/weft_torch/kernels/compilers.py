"""The command that compiles a generated source for a device: nvcc for a GPU, and the host's compiler for the CPU."""

import functools
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from tvm_ffi import libinfo

HERE = Path(__file__).parent
OLDEST_GPU = (8, 0)


@dataclass(frozen=True)
class Target:
    name: str
    flags: tuple[str, ...]


# The emulated GPU is NVIDIA's, so packed weights move between it and a real one.
EMULATOR = Target("the emulator", ("-DWEFT_EMULATE=sm90", "-O1", "-fPIC", "-fvisibility=hidden", "-x", "c++"))


@functools.cache
def target_of(device: torch.device) -> Target:
    if device.type == "cpu":
        return EMULATOR
    if device.type != "cuda" or torch.version.hip:
        raise RuntimeError(f"weft_torch runs on NVIDIA's GPUs and on the CPU, and {device} is neither")
    major, minor = torch.cuda.get_device_capability(device)
    if (major, minor) < OLDEST_GPU:
        raise RuntimeError(f"Weft needs a GPU of sm_80 or later, but {device} is sm_{major}{minor}")
    name = "90a" if major == 9 else f"{major}{minor}"
    # PyTorch loads a CUDA runtime of its own, whose functions must not replace those linked here.
    hidden = ("-Xcompiler=-fPIC,-fvisibility=hidden", "-Xlinker=--exclude-libs=ALL")
    return Target(f"sm_{name}", (f"-gencode=arch=compute_{name},code=sm_{name}", "-O2", *hidden))


def nvcc() -> list[str]:
    """That of CUDA_HOME, or else the one on the path, or else that of NVIDIA's wheels."""
    if home := os.environ.get("CUDA_HOME"):
        return [str(Path(home, "bin/nvcc")), f"-L{Path(home, 'lib')}"]
    if found := shutil.which("nvcc"):
        return [found]
    for folder in sys.path:
        for wheel in Path(folder).glob("nvidia/cu*/bin/nvcc"):
            return [str(wheel), f"-L{wheel.parents[1] / 'lib'}"]
    raise RuntimeError("weft_torch found no nvcc: install cuda-toolkit[nvcc] with pip, or set CUDA_HOME")


def command_for(target: Target, source: Path, library: Path) -> list[str]:
    emulated = target == EMULATOR
    folders = [HERE, HERE / "include", libinfo.find_include_path(), libinfo.find_dlpack_include_path()]
    return [
        *([os.environ.get("CXX", "c++")] if emulated else nvcc()),
        *("-std=c++20", "-shared", *target.flags),
        *(f"-I{folder}" for folder in folders),
        *(str(source), "-o", str(library)),
        *(f"-L{Path(libinfo.find_libtvm_ffi()).parent}", "-ltvm_ffi"),
        *(["-lboost_context"] if emulated else []),
    ]
