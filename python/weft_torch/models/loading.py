"""Loads a model of transformers, quantised or not."""

import copy
import importlib
import json
import os
from pathlib import Path
from typing import Any, TypeAlias

from .conversion import convert
from .stored import is_mark

Name: TypeAlias = str | os.PathLike[str]

FILE_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")
HUB_ARGUMENTS = (*FILE_ARGUMENTS, "trust_remote_code")
# Where an adapter is named, these say nothing of its base model.
OF_ADAPTER = ("adapter_kwargs", "adapter_name", "revision", "subfolder")


def chosen(arguments: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: arguments[name] for name in names if name in arguments}


def load(name: Name, **kwargs: Any) -> tuple[Any, dict[str, Any]]:  # noqa: ANN401
    """Gives the model, and transformers' report on its tensors."""
    transformers = importlib.import_module("transformers")
    hub, config = chosen(kwargs, HUB_ARGUMENTS), copy.deepcopy(kwargs.get("config"))
    stored = transformers.PreTrainedConfig.get_config_dict(name, **hub)[0] if config is None else config.to_dict()
    # The second is where compressed-tensors kept it at first.
    settings = stored.get("quantization_config") or stored.get("compression_config")
    if settings and settings.get("quant_method") != "weft":
        if config is None:
            config = transformers.AutoConfig.from_pretrained(name, **hub)
            # As when transformers reads the config itself, an argument that names one of its members sets that.
            for key in [key for key in kwargs if key not in ("dtype", "torch_dtype") and hasattr(config, key)]:
                setattr(config, key, kwargs.pop(key))
        vars(config).pop("compression_config", None)
        config.quantization_config = {"quant_method": "weft", "source": settings}
        kwargs["config"] = config
    model, report = transformers.AutoModelForCausalLM.from_pretrained(name, output_loading_info=True, **kwargs)
    # transformers only warns of these, and takes codes for weights or makes the weights up.
    if marks := sorted(filter(is_mark, report["unexpected_keys"])):
        raise RuntimeError(f"{marks[0]} is of a quantised layer, but config.json has no quantization_config for it")
    return convert(model), report


def base_of_adapter(name: Name, hub: dict[str, Any]) -> str | None:
    """None unless `name` holds an adapter of PEFT, and no model."""
    utils = importlib.import_module("transformers.utils")
    path = utils.find_adapter_config_file(name, **hub) if utils.is_peft_available() else None
    if path is None or Path(path).with_name("config.json").exists():
        return None
    return str(json.loads(Path(path).read_bytes())["base_model_name_or_path"])


def from_pretrained(name: Name, *, output_loading_info: bool = False, **kwargs: Any) -> Any:  # noqa: ANN401
    """AutoModelForCausalLM.from_pretrained and then `convert`. Weft reads a quantised checkpoint itself."""
    importlib.import_module(".quantiser", __package__)
    hub = chosen(kwargs, FILE_ARGUMENTS) | (kwargs.get("adapter_kwargs") or {})
    if (base := base_of_adapter(name, hub)) is None:
        model, report = load(name, **kwargs)
    else:
        model, report = load(base, **{key: value for key, value in kwargs.items() if key not in OF_ADAPTER})
        model.load_adapter(os.fspath(name), kwargs.get("adapter_name"), adapter_kwargs=hub)
    return (model, report) if output_loading_info else model
