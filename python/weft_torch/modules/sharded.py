"""A linear layer whose weight PyTorch's tensor parallelism has made a DTensor."""

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from ..operators.linear import linear
from ..operators.operands import Weight
from ..weights.formats import REORDERED, STRIP, QuantisedWeight


def local_part(weight: Weight, by_outputs: bool, ranks: int) -> Weight:
    if not isinstance(weight, QuantisedWeight):
        return weight.to_local()
    *form, k, n = weight.record
    if by_outputs and ranks > 1 and (n % (STRIP * ranks) != 0 or form[2] >= REORDERED):
        raise RuntimeError(
            f"to shard a quantised weight, each rank needs a multiple of {STRIP} outputs and no desc_act"
        )
    extents = [k, n // ranks] if by_outputs else [k // ranks, n]
    return QuantisedWeight(weight.packed.to_local().flatten(), [*form, *extents])


def sharded_linear(x: Tensor, weight: Weight, bias: Tensor | None, batch_invariant: bool) -> Tensor:
    tensor, n = (weight.packed, weight.record[5]) if isinstance(weight, QuantisedWeight) else (weight, weight.shape[0])
    mesh, last = tensor.device_mesh, x.ndim - 1
    if mesh.ndim != 1 or not tensor.placements[0].is_shard() or not isinstance(x, DTensor):
        raise RuntimeError("a distributed layer takes a DTensor, and its weight is sharded over one mesh dimension")
    by_outputs = tensor.placements[0].dim == 0
    own = local_part(weight, by_outputs, mesh.size())
    if by_outputs:
        given = x.redistribute(mesh, [Replicate()]).to_local(grad_placements=[Partial()])
        y = linear(given, own, None if bias is None else bias.to_local(), batch_invariant=batch_invariant)
        whole = torch.empty(*x.shape[:-1], n, device="meta")
        return DTensor.from_local(y, mesh, [Shard(last)], shape=whole.shape, stride=whole.stride())
    y = linear(x.redistribute(mesh, [Shard(last)]).to_local(), own, batch_invariant=batch_invariant)
    sums = DTensor.from_local(y, mesh, [Partial()])
    return sums if bias is None else sums.redistribute(mesh, [Replicate()]) + bias.to(y.dtype)
