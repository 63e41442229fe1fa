"""A quantised layer as its checkpoint stores it, and which reader that needs."""

from collections import defaultdict
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from ..kernels.checks import UP_TO_FLOAT, ceil_div, expect
from ..modules.experts import Experts, QuantisedExperts
from ..modules.linear import QuantisedLinear
from ..operators.operands import Weight
from ..weights import packing, readers
from ..weights.formats import QuantisedWeight, joined_record

# A checkpoint's quantization_config.
Settings: TypeAlias = dict[str, Any]

METHODS = ("gptq", "awq", "compressed-tensors", "fp8", "mxfp4", "weft")
# The values that Weft reads, of those settings that change how a method's tensors are laid out.
READABLE: dict[str, dict[str, list[object]]] = {
    "gptq": {"checkpoint_format": ["gptq", "gptq_v2"], "format": ["gptq", "gptq_v2"]},
    "awq": {"version": ["gemm"], "format": ["gemm"], "bits": [4]},
    "fp8": {"weight_block_size": [[128, 128]]},
}
# A layer is quantised if it has one of these.
MARKS = ("qweight", "scales", "weight_scale", "weight_scale_inv", "gate_up_proj_blocks", "record")


class Stored(nn.Module):
    """Stands in for a layer while transformers loads it, with a buffer for each of its tensors in the checkpoint."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        children: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in tensors.items():
            child, _, rest = name.partition(".")
            if rest:
                children[child][rest] = tensor
            else:
                self.register_buffer(name, tensor)
        for child, own in children.items():
            self.add_module(child, Stored(own))

    def optional(self, name: str) -> Any:  # noqa: ANN401
        return getattr(self, name, None)

    def needed(self, *names: str) -> list[Any]:
        if missing := [name for name in names if not hasattr(self, name)]:
            raise RuntimeError(f"the checkpoint lacks its {' and '.join(missing)}")
        return [getattr(self, name) for name in names]


def schemes_of(settings: Settings) -> list[Settings]:
    """Each part of the config that may say how some layers' weights are quantised."""
    groups = [group.get("weights") or {} for group in (settings.get("config_groups") or {}).values()]
    return [settings, *groups, *(settings.get("dynamic") or {}).values()]


def check_settings(settings: Settings) -> None:
    """Refuses what would be read as other weights than were meant."""
    method = settings.get("quant_method")
    if method not in METHODS:
        raise RuntimeError(f"Weft reads checkpoints of {', '.join(METHODS)}, and this one is of {method}")
    for name, values in READABLE.get(method, {}).items():
        value = settings.get(name)
        if value is not None and (value.lower() if isinstance(value, str) else value) not in values:
            raise RuntimeError(f"Weft reads {method} whose {name} is one of {values}, and this one's is {value}")
    for scheme in schemes_of(settings):
        if scheme.get("block_structure") not in (None, [128, 128]):
            raise RuntimeError(f"Weft reads blocks of 128 x 128, and this checkpoint's are {scheme['block_structure']}")
    for name in ("transform_config", "rotation", "adapter"):
        if settings.get(name):
            raise RuntimeError(f"Weft does not apply the {name} that this checkpoint has")


def group_size_of(settings: Settings, k: int, groups: int) -> int:
    """That of the config's sizes which gives a layer so many groups."""
    if groups == 1:
        return 0
    sizes = {scheme.get("group_size") or 0 for scheme in schemes_of(settings)}
    fitting = [size for size in sizes if size > 0 and ceil_div(k, size) == groups]
    if len(fitting) != 1:
        raise RuntimeError(f"the config does not say which group size gives {k} inputs {groups} groups")
    return int(fitting[0])


def read_words(layer: Stored, settings: Settings, k: int) -> QuantisedWeight:
    qweight, qzeros, scales = layer.needed("qweight", "qzeros", "scales")
    group_size = group_size_of(settings, k, len(scales))
    if settings["quant_method"] == "awq":
        return readers.pack_awq(qweight, qzeros, scales, group_size=group_size)
    return readers.pack_gptq(
        *(qweight, qzeros, scales, layer.optional("g_idx")),
        bits=32 * len(qweight) // k,
        group_size=group_size,
        symmetric=settings.get("sym", True) and not settings.get("dynamic"),
        v2="gptq_v2" in (settings.get("checkpoint_format"), settings.get("format")),
    )


def read_compressed(layer: Stored, settings: Settings, k: int) -> QuantisedWeight:
    packed, scales = layer.needed("weight_packed", "weight_scale")
    if packed.dtype == torch.uint8:
        factor = layer.optional("weight_global_scale")
        return (
            readers.pack_mxfp4(packed, scales)
            if factor is None
            else readers.pack_nvfp4(packed, scales, factor, divides=True)
        )
    return readers.pack_compressed_tensors(
        *(packed, scales, layer.optional("weight_zero_point"), layer.optional("weight_g_idx")),
        in_features=k,
        bits=32 * packed.shape[1] // k,
        group_size=group_size_of(settings, k, scales.shape[-1]),
    )


def read_bytes(layer: Stored, settings: Settings, k: int) -> QuantisedWeight:
    """Codes of fp8 or int8. Scales under either name multiply."""
    codes, scales = layer.needed("weight", "weight_scale" if hasattr(layer, "weight_scale") else "weight_scale_inv")
    if layer.optional("weight_g_idx") is not None:
        raise RuntimeError("Weft reads a weight_g_idx only beside a weight_packed")
    if scales.numel() > 1 and len(scales) != len(codes):
        return readers.pack_block_fp8(codes, scales)

    def for_each_output(tensor: Tensor | None) -> Tensor | None:
        return None if tensor is None else (tensor if tensor.ndim == 2 else tensor.view(-1, 1)).expand(len(codes), -1)

    group_size = group_size_of(settings, k, scales.shape[1] if scales.ndim == 2 else 1)
    zero_points = for_each_output(layer.optional("weight_zero_point"))
    kind = "int8" if codes.dtype == torch.int8 else "e4m3"
    return packing.pack(codes, for_each_output(scales), zero_points, kind=kind, group_size=group_size)


def read_weight(layer: Stored, settings: Settings, n: int, k: int) -> Weight:
    if hasattr(layer, "record"):
        weight = QuantisedWeight(layer.needed("weight")[0], layer.record.tolist())
    elif hasattr(layer, "qweight"):
        weight = read_words(layer, settings, k)
    elif hasattr(layer, "weight_packed"):
        weight = read_compressed(layer, settings, k)
    elif hasattr(layer, "weight_scale") or hasattr(layer, "weight_scale_inv"):
        weight = read_bytes(layer, settings, k)
    else:
        dense = layer.needed("weight")[0]
        expect("its weight, which has no scales,", dense, dense.device, UP_TO_FLOAT, [n, k])
        return dense
    if weight.record[4:] != [k, n]:
        raise RuntimeError(f"its inputs and outputs are {weight.record[4:]}, but the config makes them {[k, n]}")
    return weight


def bias_of(layer: Stored, name: str, wanted: bool, dtype: torch.dtype) -> Tensor | None:
    """Some writers give every layer a bias of zeros."""
    bias = layer.needed(name)[0] if wanted else layer.optional(name)
    return bias.to(dtype) if bias is not None and (wanted or bias.any()) else None


def read_linear(layer: Stored, settings: Settings, original: nn.Linear) -> QuantisedLinear:
    weight = read_weight(layer, settings, original.out_features, original.in_features)
    if not isinstance(weight, QuantisedWeight):
        raise RuntimeError("the checkpoint has scales for it, but no codes")
    return QuantisedLinear(weight, bias_of(layer, "bias", original.bias is not None, original.weight.dtype))


def read_mxfp4_experts(layer: Stored, name: str) -> QuantisedWeight:
    return packing.stack(list(map(readers.pack_mxfp4, *layer.needed(f"{name}_blocks", f"{name}_scales"))))


def read_experts(layer: Stored, settings: Settings, original: Experts) -> nn.Module:
    gate_up, down, first_bias, _ = original.operands()
    (count, hidden, inner), biased, dtype = down.shape, first_bias is not None, down.dtype
    if hasattr(layer, "gate_up"):
        first, second = layer.needed("gate_up", "down")
        weights = read_weight(first, settings, 2 * inner, hidden), read_weight(second, settings, hidden, inner)
        biases = bias_of(first, "bias", biased, dtype), bias_of(second, "bias", biased, dtype)
        return QuantisedExperts(*weights, *biases, original.activation)
    if hasattr(layer, "gate_up_proj_blocks"):
        weights = read_mxfp4_experts(layer, "gate_up_proj"), read_mxfp4_experts(layer, "down_proj")
        biases = bias_of(layer, "gate_up_proj_bias", biased, dtype), bias_of(layer, "down_proj_bias", biased, dtype)
        return QuantisedExperts(*weights, *biases, original.activation)

    firsts, seconds = [], []
    for expert in layer.needed(*map(str, range(count))):
        parts = expert.needed(*(("w1", "w3", "w2") if hasattr(expert, "w1") else ("gate_proj", "up_proj", "down_proj")))
        halves = [read_weight(part, settings, inner, hidden) for part in parts[:2]]
        if isinstance(halves[0], QuantisedWeight):
            record = joined_record([half.record for half in halves])
            firsts.append(QuantisedWeight(torch.cat([half.packed for half in halves]), record))
        else:
            firsts.append(torch.cat(halves))
        seconds.append(read_weight(parts[2], settings, hidden, inner))
    quantised = {isinstance(weight, QuantisedWeight) for weight in firsts + seconds}
    if len(quantised) > 1:
        raise RuntimeError("only some of its experts' weights are quantised")
    if quantised.pop():
        return QuantisedExperts(packing.stack(firsts), packing.stack(seconds))
    return Experts(torch.stack(firsts).to(gate_up.dtype), torch.stack(seconds).to(dtype))
