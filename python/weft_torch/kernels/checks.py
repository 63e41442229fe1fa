"""What is checked of a tensor before C++ gets its address."""

from collections.abc import Sequence

import torch
from torch import Tensor

HALVES = (torch.bfloat16, torch.float16)
UP_TO_FLOAT = (*HALVES, torch.float32)
FLOATS = (*UP_TO_FLOAT, torch.float64)
FP8 = (torch.float8_e4m3fn, torch.float8_e5m2)


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def ceil_div(count: int, size: int) -> int:
    return (count + size - 1) // size


def expect(
    name: str, tensor: Tensor | None, device: torch.device, dtypes: Sequence[torch.dtype], shape: Sequence[int | None]
) -> None:
    """An extent of None may be any. An absent tensor passes."""
    if tensor is None:
        return
    if tensor.device != device:
        raise RuntimeError(f"{name} is on {tensor.device}, but must be on {device}")
    if tensor.dtype not in dtypes:
        raise RuntimeError(f"{name} is {name_of(tensor.dtype)}, but must be {' or '.join(map(name_of, dtypes))}")
    pairs = zip(tensor.shape, shape, strict=False)
    if tensor.ndim != len(shape) or any(wanted is not None and extent != wanted for extent, wanted in pairs):
        extents = ", ".join("any" if extent is None else str(extent) for extent in shape)
        raise RuntimeError(f"{name} has the shape {list(tensor.shape)}, but must have [{extents}]")
