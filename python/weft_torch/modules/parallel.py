"""The style that shards a quantised layer by its inputs. PyTorch's own ColwiseParallel shards one by its outputs."""

import torch
from torch import nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import parallel

from ..weights.formats import QuantisedWeight, format_of
from ..weights.packing import pack, unpack
from .linear import QuantisedLinear


def split_inputs(weight: QuantisedWeight, ranks: int) -> list[QuantisedWeight]:
    form, k = format_of(weight.record), weight.record[4]
    if k % (ranks * (form.group_size or 1)) != 0:
        raise RuntimeError(f"{k} inputs cannot be shared by {ranks} ranks in whole groups of {form.group_size or 1}")
    codes, scales, zero_points, global_scales = unpack(weight)

    def part(per_group: torch.Tensor | None, rank: int) -> torch.Tensor | None:
        return per_group.chunk(ranks, 1)[rank] if per_group is not None and form.group_size else per_group

    return [
        pack(
            own, part(scales, rank), part(zero_points, rank), global_scales, kind=form.codes, group_size=form.group_size
        )
        for rank, own in enumerate(codes.chunk(ranks, 1))
    ]


class RowwiseParallel(parallel.RowwiseParallel):
    """PyTorch's, which also takes a QuantisedLinear."""

    def _apply(self, module: nn.Module, device_mesh: DeviceMesh) -> nn.Module:
        if isinstance(module, QuantisedLinear):
            # One row of bytes, whose even split gives each rank its own packed matrix.
            parts = [part.packed for part in split_inputs(module.operand, device_mesh.size())]
            module.weight = nn.Parameter(torch.cat(parts)[None], requires_grad=False)
        return super()._apply(module, device_mesh)
