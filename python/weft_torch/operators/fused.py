"""`fused_linear`: a product with any chain of epilogues, of any operands that one call of weft::gemm takes."""

import torch
from torch import Tensor
from typing_extensions import Unpack

from ..epilogues.activations import ACTIVATIONS, activation_named, chain
from ..epilogues.elementwise import Activate
from ..epilogues.step import Place, Step, flatten, unflatten
from ..kernels.call import Call, by_rows, is_only_traced
from ..kernels.checks import FP8, HALVES, UP_TO_FLOAT, ceil_div, expect, name_of
from ..kernels.options import Options, flags_of
from ..weights.formats import BLOCK, STRIP, format_of
from .gemm import _gemm, check_weights
from .operands import Weight, b_of, gates_whole_strips, joined, joined_parts
from .registry import autocast, needs_gradient, operator
from .repeating import Repeating


def is_gate(step: Step) -> bool:
    return isinstance(step, Activate) and step.activation.gated


def check_product(
    x: Tensor, weights: list[Tensor], record: list[int], scales: list[Tensor], tables: list[Tensor | None]
) -> tuple[int, int]:
    """Gives its M and N."""
    expect("x", x, x.device, [*UP_TO_FLOAT, *FP8, torch.int8], [None, None])
    n = check_weights(x, weights, record, True)
    if scales:
        expect("beside block scales, x", x, x.device, FP8, x.shape)
        if len(scales) != (1 if record else 2):
            raise RuntimeError("block_scales has those of x and then, unless it is quantised, those of the weight")
        blocks = ceil_div(x.shape[1], BLOCK)
        expect("x_scales", scales[0], x.device, [torch.float32], [x.shape[0], blocks])
        expect("weight_scales", None if record else scales[1], x.device, [torch.float32], [ceil_div(n, BLOCK), blocks])
    gather, scatter = tables
    expect("gather", gather, x.device, [torch.int32], [None])
    m = x.shape[0] if gather is None else gather.shape[0]
    expect("scatter", scatter, x.device, [torch.int32], [m])
    return m, n


def prepare(steps: list[Step], place: Place) -> list[list[Tensor]]:
    """Gives each step's outputs, and leaves the result's extents in the place."""
    x = place.like
    results = [*([x.dtype] if x.dtype in UP_TO_FLOAT else HALVES), torch.float32, *FP8]
    if place.dtype not in results:
        raise RuntimeError(f"an x of {name_of(x.dtype)} cannot give a result of {name_of(place.dtype)}")
    for position, step in enumerate(steps):
        if (is_gate(step) or not step.may_precede_a_gate) and any(map(is_gate, steps[position + 1 :])):
            raise RuntimeError(f"{'a gate' if is_gate(step) else type(step).__name__} cannot come before a gate")
    return [step.prepare(place) for step in steps]


def indexed(call: Call, name: str, view: str, table: Tensor | None) -> str:
    return view if table is None else f"weft::{name}({view}, {call.pointer(table)}, {call.argument(len(table))})"


@operator
def _fused_gemm(
    x: Tensor,
    weights: list[Tensor],
    record: list[int],
    scales: list[Tensor],
    gather: Tensor | None,
    scatter: Tensor | None,
    kinds: list[int],
    tensors: list[Tensor],
    numbers: list[float],
    dtype: torch.dtype,
    flags: int,
) -> list[Tensor]:
    """The result, and then the steps' outputs. It has no gradient."""
    steps = unflatten(kinds, tensors, numbers)
    place = Place(x, *check_product(x, weights, record, scales, [gather, scatter]), dtype)
    outputs = prepare(steps, place)
    if any(map(is_gate, steps)) and not gates_whole_strips(record):
        raise RuntimeError(f"with fp8, a gate needs a quantised weight to have a multiple of {2 * STRIP} outputs")
    y = (x.new_empty if scatter is None else x.new_zeros)(place.rows, place.columns, dtype=dtype)
    results = [y, *(output for own in outputs for output in own)]
    if is_only_traced(y) or all(result.numel() == 0 for result in results):
        return results

    operands = name_of(x.dtype) + (f" and {format_of(record).codes}" if record else "")
    call = Call(y, f"a product of {operands} with {', '.join(type(step).__name__ for step in steps) or 'no epilogue'}")
    a = indexed(call, "gather", call.matrix(x if gather is None else by_rows(x)), gather)
    b = b_of(call, joined(weights), record)
    if scales:
        a = f"weft::block_scaled({a}, {call.matrix(scales[0])})"
    if scales and not record:
        b = f"weft::block_scaled<{BLOCK}>({b}, {call.matrix(scales[1].mT, by_columns=True)})"
    epilogue = chain(*(step.source(call, own) for step, own in zip(steps, outputs, strict=True)))
    call.run("gemm", a, b, indexed(call, "scatter", call.matrix(y, written=True), scatter), epilogue, flags=flags)
    return results


repeating_fused_gemm = Repeating(_fused_gemm)


def step_of(given: Step | str) -> Step:
    if isinstance(given, Step):
        return given
    if not isinstance(given, str):
        raise RuntimeError(f"a step is one of `epilogues` or names an activation, and not {type(given).__name__}")
    activation_named(given)
    return Activate(list(ACTIVATIONS).index(given))


def fused_linear(
    x: Tensor,
    weight: Weight | list[Weight],
    *epilogue: Step | str,
    out_dtype: torch.dtype | None = None,
    block_scales: tuple[Tensor, ...] = (),
    gather: Tensor | None = None,
    scatter: Tensor | None = None,
    **options: Unpack[Options],
) -> tuple[Tensor, ...]:
    """Applies the steps in turn to x @ weight.T. Gives the result, and then the outputs of the steps that have one."""
    x, (weights, record), steps = autocast(x), joined_parts(weight), [step_of(step) for step in epilogue]
    dtype, flags = out_dtype or (x.dtype if x.dtype in UP_TO_FLOAT else torch.bfloat16), flags_of(**options)
    kinds, tensors, numbers = flatten(steps)
    apart = needs_gradient(x, *weights, *block_scales, *tensors)
    apart = apart or (any(map(is_gate, steps)) and not gates_whole_strips(record))
    if not apart or x.dtype not in UP_TO_FLOAT or dtype in FP8:
        operands = (x, weights, record, list(block_scales), gather, scatter)
        # A scatter's result is cleared first, which a repeated call would not do.
        function = repeating_fused_gemm if scatter is None else _fused_gemm
        return tuple(function(*operands, kinds, tensors, numbers, dtype, flags))

    place = Place(x, *check_product(x, weights, record, list(block_scales), [gather, scatter]), dtype)
    outputs, results = prepare(steps, place), []
    rows = x if gather is None else x.index_select(0, gather)
    y = _gemm(rows, weights, record, True, None, "none", None, torch.float32, flags)
    for step, own in zip(steps, outputs, strict=True):
        y, values = step.apply(y)
        results += [value.to(output.dtype, copy=True) for value, output in zip(values, own, strict=True)]
    return (y if scatter is None else torch.zeros_like(y).index_copy(0, scatter.long(), y)).to(dtype), *results
