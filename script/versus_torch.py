"""Times weft_torch.grouped_linear in pairs with torch._grouped_mm. See docs/profiler.md."""

import argparse
import importlib
import itertools
import math
import statistics
import sys
from dataclasses import dataclass
from typing import Any

from paired import LIKE, Tensor, burst_of, compare, copies_of, positive, torch

weft_torch: Any = importlib.import_module("weft_torch")


@dataclass(frozen=True)
class Case:
    m: int
    n: int
    k: int
    experts: int
    routing: str

    def __str__(self) -> str:
        return f"{self.m:6} {self.n:6} {self.k:6} {self.experts:7} {self.routing:>7}"


def offsets_of(case: Case) -> Tensor:
    """Skewed, an eighth of the experts get no rows, and the others get them by Zipf's law."""
    choices = torch.arange(case.m) % case.experts
    if case.routing == "skewed":
        ranks = torch.multinomial(1 / torch.arange(1, max(1, case.experts * 7 // 8) + 1), case.m, replacement=True)
        choices = torch.randperm(case.experts)[ranks]
    return torch.nn.functional.pad(choices.bincount(minlength=case.experts).cumsum(0), (1, 0)).int().cuda()


def check_agreement(case: Case, ours: Tensor, peer: Tensor) -> None:
    """Both sum in float and round once to bf16, so they differ by little more than one unit in the last place."""
    allowed = peer.float().abs() * 2**-7 + 2 * math.sqrt(case.k) * (case.k + 64) * 2**-23
    wrong = ~((ours.float() - peer.float()).abs() <= allowed)
    if wrong.any():
        row, column = wrong.nonzero()[0].tolist()
        values = f"Weft has {ours[row, column].item()} and PyTorch {peer[row, column].item()}"
        raise RuntimeError(f"at row {row}, column {column}, {values}")


def measure(case: Case, rounds: int) -> tuple[float, float, float]:
    a = torch.randn(case.m, case.k, **LIKE)
    weights = copies_of(torch.randn(case.experts, case.n, case.k, **LIKE))
    offsets = offsets_of(case)
    # PyTorch takes where each expert's rows end.
    ends = offsets[1:].clone()
    ours = burst_of(lambda copy: weft_torch.grouped_linear(a, weights[copy], offsets), len(weights))
    peer = burst_of(lambda copy: torch._grouped_mm(a, weights[copy].mT, offs=ends), len(weights))
    check_agreement(case, ours.result, peer.result)
    return compare(ours, peer, rounds)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--m", type=positive, nargs="+", default=[512, 16384], help="rows of all experts together")
    parser.add_argument("--n", type=positive, default=2816, help="columns of each B")
    parser.add_argument("--k", type=positive, default=2048, help="rows of each B")
    parser.add_argument("--experts", type=positive, default=64, help="how many Bs")
    routings = ["even", "skewed"]
    parser.add_argument("--routing", choices=routings, nargs="+", default=routings, help="how rows are shared out")
    parser.add_argument("--rounds", type=positive, default=21, help="paired rounds behind each figure")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, against torch._grouped_mm of PyTorch {torch.__version__}")
    print("     m      n      k experts routing       us  peer us speed-up")
    speedups = []
    failures = 0
    for routing, m in itertools.product(arguments.routing, arguments.m):
        case = Case(m, arguments.n, arguments.k, arguments.experts, routing)
        try:
            us, peer_us, speedup = measure(case, arguments.rounds)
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
