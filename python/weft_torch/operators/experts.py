"""A mixture-of-experts layer: in four launches, or from grouped products where its gradient is wanted."""

import torch
from torch import Tensor
from typing_extensions import Unpack

from ..epilogues.activations import activation_named, chain
from ..kernels.call import Call, by_rows, is_only_traced
from ..kernels.checks import UP_TO_FLOAT, expect, name_of
from ..kernels.options import Options, flags_of
from .grouped import _grouped_gemm
from .linear import as_rows
from .operands import Weight, b_of, check_features, check_weight, parts_of
from .registry import autocast, needs_gradient, operator
from .repeating import Repeating


def bias_of(call: Call, biases: Tensor | None) -> str | None:
    if biases is None:
        return None
    first = f"weft::per_column({call.pointer(biases)}, {call.argument(biases.shape[1])})"
    return f"weft::fuse(weft::Add{{}}, weft::batched({first}, {call.argument(len(biases))}))"


def check_layer(
    x: Tensor,
    routing: list[Tensor],
    weights: list[Tensor],
    records: list[list[int]],
    biases: list[Tensor | None],
    activation: str,
) -> int:
    """Gives the number of outputs."""
    expect("x", x, x.device, UP_TO_FLOAT, [None, None])
    expect("top_experts", routing[0], x.device, [torch.int64, torch.int32], [x.shape[0], None])
    expect("top_weights", routing[1], x.device, UP_TO_FLOAT, routing[0].shape)
    both, hidden = check_weight("gate_up", weights[0], records[0], x, [None])
    experts = weights[0].shape[0]
    n, inner = check_weight("down", weights[1], records[1], x, [experts])
    check_features(x, hidden)
    if not activation_named(activation).gated:
        raise RuntimeError(f"an expert layer's activation is a gate, and {activation} is none")
    if both != 2 * inner:
        raise RuntimeError(f"down takes {inner} features, so gate_up must have {2 * inner} outputs, but has {both}")
    expect("gate_up_bias", biases[0], x.device, UP_TO_FLOAT, [experts, both])
    expect("down_bias", biases[1], x.device, UP_TO_FLOAT, [experts, n])
    return n


@operator
def _expert_layer(
    x: Tensor,
    top_experts: Tensor,
    top_weights: Tensor,
    gate_up: Tensor,
    gate_up_record: list[int],
    gate_up_bias: Tensor | None,
    down: Tensor,
    down_record: list[int],
    down_bias: Tensor | None,
    activation: str,
    flags: int,
) -> Tensor:
    records = [gate_up_record, down_record]
    n = check_layer(x, [top_experts, top_weights], [gate_up, down], records, [gate_up_bias, down_bias], activation)
    y = x.new_empty(x.shape[0], n)
    if is_only_traced(y) or y.numel() == 0:
        return y
    call = Call(y, f"an expert layer of {name_of(x.dtype)}")
    top_k = f"static_cast<int>({call.argument(top_experts.shape[1])})"
    call.run(
        "expert_layer",
        call.matrix(by_rows(x)),
        f"weft::routing({call.pointer(top_experts)}, {call.pointer(top_weights)}, {top_k})",
        b_of(call, gate_up, gate_up_record),
        b_of(call, down, down_record),
        call.matrix(y, written=True),
        chain(bias_of(call, gate_up_bias), activation_named(activation).epilogue),
        chain(bias_of(call, down_bias)),
        flags=flags,
    )
    return y


repeating_expert_layer = Repeating(_expert_layer)


def expert_layer(
    x: Tensor,
    top_experts: Tensor,
    top_weights: Tensor,
    gate_up: Weight,
    down: Weight,
    gate_up_bias: Tensor | None = None,
    down_bias: Tensor | None = None,
    activation: str = "swiglu",
    **options: Unpack[Options],
) -> Tensor:
    """Each token's weighted sum over its experts e of linear(linear(x, gate_up[e], activation), down[e])."""
    (first, first_record), (second, second_record) = parts_of(gate_up), parts_of(down)
    rows, chosen, weights, flags = as_rows(autocast(x)), as_rows(top_experts), as_rows(top_weights), flags_of(**options)
    if not needs_gradient(x, top_weights, first, second, gate_up_bias, down_bias):
        operands = (first, first_record, gate_up_bias, second, second_record, down_bias)
        y = repeating_expert_layer(rows, chosen, weights, *operands, activation, flags)
        return y.view(*x.shape[:-1], y.shape[1])

    records = [first_record, second_record]
    n = check_layer(rows, [chosen, weights], [first, second], records, [gate_up_bias, down_bias], activation)
    experts, order = chosen.flatten().long().sort(stable=True)
    counts = experts.new_zeros(first.shape[0]).scatter_add(0, experts, torch.ones_like(experts))
    offsets = torch.nn.functional.pad(counts.cumsum(0), (1, 0)).int()

    def layer(given: Tensor, weight: Tensor, record: list[int], bias: Tensor | None) -> Tensor:
        sums = _grouped_gemm(given, weight, record, offsets, flags)
        return sums if bias is None else (sums + bias[experts]).to(sums.dtype)

    inner = activation_named(activation).function(
        layer(rows[order // chosen.shape[1]], first, first_record, gate_up_bias)
    )
    products = layer(inner, second, second_record, down_bias)[order.argsort()].view(*chosen.shape, n)
    return (products.float() * weights[..., None]).sum(1).to(rows.dtype).view(*x.shape[:-1], n)
