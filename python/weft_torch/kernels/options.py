"""The members of weft::Options that Python sets. Operators take them as the bits of one integer."""

from typing import TypedDict


class Options(TypedDict, total=False):
    batch_invariant: bool
    fast_math: bool
    split_float: bool


def flags_of(batch_invariant: bool = False, fast_math: bool = False, split_float: bool = False) -> int:
    return (1 if batch_invariant else 0) + (2 if fast_math else 0) + (4 if split_float else 0)
