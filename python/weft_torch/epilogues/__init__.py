"""The steps that `fused_linear` applies to a product. Each is one of Weft's epilogues."""

from .elementwise import Bias, ColumnScales, Residual, RowScales
from .outputs import BlockScales, Keep, LargestMagnitude, Max, Sum
from .rms_norm import KeepSquares, RmsScales, squares_of
from .rotary import Rotary

__all__ = [
    "Bias",
    "BlockScales",
    "ColumnScales",
    "Keep",
    "KeepSquares",
    "LargestMagnitude",
    "Max",
    "Residual",
    "RmsScales",
    "Rotary",
    "RowScales",
    "Sum",
    "squares_of",
]
