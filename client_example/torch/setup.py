"""Builds the extension. WEFT_INCLUDE names Weft's headers, and WEFT_ARCHITECTURE the GPU: 90a, or 80 for any other."""

import itertools
import os
from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

HERE = Path(__file__).resolve().parent
INCLUDE = Path(os.environ.get("WEFT_INCLUDE", HERE.parents[1] / "include"))
ARCHITECTURE = os.environ.get("WEFT_ARCHITECTURE", "90a")
# -arch adds PTX for later GPUs, none of which could use that of 90a.
TARGET = "-gencode=arch=compute_90a,code=sm_90a" if ARCHITECTURE == "90a" else f"-arch=sm_{ARCHITECTURE}"


def kernel_sources() -> list[str]:
    """A file for each call of weft::gemm, so that they compile side by side."""
    folder = Path("build/kernels")
    folder.mkdir(parents=True, exist_ok=True)
    sources = []
    for element, weight, fusion in itertools.product(["bf16", "f16"], ["dense", "int4"], ["none", "bias", "gate"]):
        source = folder / f"{element}_{weight}_{fusion}.cu"
        arguments = f"weft::{element}, Weight::{weight}, Fusion::{fusion}"
        source.write_text(f'#include "kernels.hpp"\ntemplate weft::Status run<{arguments}>(const Layer&);\n')
        sources.append(str(source))
    return sources


extension = CUDAExtension(
    "weft_torch._operators",
    ["src/operators.cpp", "src/pack.cu", *kernel_sources()],
    include_dirs=[str(INCLUDE), str(HERE / "src")],
    extra_compile_args={
        "cxx": ["-std=c++20"],
        "nvcc": ["-std=c++20", "-O2", TARGET],
    },
)
setup(ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
