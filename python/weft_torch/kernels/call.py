"""One call into binding.hpp. Types and layouts go into its source, and all else into its arguments."""

import torch
from torch import Tensor
from torch._subclasses import FakeTensor

from . import cache
from .compilers import target_of
from .launch import Launch, watcher

# The bytes of the widest vector.
ALIGNMENT = 16

ELEMENTS = {
    torch.bfloat16: "weft::bf16",
    torch.float16: "weft::f16",
    torch.float32: "float",
    torch.float64: "double",
    torch.float8_e4m3fn: "weft::e4m3",
    torch.float8_e5m2: "weft::e5m2",
    torch.float8_e8m0fnu: "weft::e8m0",
    torch.int8: "std::int8_t",
    torch.uint8: "std::uint8_t",
    torch.int32: "std::int32_t",
    torch.int64: "std::int64_t",
}

SOURCE = """#include "binding.hpp"

static std::int64_t run(std::int64_t stream, std::int64_t flags, std::int64_t scratch, std::int64_t size{parameters}) {{
  return binding::{function}(binding::request(stream, flags, scratch, size),
      {operands});
}}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(run, run);
TVM_FFI_DLL_EXPORT_TYPED_FUNC(raise_fault, binding::raise_fault);
"""

# Each warm_up that is running has a set here, which gets the sources of the calls on fake tensors.
recordings: list[set[cache.Source]] = []


def is_fake(tensor: Tensor) -> bool:
    return isinstance(tensor, FakeTensor) or bool(tensor.is_meta)


def is_only_traced(result: Tensor) -> bool:
    """Whether an operator is done once it has allocated its result."""
    return is_fake(result) and not recordings


def layouts_of(matrix: Tensor) -> tuple[bool, bool]:
    """Whether it is row-major, and whether it is column-major."""
    (*_, rows, columns), (*_, down, across) = matrix.shape, matrix.stride()
    return (
        bool((columns <= 1 or across == 1) and (rows <= 1 or down >= columns)),
        bool((rows <= 1 or down == 1) and (columns <= 1 or across >= rows)),
    )


def by_rows(matrix: Tensor) -> Tensor:
    return matrix if layouts_of(matrix)[0] else matrix.contiguous()


def aligned(tensor: Tensor) -> Tensor:
    """A contiguous tensor that starts at a whole vector. One that is mapped from a file may start anywhere."""
    tensor = tensor.contiguous()
    return tensor if is_fake(tensor) or tensor.data_ptr() % ALIGNMENT == 0 else tensor.clone()


class Call:
    """Each method but `run` adds an argument, and gives the C++ expression for it."""

    def __init__(self, result: Tensor, summary: str) -> None:
        self.result = result
        self.summary = summary
        self.arguments: list[Tensor | float] = []

    def argument(self, value: Tensor | float) -> str:
        """A tensor stands for its address."""
        self.arguments.append(value)
        return f"a{len(self.arguments)}"

    def pointer(self, tensor: Tensor | None, *, written: bool = False) -> str:
        if tensor is None:
            return "nullptr"
        return self.start_of(tensor.contiguous(), written)

    def start_of(self, tensor: Tensor, written: bool) -> str:
        return f"binding::at<{'' if written else 'const '}{ELEMENTS[tensor.dtype]}>({self.argument(tensor)})"

    def matrix(self, tensor: Tensor, *, written: bool = False, by_columns: bool = False) -> str:
        """A matrix, or a batch of them. `by_columns` decides where both layouts describe it, or neither does."""
        rows_fit, columns_fit = layouts_of(tensor)
        if rows_fit != columns_fit:
            by_columns = columns_fit
        elif not rows_fit:
            tensor = tensor.mT.contiguous().mT if by_columns else tensor.contiguous()
        (*batch, rows, columns), strides = tensor.shape, tensor.stride()
        leading = max(strides[-1], rows) if by_columns else max(strides[-2], columns)
        members = ", ".join([self.start_of(tensor, written), *map(self.argument, (rows, columns, leading))])
        view = f"weft::{'col' if by_columns else 'row'}_major({members})"
        return f"weft::batched({view}, {self.argument(batch[0])}, {self.argument(strides[0])})" if batch else view

    def run(self, function: str, *operands: str, flags: int = 0) -> Tensor | None:
        """Enqueues it in the current stream, and gives the scratch memory that it asked for."""
        parameters = "".join(
            f", {'double' if isinstance(value, float) else 'std::int64_t'} a{number}"
            for number, value in enumerate(self.arguments, 1)
        )
        text = SOURCE.format(parameters=parameters, function=function, operands=",\n      ".join(operands))
        self.source = cache.Source(self.summary, text, target_of(self.result.device))
        if is_fake(self.result):
            for recording in recordings:
                recording.add(self.source)
            return None
        pointers = [place for place, value in enumerate(self.arguments) if isinstance(value, Tensor)]
        values = [value.data_ptr() if isinstance(value, Tensor) else value for value in self.arguments]
        launch = Launch(cache.load(self.source).run, self.result.device, flags, values, pointers)
        if (made := watcher.get()) is not None:
            made.append(launch)
        return launch.enqueue(values)

    def raise_fault(self, word: Tensor) -> None:
        """Waits for a call that has run, and raises what it wrote to its fault word."""
        cache.load(self.source).raise_fault(int(word))
