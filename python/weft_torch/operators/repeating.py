"""Serving without torch.compile is paced by the host, so an operator's call that has been seen before is repeated.

That skips the dispatcher, the operator's checks and its C++ text, all of which depend only on what the signature holds.
Weft's own checks and its selector still run.
"""

from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn

from ..kernels.call import ALIGNMENT
from ..kernels.launch import Launch, launches

MOST_SIGNATURES = 1024

Result = TypeVar("Result", Tensor, list[Tensor])


class Plan(NamedTuple):
    launch: Launch
    # Each is a place in the launch's arguments, and the number of the input or result whose address goes there.
    addresses: list[tuple[int, int]]
    results: list[tuple[torch.Size, torch.dtype]]
    is_list: bool


def is_observed() -> bool:
    """Whether any part of PyTorch may want to see the operators that run."""
    return bool(
        torch.compiler.is_compiling()
        or torch.is_grad_enabled()
        or torch.jit.is_tracing()
        or torch.autograd.profiler._is_profiler_enabled
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
    )


def signature_of(arguments: tuple[Any, ...]) -> tuple[Hashable, list[int]] | None:
    """With the tensors' addresses. A tensor of a subclass has none."""
    parts: list[Hashable] = []
    addresses: list[int] = []
    for argument in arguments:
        end = None
        for value in argument if isinstance(argument, list) else (argument,):
            if type(value) is Tensor or type(value) is nn.Parameter:
                addresses.append(address := value.data_ptr())
                # Weights are joined without a copy if each starts where the one before it ends.
                follows, end = address == end, address + value.nbytes
                parts += (
                    value.shape,
                    value.stride(),
                    value.dtype,
                    value.device,
                    value.is_neg(),
                    address % ALIGNMENT,
                    follows,
                )
            elif isinstance(value, Tensor):
                return None
            else:
                parts.append(value)
        parts.append(None)
    # The last part says which tensors start at the same place.
    return (*parts, *map(addresses.index, addresses)), addresses


def plan_of(made: list[Launch], inputs: list[int], result: Tensor | list[Tensor]) -> Plan | None:
    """There is none if the launch was given a copy."""
    results = result if isinstance(result, list) else [result]
    known = [*inputs, *(one.data_ptr() for one in results)]
    if len(made) != 1 or any(made[0].arguments[place] not in known for place in made[0].pointers):
        return None
    addresses = [(place, known.index(made[0].arguments[place])) for place in made[0].pointers]
    return Plan(made[0], addresses, [(one.shape, one.dtype) for one in results], isinstance(result, list))


class Repeating(Generic[Result]):
    """Calls an operator that does nothing but allocate contiguous results and make one launch."""

    def __init__(self, operator: Callable[..., Result]) -> None:
        self.operator: Callable[..., Result] = operator
        self.plans: dict[Hashable, Plan] = {}

    def __call__(self, *arguments: object) -> Result:
        found = None if is_observed() else signature_of(arguments)
        if found is None:
            return self.operator(*arguments)
        signature, addresses = found
        if (plan := self.plans.get(signature)) is None:
            with launches() as made:
                result = self.operator(*arguments)
            if len(self.plans) >= MOST_SIGNATURES:
                self.plans.clear()
            if (plan := plan_of(made, addresses, result)) is not None:
                self.plans[signature] = plan
            return result

        results = [torch.empty(shape, dtype=dtype, device=plan.launch.device) for shape, dtype in plan.results]
        addresses += [one.data_ptr() for one in results]
        values = list(plan.launch.arguments)
        for place, number in plan.addresses:
            values[place] = addresses[number]
        plan.launch.enqueue(values)
        return cast(Result, results if plan.is_list else results[0])
