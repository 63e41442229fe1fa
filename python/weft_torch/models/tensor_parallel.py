"""A model that transformers has sharded by its `tp_plan`.

transformers wraps the `forward` that each layer has before it is converted, and passes over quantised weights.
"""

from collections.abc import Callable

from torch import nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module
from transformers.distributed import tensor_parallel as styles

from ..modules.linear import QuantisedLinear
from ..modules.parallel import RowwiseParallel
from . import families

# PyTorch's styles, which take a quantised layer, for those of transformers.
COUNTERPARTS = {styles.ColwiseParallel: ColwiseParallel, styles.RowwiseParallel: RowwiseParallel}


def shard_quantised(layer: QuantisedLinear, style: styles.TensorParallelLayer, mesh: DeviceMesh) -> None:
    if type(style) not in COUNTERPARTS:
        raise RuntimeError(
            f"a quantised layer is sharded by its outputs or its inputs, and not as {type(style).__name__}"
        )
    counterpart = COUNTERPARTS[type(style)](
        input_layouts=style.input_layouts, output_layouts=style.output_layouts, use_local_output=style.use_local_output
    )
    # Every rank has loaded the whole layer.
    parallelize_module(layer, mesh, counterpart, src_data_rank=None)


def follow_plan(model: nn.Module, adopt: Callable[[nn.Module], None]) -> None:
    """Adopts the layers that the plan names, inside their wrappers, and shards those that are quantised."""
    mesh = model._device_mesh["tp"] if model._device_mesh.ndim > 1 else model._device_mesh
    # Its routers choose an expert that does not exist for a token that is another rank's.
    by_experts = model.config.distributed_config.enable_expert_parallel
    for name, module in model.named_modules():
        chosen = styles._get_parameter_tp_plan(name, model.tp_plan, is_weight=False)
        if chosen is None:
            continue
        style = styles.ALL_PARALLEL_STYLES[chosen]
        is_wrapped = getattr(module.forward, "__module__", None) == styles.__name__
        if isinstance(module, QuantisedLinear) and not hasattr(module.weight, "device_mesh"):
            try:
                shard_quantised(module, style, mesh)
            except RuntimeError as error:
                raise RuntimeError(f"{name}: {error}") from error
        elif is_wrapped and (type(module) is nn.Linear or (families.gate_of(module) and not by_experts)):
            del module.forward
            adopt(module)
            style.install_forward(module, mesh)
