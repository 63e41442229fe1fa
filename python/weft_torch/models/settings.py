"""What a checkpoint's quantization_config says, and which of those Weft reads."""

from typing import Any, TypeAlias

from ..kernels.checks import ceil_div

Settings: TypeAlias = dict[str, Any]

METHODS = ("gptq", "awq", "compressed-tensors", "fp8", "mxfp4", "weft")
COMPRESSED_FORMATS: list[object] = [
    *("dense", "mixed-precision", "naive-quantized", "int-quantized", "float-quantized", "mxfp8-quantized"),
    *("pack-quantized", "mxfp4-pack-quantized", "nvfp4-pack-quantized"),
]
# The values that Weft reads, of those settings that change how a method's tensors are laid out.
READABLE: dict[str, dict[str, list[object]]] = {
    "gptq": {"checkpoint_format": ["gptq", "gptq_v2"], "format": ["gptq", "gptq_v2"]},
    "awq": {"version": ["gemm"], "format": ["gemm"], "bits": [4]},
    "compressed-tensors": {"format": COMPRESSED_FORMATS, "block_structure": [[128, 128]]},
    "fp8": {"weight_block_size": [[128, 128]]},
}


def schemes_of(settings: Settings) -> list[Settings]:
    """Each part of the config that may say how some layers' weights are quantised."""
    groups = list((settings.get("config_groups") or {}).values())
    weights = [group.get("weights") or {} for group in groups]
    return [settings, *groups, *weights, *(settings.get("dynamic") or {}).values()]


def check_settings(settings: Settings) -> None:
    """Refuses what would be read as other weights than were meant."""
    method = settings.get("quant_method")
    if method not in METHODS:
        raise RuntimeError(f"Weft reads checkpoints of {', '.join(METHODS)}, and this one is of {method}")
    for scheme in [*schemes_of(settings), settings.get("sparsity_config") or {}]:
        for name, values in READABLE.get(method, {}).items():
            value = scheme.get(name)
            if value is not None and (value.lower() if isinstance(value, str) else value) not in values:
                raise RuntimeError(f"Weft reads {method} whose {name} is one of {values}, and this one's is {value}")
    for name in ("transform_config", "moe_sparsity_config", "rotation", "adapter"):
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
