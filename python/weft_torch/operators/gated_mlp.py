"""A SwiGLU MLP that is being trained. Both its gate and the gate's gradient are epilogues of its products."""

from typing import Any

import torch
from torch import Tensor

from ..epilogues import Keep
from ..epilogues.activations import swiglu
from ..kernels.call import Call, by_rows, is_only_traced
from ..kernels.checks import HALVES, expect, name_of
from .fused import fused_linear
from .gemm import product
from .operands import b_of
from .registry import Context, operator


@operator
def _gated_mlp(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The result and, for the backward pass, what the gate gave and what it was given."""
    expect("up", up, x.device, [gate.dtype], gate.shape)
    with torch.no_grad(), torch.autocast("cpu" if x.is_meta else x.device.type, enabled=False):
        inner, before = fused_linear(x, [gate, up], Keep(), "swiglu")
        return product(inner, [down], True, 0), inner, before


@operator
def _swiglu_backward(gradient: Tensor, down: Tensor, before: Tensor) -> Tensor:
    """The gradient of `before`, given that of swiglu(before) @ down.T."""
    expect("the gradient", gradient, gradient.device, HALVES, [None, None])
    expect("down", down, gradient.device, [gradient.dtype], [gradient.shape[1], None])
    expect("before", before, gradient.device, [gradient.dtype], [gradient.shape[0], 2 * down.shape[1]])
    result = before.new_empty(before.shape)
    if not is_only_traced(result) and result.numel() > 0:
        call = Call(result, f"the gradient of a gate of {name_of(gradient.dtype)}")
        gate, up = map(call.matrix, by_rows(before).chunk(2, 1))
        for_gate, for_up = (call.matrix(half, written=True) for half in result.chunk(2, 1))
        epilogue = f"weft::swiglu_backward({gate}, {up}, {for_up})"
        call.run("gemm", call.matrix(gradient), b_of(call, down.mT, []), for_gate, epilogue)
    return result


def save(ctx: Context, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor, Tensor]) -> None:
    x, gate, up, down = inputs
    _, inner, before = output
    ctx.mark_non_differentiable(inner, before)
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(x, gate, up, down, inner, before)


def backward(ctx: Context, gradient: Tensor | None, *_: object) -> tuple[Tensor | None, ...]:
    if gradient is None:
        return None, None, None, None
    x, gate, up, down, inner, before = ctx.saved_tensors
    if torch.is_grad_enabled():
        # A second derivative needs to know how these two depend on the inputs.
        inner, pull_back = torch.func.vjp(swiglu, product(x, [gate, up], True, 0))
        (for_before,) = pull_back(product(gradient, [down], False, 0))
    else:
        for_before = _swiglu_backward(gradient, down, before)
    for_down = product(gradient.mT, [inner], False, 0)
    for_x = product(for_before, [gate, up], False, 0) if ctx.needs_input_grad[0] else None
    return for_x, *product(for_before.mT, [x], False, 0).chunk(2), for_down


_gated_mlp.register_autograd(backward, setup_context=save)
