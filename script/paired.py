"""Times two calls on PyTorch's tensors in paired bursts, by the method in docs/profiler.md."""

import ctypes
import importlib
import itertools
import math
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

# Imported by name, so that the linters need no PyTorch.
torch: Any = importlib.import_module("torch")
Tensor: TypeAlias = Any

# Enqueues one product on the current stream, with the given copy of B, and gives C.
Call: TypeAlias = Callable[[int], Tensor]

LIKE = {"device": "cuda", "dtype": torch.bfloat16}
BURST_US = 2000
MOST_COPIES = 200
WORKSPACE_BYTES = 1 << 30


def workspace() -> tuple[Tensor, ctypes.c_size_t]:
    return torch.empty(WORKSPACE_BYTES, device="cuda", dtype=torch.uint8), ctypes.c_size_t(WORKSPACE_BYTES)


def record(*members: Tensor | int) -> "ctypes.Array[ctypes.c_int64]":
    """A C struct of pointers and 64-bit integers."""
    return (ctypes.c_int64 * len(members))(*(x if isinstance(x, int) else x.data_ptr() for x in members))


def copies_of(weights: Tensor) -> list[Tensor]:
    """So many that a rotation through them keeps none in the L2."""
    rotation_bytes = 8 * torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size
    return [weights.clone() for _ in range(min(max(2, rotation_bytes // weights.nbytes + 1), MOST_COPIES))]


class Burst:
    """Calls in a CUDA graph, which rotate through the copies of B."""

    def __init__(self, call: Call, calls: int, copies: int) -> None:
        self.calls = calls
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            # Each result is dropped before the next is made, so that PyTorch too writes one C again and again.
            for index in range(calls - 1):
                call(index % copies)
            self.result = call((calls - 1) % copies)
        self.result.fill_(math.nan)
        self.graph.replay()

    def us(self) -> float:
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # On an idle device the start event would fire while the host is still submitting the graph.
        torch.cuda._sleep(400_000)
        start.record()
        self.graph.replay()
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) * 1000 / self.calls


def burst_of(call: Call, copies: int) -> Burst:
    # The first call loads its kernels, which a capture may not allow.
    call(0)
    calls = max(2, math.ceil(BURST_US / max(5, Burst(call, 2, copies).us())))
    # Whole turns through the copies keep the end of one burst from warming the next's start.
    return Burst(call, calls if calls < copies else calls // copies * copies, copies)


def compare(ours: Burst, peer: Burst, rounds: int) -> tuple[float, float, float]:
    """The medians of our time, the peer's, and the speed-up."""
    pairs = []
    for _ in range(rounds):
        times = [burst.us() for burst in (peer, ours, ours, peer)]
        pairs.append(((times[1] + times[2]) / 2, (times[0] + times[3]) / 2))
    return (
        statistics.median(us for us, _ in pairs),
        statistics.median(peer_us for _, peer_us in pairs),
        statistics.median(peer_us / us for us, peer_us in pairs),
    )


class Pair(NamedTuple):
    name: str
    operations: float
    ours: Burst
    peer: Burst
    same_results: bool = True  # If not, the pair's source has checked ours.


class Library:
    """The functions of one of profiler/modules/."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path.resolve()))

    def call(self, name: str, *arguments: object) -> None:
        function = getattr(self.library, name)
        function.restype = ctypes.c_char_p
        if cause := function(*(ctypes.c_void_p(x.data_ptr()) if isinstance(x, torch.Tensor) else x for x in arguments)):
            raise RuntimeError(f"Weft: {cause.decode()}")

    def enqueue(self, name: str, *arguments: object) -> None:
        self.call(name, *arguments, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))


def print_pairs(sources: list[Iterator[Pair]], rounds: int) -> list[float]:
    """Gives each pair's speed-up, after checking it. A generator keeps its tensors alive while their graphs run."""
    speedups = []
    print(f"{'':24}        us  TFLOP/s   peer us speed-up")
    for name, operations, ours, peer, same_results in itertools.chain(*sources):
        if same_results:
            torch.testing.assert_close(ours.result, peer.result, rtol=2**-6, atol=2**-6)
        us, peer_us, speedup = compare(ours, peer, rounds)
        print(f"{name:24} {us:9.1f} {operations / us / 1e6:8.0f} {peer_us:9.1f} {speedup:8.3f}", flush=True)
        speedups.append(speedup)
    return speedups


def positive(text: str) -> int:
    if not 0 < int(text) < 2**31:
        raise ValueError(text)
    return int(text)
