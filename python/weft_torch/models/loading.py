"""Loads a model of transformers, quantised or not."""

import copy
import importlib
import os
from typing import Any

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


def from_pretrained(name: str | os.PathLike[str], **kwargs: Any) -> Any:  # noqa: ANN401
    """AutoModelForCausalLM.from_pretrained and then `convert`. Weft reads a quantised checkpoint itself."""
    transformers = importlib.import_module("transformers")
    importlib.import_module(".quantiser", __package__)
    hub = {key: kwargs[key] for key in HUB_ARGUMENTS if key in kwargs}
    config = copy.deepcopy(kwargs.get("config"))
    stored = transformers.PreTrainedConfig.get_config_dict(name, **hub)[0] if config is None else config.to_dict()
    settings = stored.get("quantization_config")
    if settings is not None and settings.get("quant_method") != "weft":
        if config is None:
            config = transformers.AutoConfig.from_pretrained(name, **hub)
            # As when transformers reads the config itself, an argument that names one of its members sets that.
            for key in [key for key in kwargs if key not in ("dtype", "torch_dtype") and hasattr(config, key)]:
                setattr(config, key, kwargs.pop(key))
        config.quantization_config = {"quant_method": "weft", "source": settings}
        kwargs["config"] = config
    loaded = transformers.AutoModelForCausalLM.from_pretrained(name, **kwargs)
    convert(loaded[0] if kwargs.get("output_loading_info") else loaded)
    return loaded
