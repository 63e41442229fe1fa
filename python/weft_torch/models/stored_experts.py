"""A layer's experts, from each of the ways in which checkpoints arrange them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..kernels.checks import UP_TO_FLOAT, expect
from ..modules.experts import Experts, QuantisedExperts
from ..operators.operands import Weight
from ..weights import packing, readers
from ..weights.formats import QuantisedWeight, format_of, joined_record
from .settings import Settings
from .stored import Stored, bias_of, read_weight


def read_packed(layer: Stored, settings: Settings, original: Experts) -> QuantisedExperts:
    """As Weft saves them."""
    _, down, first_bias, _ = original.operands()
    (_, hidden, inner), (first, second) = down.shape, layer.needed("gate_up", "down")
    weights = read_weight(first, settings, 2 * inner, hidden), read_weight(second, settings, hidden, inner)
    biased = first_bias is not None
    biases = bias_of(first, "bias", biased, down.dtype), bias_of(second, "bias", biased, down.dtype)
    return QuantisedExperts(*weights, *biases, original.activation)


def read_mxfp4(layer: Stored, name: str) -> QuantisedWeight:
    return packing.stack(list(map(readers.pack_mxfp4, *layer.needed(f"{name}_blocks", f"{name}_scales"))))


def read_dense(layer: Stored, name: str, original: Experts) -> Tensor:
    (weight,), like = layer.needed(name), getattr(original, name)
    expect(f"its stacked {name}", weight, weight.device, UP_TO_FLOAT, like.shape)
    return weight.to(like.dtype)


def read_stacked(layer: Stored, original: Experts) -> nn.Module:
    """One tensor holds a projection of all the experts, in MXFP4 or unquantised."""
    biased, dtype = original.down_proj_bias is not None, original.down_proj.dtype
    biases = bias_of(layer, "gate_up_proj_bias", biased, dtype), bias_of(layer, "down_proj_bias", biased, dtype)
    if hasattr(layer, "gate_up_proj_blocks"):
        weights = read_mxfp4(layer, "gate_up_proj"), read_mxfp4(layer, "down_proj")
        return QuantisedExperts(*weights, *biases, original.activation)
    dense = read_dense(layer, "gate_up_proj", original), read_dense(layer, "down_proj", original)
    return Experts(*dense, *biases, original.activation, transposed=original.is_transposed)


def join_rows(gate: Tensor, up: Tensor, interleaves: bool) -> Tensor:
    # As bytes, because PyTorch cannot concatenate every type of 8 bits.
    rows = [one.reshape(len(one), -1).contiguous().view(torch.uint8) for one in (gate, up)]
    return torch.cat(rows, int(interleaves)).view(gate.dtype).view(-1, *gate.shape[1:])


def join_weights(gate: Weight, up: Weight, interleaves: bool) -> Weight:
    """The gate's outputs and then those of up, or one of each in turn."""
    if isinstance(gate, Tensor) and isinstance(up, Tensor):
        return join_rows(gate, up.to(gate.dtype), interleaves)
    if isinstance(gate, Tensor) or isinstance(up, Tensor):
        raise RuntimeError("only some of its experts' weights are quantised")
    record = joined_record([gate.record, up.record])
    if not interleaves:
        return QuantisedWeight(torch.cat([gate.packed, up.packed]), record)
    pairs, form = zip(packing.unpack(gate), packing.unpack(up), strict=True), format_of(record)
    parts = [None if first is None else join_rows(first, second, interleaves) for first, second in pairs]
    return packing.pack(*parts, kind=form.codes, group_size=form.group_size)


def stack_biases(
    projections: Sequence[Sequence[Stored]], like: Tensor | None, interleaves: bool
) -> tuple[Tensor | None, Tensor | None]:
    """From each expert's gate, up and down. If the model has no biases, the checkpoint may only have zeros."""
    if like is None:
        if any(bias_of(part, "bias", False, torch.float32) is not None for parts in projections for part in parts):
            raise RuntimeError("the checkpoint has biases for experts that take none")
        return None, None
    biases = [[bias_of(part, "bias", True, like.dtype) for part in parts] for parts in projections]
    firsts = [join_rows(gate, up, interleaves) for gate, up, _ in biases]
    return torch.stack(firsts), torch.stack([down for _, _, down in biases])


def stack_dense(weights: list[Tensor], original: Experts) -> Tensor:
    """In the model's own layout, in which they will be saved."""
    return torch.stack([one.mT if original.is_transposed else one for one in weights]).to(original.down_proj.dtype)


def read_separate(layer: Stored, settings: Settings, original: Experts) -> nn.Module:
    """Each expert is three linear layers."""
    _, down, _, bias = original.operands()
    (count, hidden, inner), interleaves = down.shape, original.activation == "clamped_swiglu"
    experts = layer.needed(*map(str, range(count)))
    names = ("w1", "w3", "w2") if hasattr(experts[0], "w1") else ("gate_proj", "up_proj", "down_proj")
    projections = [expert.needed(*names) for expert in experts]
    biases = stack_biases(projections, bias, interleaves)
    firsts = [
        join_weights(read_weight(gate, settings, inner, hidden), read_weight(up, settings, inner, hidden), interleaves)
        for gate, up, _ in projections
    ]
    seconds = [read_weight(part, settings, hidden, inner) for _, _, part in projections]
    quantised = {isinstance(weight, QuantisedWeight) for weight in firsts + seconds}
    if len(quantised) > 1:
        raise RuntimeError("only some of its experts' weights are quantised")
    if quantised.pop():
        return QuantisedExperts(packing.stack(firsts), packing.stack(seconds), *biases, original.activation)
    dense = stack_dense(firsts, original), stack_dense(seconds, original)
    return Experts(*dense, *biases, original.activation, transposed=original.is_transposed)


def read_experts(layer: Stored, settings: Settings, original: Experts) -> nn.Module:
    if hasattr(layer, "gate_up"):
        return read_packed(layer, settings, original)
    return read_separate(layer, settings, original) if hasattr(layer, "0") else read_stacked(layer, original)
