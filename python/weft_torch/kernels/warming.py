"""Compiles ahead of the first call."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_leaves, tree_map_only

from . import cache
from .call import recordings


def warm_up(function: Callable[..., object], *args: object, **kwargs: object) -> None:
    """Compiles, side by side, every kernel that `function(*args, **kwargs)` would run, in its backward pass too.

    The function gets fake tensors, so it computes nothing. It must not read their values or keep them.
    """
    sources: set[cache.Source] = set()
    recordings.append(sources)
    try:
        with FakeTensorMode(allow_non_fake_inputs=True) as mode:
            args, kwargs = tree_map_only(torch.Tensor, mode.from_tensor, (args, kwargs))
            results = tracked(function(*args, **kwargs))
            parameters = list(function.parameters()) if isinstance(function, torch.nn.Module) else []
            if results and (leaves := tracked((args, kwargs, parameters))):
                torch.autograd.grad(results, leaves, list(map(torch.ones_like, results)), allow_unused=True)
    finally:
        recordings.remove(sources)
    with ThreadPoolExecutor(int(os.environ.get("MAX_JOBS") or len(os.sched_getaffinity(0)))) as pool:
        list(pool.map(cache.build, sources))


def tracked(tree: object) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor) and leaf.requires_grad]
