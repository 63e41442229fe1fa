"""Loads a model of transformers, quantised or not."""

import importlib
import os
from typing import Any

from torch import nn

from .conversion import convert

HUB_ARGUMENTS = (
    "cache_dir",
    "force_download",
    "local_files_only",
    "revision",
    "subfolder",
    "token",
    "trust_remote_code",
)


def from_pretrained(name: str | os.PathLike[str], **kwargs: Any) -> nn.Module:  # noqa: ANN401
    """AutoModelForCausalLM.from_pretrained and then `convert`. Weft reads a quantised checkpoint itself."""
    transformers = importlib.import_module("transformers")
    importlib.import_module(".quantiser", __package__)
    hub = {key: kwargs[key] for key in HUB_ARGUMENTS if key in kwargs}
    config = kwargs.pop("config", None) or transformers.AutoConfig.from_pretrained(name, **hub)
    settings = getattr(config, "quantization_config", None)
    if settings is not None and dict(settings).get("quant_method") != "weft":
        config = type(config).from_dict(config.to_dict())
        config.quantization_config = {"quant_method": "weft", "source": dict(settings)}
    # As when transformers reads the config itself, an argument that names one of its members sets that.
    for key in [key for key in kwargs if key not in ("dtype", "torch_dtype") and key in vars(config)]:
        setattr(config, key, kwargs.pop(key))
    return convert(transformers.AutoModelForCausalLM.from_pretrained(name, config=config, **kwargs))
