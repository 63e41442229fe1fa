"""Weft's quantiser for transformers. Importing this registers it, under the method "weft"."""

import logging
import re
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_utils import load_state_dict
from transformers.quantizers import HfQuantizer, register_quantization_config, register_quantizer
from transformers.utils.quantization_config import QuantizationConfigMixin

from . import families
from .conversion import adopt, convert
from .settings import Settings, check_settings
from .stored import Stored, marks_in, read_linear
from .stored_experts import read_experts


@register_quantization_config("weft")
class WeftConfig(QuantizationConfigMixin):
    """`source` is the config of a checkpoint in another format. Without one, the checkpoint has packed weights."""

    def __init__(self, source: Settings | None = None, quant_method: str = "weft") -> None:
        self.quant_method, self.source = quant_method, source


def stored_tensors(model: nn.Module, files: list[str]) -> dict[str, Tensor]:
    """Without their contents, and under the names that the model has for them."""
    prefix = f"{model.base_model_prefix}." if model.base_model is model else ""
    return {
        key.removeprefix(prefix).replace(".block_sparse_moe.", ".mlp."): tensor
        for file in files
        for key, tensor in load_state_dict(file, map_location="meta").items()
    }


def by_module(tensors: dict[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    """For each module's name, the tensors below it."""
    found: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        parts = key.split(".")
        for depth in range(1, len(parts)):
            found[".".join(parts[:depth])][".".join(parts[depth:])] = tensor
    return found


@register_quantizer("weft")
class WeftQuantizer(HfQuantizer):
    requires_calibration = True
    is_trainable = True
    is_compileable = True

    def __init__(self, quantization_config: WeftConfig, **kwargs: object) -> None:
        super().__init__(quantization_config, **kwargs)
        self.settings = quantization_config.source or {"quant_method": "weft"}
        check_settings(self.settings)
        # The layers that a Stored stands in for.
        self.originals: dict[str, nn.Module] = {}
        # The bytes that ranks have packed apart do not join to those of a whole layer.
        self.is_sharded = False

    def is_serializable(self) -> bool:
        if self.is_sharded:
            logging.getLogger(__name__).warning("Weft saves quantised weights only from a model that is not sharded.")
        return not self.is_sharded

    def update_device_map(self, device_map: dict[str, Any] | None) -> dict[str, Any] | None:
        return {"": torch.cuda.current_device()} if device_map is None and torch.cuda.is_available() else device_map

    def _process_model_before_weight_loading(self, model: nn.Module, checkpoint_files: list[str], **_: object) -> None:
        everything = stored_tensors(model, checkpoint_files)
        tensors, modules = by_module(everything), dict(model.named_modules())
        experts = {name: module for name, module in modules.items() if families.gate_of(module)}
        # transformers stacks the experts of all layers or of none, and never those that it keeps transposed.
        unstacked = any(module.is_transposed and tensors[f"{name}.0"] for name, module in experts.items())
        if unstacked or any(marks_in(tensors[name]) for name in experts):
            self.originals.update(experts)
        for name, module in modules.items():
            if type(module) is nn.Linear and marks_in(tensors[name]):
                self.originals[name] = module

        # transformers would only warn of any other, and make up its weights.
        taken = {f"{name}.{key}" for name in self.originals for key in tensors[name]}
        unused = model._keys_to_ignore_on_load_unexpected or []
        for key in marks_in(everything):
            if key not in taken and not any(re.search(pattern, key) for pattern in unused):
                raise RuntimeError(f"{key} is of a quantised layer that is neither linear nor experts that Weft knows")
        for name, original in self.originals.items():
            adopt(original)
            model.set_submodule(name, Stored(tensors[name]))

    def update_weight_conversions(self, conversions: list[Any]) -> list[Any]:
        if all(isinstance(module, nn.Linear) for module in self.originals.values()):
            return conversions
        return [one for one in conversions if not any("experts" in pattern for pattern in one.source_patterns)]

    def _process_model_after_weight_loading(self, model: nn.Module, **_: object) -> nn.Module:
        if model._device_mesh is not None:
            self.is_sharded = True
            if model._tp_size == 1 or model.config.distributed_config.enable_expert_parallel:
                raise RuntimeError("a quantised checkpoint is shared out only by tensor parallelism")
        for name, original in self.originals.items():
            stored = model.get_submodule(name)
            if any(tensor.is_meta for tensor in stored.buffers()):
                raise RuntimeError(f"{name} was offloaded, but Weft keeps each quantised layer on its device")
            read = read_linear if isinstance(original, nn.Linear) else read_experts
            try:
                model.set_submodule(name, read(stored, self.settings, original).eval())
                stored.check_all_read()
            except RuntimeError as error:
                raise RuntimeError(f"{name}: {error}") from error
        self.originals.clear()
        # From here on the model has packed weights, and is saved with them.
        self.quantization_config.source = None
        return convert(model)
