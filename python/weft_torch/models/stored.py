"""A quantised layer as its checkpoint stores it, and which reader that needs."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from ..kernels.checks import FP8, UP_TO_FLOAT, expect
from ..modules.linear import QuantisedLinear
from ..operators.operands import Weight
from ..weights import packing, readers
from ..weights.formats import QuantisedWeight
from .settings import Settings, group_size_of

# A layer is quantised if it has one of these, or a tensor of fp8.
MARKS = ("qweight", "weight_packed", "scales", "weight_scale", "weight_scale_inv", "gate_up_proj_blocks", "record")
# These change no weight. All but the first are for quantised activations or a quantised cache.
NEEDLESS = (
    *("weight_shape", "input_scale", "input_global_scale", "input_zero_point", "activation_scale", "act_scale"),
    *("output_scale", "output_zero_point", "k_scale", "v_scale"),
)


def is_mark(key: str) -> bool:
    return key.rpartition(".")[2] in MARKS


def marks_in(tensors: dict[str, Tensor]) -> list[str]:
    return [key for key, tensor in tensors.items() if is_mark(key) or tensor.dtype in FP8]


class Stored(nn.Module):
    """Stands in for a layer while transformers loads it, with a buffer for each of its tensors in the checkpoint."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.unread: set[str] = set()
        children: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in tensors.items():
            child, _, rest = name.partition(".")
            if rest:
                children[child][rest] = tensor
            else:
                self.register_buffer(name, tensor)
                self.unread.add(name)
        for child, own in children.items():
            self.add_module(child, Stored(own))

    def optional(self, name: str) -> Any:  # noqa: ANN401
        self.unread.discard(name)
        return getattr(self, name, None)

    def needed(self, *names: str) -> list[Any]:
        if missing := [name for name in names if not hasattr(self, name)]:
            raise RuntimeError(f"the checkpoint lacks its {' and '.join(missing)}")
        return list(map(self.optional, names))

    def check_all_read(self) -> None:
        """Without any one of its tensors, a layer might be another than the checkpoint means."""
        for prefix, part in self.named_modules():
            if unread := sorted(part.unread.difference(NEEDLESS)):
                name = f"{prefix}.{unread[0]}".removeprefix(".")
                raise RuntimeError(f"Weft does not apply the {name} that the checkpoint has for it")


def for_each_output(tensor: Tensor, outputs: int) -> Tensor:
    """Scales or zero points as outputs x groups, even if the whole layer shares one."""
    matrix = tensor if tensor.ndim == 2 else tensor.view(-1, 1)
    return matrix.expand(outputs, -1) if len(matrix) == 1 else matrix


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
    scales = for_each_output(scales, len(packed))
    return readers.pack_compressed_tensors(
        *(packed, scales, layer.optional("weight_zero_point"), layer.optional("weight_g_idx")),
        in_features=k,
        bits=32 * packed.shape[1] // k,
        group_size=group_size_of(settings, k, scales.shape[-1]),
    )


def read_bytes(layer: Stored, settings: Settings, k: int) -> QuantisedWeight:
    """Codes of fp8 or int8. Scales under either name multiply."""
    codes, scales = layer.needed("weight", "weight_scale" if hasattr(layer, "weight_scale") else "weight_scale_inv")
    if scales.dtype == torch.uint8:
        # Those of MXFP8 are exponents, with the bias of bfloat16's.
        scales = (scales.short() << 7).view(torch.bfloat16)
    if scales.numel() > 1 and len(scales) != len(codes):
        return readers.pack_block_fp8(codes, scales)

    scales, zero_points = for_each_output(scales, len(codes)), layer.optional("weight_zero_point")
    zero_points = None if zero_points is None else for_each_output(zero_points, len(codes))
    kind = "int8" if codes.dtype == torch.int8 else "e4m3"
    return packing.pack(codes, scales, zero_points, kind=kind, group_size=group_size_of(settings, k, scales.shape[1]))


def read_weight(layer: Stored, settings: Settings, n: int, k: int) -> Weight:
    if hasattr(layer, "record"):
        packed, record = layer.needed("weight", "record")
        weight = QuantisedWeight(packed, record.tolist())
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
