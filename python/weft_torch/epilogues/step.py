"""What the steps of an epilogue have in common, and how they pass through an operator's arguments."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from ..kernels.call import Call


@dataclass
class Place:
    """What a step is applied to: a matrix of these extents, on the way to a result of this type."""

    like: Tensor
    rows: int
    columns: int
    dtype: torch.dtype


class Step:
    """A subclass's constructor takes its tensors and then its numbers, and so makes it again inside an operator."""

    kinds: ClassVar[list[type["Step"]]] = []
    kind: ClassVar[int]
    may_precede_a_gate = True

    def __init_subclass__(cls) -> None:
        cls.kind = len(Step.kinds)
        Step.kinds.append(cls)

    def __init__(self, tensors: list[Tensor], numbers: list[float]) -> None:
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise RuntimeError(f"{type(self).__name__} takes a tensor, and not a {type(tensor).__name__}")
        self.tensors, self.numbers = tensors, numbers

    def prepare(self, place: Place) -> list[Tensor]:
        """Checks the step, and allocates its outputs."""
        raise NotImplementedError

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        """Weft's epilogue."""
        raise NotImplementedError

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The same in PyTorch, for autograd: what takes the place of y, which is float32, and the outputs."""
        raise NotImplementedError


def flatten(steps: list[Step]) -> tuple[list[int], list[Tensor], list[float]]:
    """The first list has each step's kind, and how many of the other two's entries are its own."""
    shapes = [value for step in steps for value in (step.kind, len(step.tensors), len(step.numbers))]
    tensors = [tensor for step in steps for tensor in step.tensors]
    return shapes, tensors, [float(number) for step in steps for number in step.numbers]


def unflatten(shapes: list[int], tensors: list[Tensor], numbers: list[float]) -> list[Step]:
    steps = []
    for kind, tensor_count, number_count in zip(shapes[::3], shapes[1::3], shapes[2::3], strict=True):
        own: list[Tensor] = [*tensors[:tensor_count], *numbers[:number_count]]
        steps.append(Step.kinds[kind](*own))
        tensors, numbers = tensors[tensor_count:], numbers[number_count:]
    return steps
