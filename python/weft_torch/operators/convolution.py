"""A 2-D convolution, as a product whose A is the images' patches."""

import math
from typing import Any

import torch
from torch import Tensor
from typing_extensions import Unpack

from ..epilogues.activations import activation_named, chain
from ..kernels.call import ALIGNMENT, Call, aligned, is_only_traced
from ..kernels.checks import UP_TO_FLOAT, expect, name_of
from ..kernels.options import Options, flags_of
from .gemm import bias_of
from .registry import Context, autocast, needs_gradient, operator


def output_of(x: Tensor, weight: Tensor, stride: list[int], padding: list[int], dilation: list[int]) -> list[int]:
    if any(len(pair) != 2 for pair in (stride, padding, dilation)) or min(*stride, *dilation) < 1 or min(padding) < 0:
        raise RuntimeError("stride and dilation are one or two positive numbers, and padding is not negative")
    sides = zip(x.shape[2:], weight.shape[2:], stride, padding, dilation, strict=True)
    output = [(size + 2 * pad - gap * (window - 1) - 1) // step + 1 for size, window, step, pad, gap in sides]
    if any(extent < 1 for extent in output):
        raise RuntimeError(f"a filter of {list(weight.shape[2:])} does not fit images of {list(x.shape[2:])}")
    return output


@operator
def _conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    activation: str,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    flags: int,
) -> Tensor:
    """The result's last dimension is its channels."""
    expect("x", x, x.device, UP_TO_FLOAT, [None] * 4)
    expect("the weight", weight, x.device, [x.dtype], [None, x.shape[1], None, None])
    expect("the bias", bias, x.device, UP_TO_FLOAT, weight.shape[:1])
    step = activation_named(activation)
    y = x.new_empty(x.shape[0], *output_of(x, weight, stride, padding, dilation), step.outputs(weight.shape[0]))
    if not is_only_traced(y) and y.numel() > 0:
        call = Call(y, f"a convolution of {name_of(x.dtype)}")
        images, filters = aligned(x.movedim(1, 3)), weight.movedim(1, 3).flatten(1)
        vector = math.gcd(x.shape[1], ALIGNMENT // x.element_size())
        areas = (x.shape[:2], x.shape[2:], weight.shape[2:], padding, stride, dilation)
        first, *others = (", ".join(map(call.argument, area)) for area in areas)
        a = f"weft::im2col<{vector}>({call.pointer(images)}, {{{first}, {{{'}, {'.join(others)}}}}})"
        b, c = call.matrix(filters.mT, by_columns=True), call.matrix(y.flatten(0, 2), written=True)
        call.run("gemm", a, b, c, chain(bias_of(call, bias), step.epilogue), flags=flags)
    return y


def save(ctx: Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weight, bias, ctx.activation, *ctx.geometry, _ = inputs
    ctx.wanted = [x.requires_grad, weight.requires_grad, bias is not None and bias.requires_grad]
    ctx.save_for_backward(x, weight)


def backward(ctx: Context, gradient: Tensor) -> tuple[object, ...]:
    """Weft has no transposed convolution, so this is PyTorch's."""
    if ctx.activation != "none":
        raise RuntimeError("a convolution's fused activation has no gradient")
    x, weight = ctx.saved_tensors
    gradients = torch.ops.aten.convolution_backward(
        gradient.movedim(3, 1), x, weight, weight.shape[:1], *ctx.geometry, False, [0, 0], 1, ctx.wanted
    )
    return *gradients, None, None, None, None, None


_conv2d.register_autograd(backward, setup_context=save)


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | tuple[int, int] = 1,
    padding: int | tuple[int, int] = 0,
    dilation: int | tuple[int, int] = 1,
    *,
    activation: str = "none",
    **options: Unpack[Options],
) -> Tensor:
    """PyTorch's conv2d, without groups. The result is channels-last, and inputs that are not are copied."""
    x, weight, flags = autocast(x), autocast(weight), flags_of(**options)
    if isinstance(padding, str):
        raise RuntimeError(f"the padding is one number or two, and not {padding!r}")
    pairs = [[pair] if isinstance(pair, int) else list(pair) for pair in (stride, padding, dilation)]
    geometry = [pair * 2 if len(pair) == 1 else pair for pair in pairs]
    images = x[None] if x.ndim == 3 else x
    if needs_gradient(x, weight, bias):
        step, y = activation_named(activation), _conv2d(images, weight, bias, "none", *geometry, flags)
        step.outputs(y.shape[3])
        y = step.function(y)
    else:
        y = _conv2d(images, weight, bias, activation, *geometry, flags)
    return y[0].movedim(2, 0) if x.ndim == 3 else y.movedim(3, 1)
