"""Times Weft's mixture-of-experts GEMM in pairs with torch._grouped_mm. See docs/profiler.md."""

import argparse
import ctypes
import itertools
import math
import statistics
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from paired import Tensor, burst_of, compare, copies_of, positive, torch


@dataclass(frozen=True)
class Case:
    m: int
    n: int
    k: int
    experts: int
    routing: str

    def __str__(self) -> str:
        return f"{self.m:6} {self.n:6} {self.k:6} {self.experts:7} {self.routing:>7}"


class Weft:
    """The functions of profiler/modules/experts.cu."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path.resolve()))
        pointer, size, flag = ctypes.c_void_p, ctypes.c_int64, ctypes.c_bool
        self.library.weft_route.argtypes = [size, size, flag, pointer]
        self.library.weft_open_layer.argtypes = [*[pointer] * 4, *[size] * 4, flag, pointer]
        self.library.weft_run_layer.argtypes = [pointer, pointer]
        for function in (self.library.weft_route, self.library.weft_open_layer, self.library.weft_run_layer):
            function.restype = ctypes.c_char_p
        self.library.weft_close_layer.argtypes = [pointer]
        self.library.weft_close_layer.restype = None

    @staticmethod
    def check(cause: bytes | None) -> None:
        if cause is not None:
            raise RuntimeError(f"Weft: {cause.decode()}")

    def route(self, case: Case) -> list[int]:
        offsets = (ctypes.c_int32 * (case.experts + 1))()
        self.check(self.library.weft_route(case.m, case.experts, case.routing == "skewed", offsets))
        return list(offsets)

    @contextmanager
    def layer(self, case: Case, tensors: list[Tensor], pack: bool) -> Iterator[Callable[[], None]]:
        """`tensors` are A, B, C and the offsets. Gives a function that enqueues the product on the current stream."""
        handle = ctypes.c_void_p()
        pointers = [tensor.data_ptr() for tensor in tensors]
        torch.cuda.synchronize()
        sizes = (case.m, case.n, case.k, case.experts)
        self.check(self.library.weft_open_layer(*pointers, *sizes, pack, ctypes.byref(handle)))
        try:
            yield lambda: self.check(self.library.weft_run_layer(handle, torch.cuda.current_stream().cuda_stream))
        finally:
            self.library.weft_close_layer(handle)


def check_agreement(case: Case, ours: Tensor, peer: Tensor) -> None:
    """Both sum in float and round once to bf16, so they differ by little more than one unit in the last place."""
    allowed = peer.float().abs() * 2**-7 + 2 * math.sqrt(case.k) * (case.k + 64) * 2**-23
    wrong = ~((ours.float() - peer.float()).abs() <= allowed)
    if wrong.any():
        row, column = wrong.nonzero()[0].tolist()
        values = f"Weft has {ours[row, column].item()} and PyTorch {peer[row, column].item()}"
        raise RuntimeError(f"at row {row}, column {column}, {values}")


def measure(weft: Weft, case: Case, pack: bool, rounds: int) -> tuple[float, float, float]:
    like = {"device": "cuda", "dtype": torch.bfloat16}
    a = torch.randn(case.m, case.k, **like)
    c = torch.empty(case.m, case.n, **like)
    weights = copies_of(torch.randn(case.experts, case.n, case.k, **like))
    copies = len(weights)
    offsets = torch.tensor(weft.route(case), device="cuda", dtype=torch.int32)
    # PyTorch takes where each expert's rows end.
    ends = offsets[1:].clone()

    with ExitStack() as stack:
        layers = [stack.enter_context(weft.layer(case, [a, b, c, offsets], pack)) for b in weights]

        def run_ours(copy: int) -> Tensor:
            layers[copy]()
            return c

        ours = burst_of(run_ours, copies)
        peer = burst_of(lambda copy: torch._grouped_mm(a, weights[copy].transpose(1, 2), offs=ends), copies)
        check_agreement(case, ours.result, peer.result)
        return compare(ours, peer, rounds)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("library", type=Path, help="libweft_experts.so, from the CMake target weft_experts")
    parser.add_argument("--m", type=positive, nargs="+", default=[512, 16384], help="rows of all experts together")
    parser.add_argument("--n", type=positive, default=2816, help="columns of each B")
    parser.add_argument("--k", type=positive, default=2048, help="rows of each B")
    parser.add_argument("--experts", type=positive, default=64, help="how many Bs")
    routings = ["even", "skewed"]
    parser.add_argument("--routing", choices=routings, nargs="+", default=routings, help="as in weft-profiler")
    parser.add_argument("--pack-b", action="store_true", help="pack Weft's B first; packing is not timed")
    parser.add_argument("--rounds", type=positive, default=21, help="paired rounds behind each figure")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    weft = Weft(arguments.library)
    torch.manual_seed(1)
    packed = ", B packed" if arguments.pack_b else ""
    print(f"{torch.cuda.get_device_name()}{packed}, against torch._grouped_mm of PyTorch {torch.__version__}")
    print("     m      n      k experts routing       us  peer us speed-up")
    speedups = []
    failures = 0
    for routing, m in itertools.product(arguments.routing, arguments.m):
        case = Case(m, arguments.n, arguments.k, arguments.experts, routing)
        try:
            us, peer_us, speedup = measure(weft, case, arguments.pack_b, arguments.rounds)
        except RuntimeError as error:
            failures += 1
            print(f"{case} FAILED: {error}", flush=True)
            continue
        speedups.append(speedup)
        print(f"{case} {us:8.2f} {peer_us:8.2f} {speedup:8.3f}", flush=True)
    if speedups:
        print(f"speed-up: geometric mean {statistics.geometric_mean(speedups):.3f}, worst {min(speedups):.3f}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
