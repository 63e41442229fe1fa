"""Steps that change each element by itself."""

from torch import Tensor

from ..kernels.call import Call
from ..kernels.checks import UP_TO_FLOAT, expect
from .activations import ACTIVATIONS
from .step import Place, Step


def vector_of(call: Call, name: str, values: Tensor) -> str:
    return f"weft::{name}({call.pointer(values)}, {call.argument(len(values))})"


class Activate(Step):
    """Its number is a position in ACTIVATIONS."""

    def __init__(self, position: float) -> None:
        super().__init__([], [position])
        self.activation = list(ACTIVATIONS.values())[int(position)]

    def prepare(self, place: Place) -> list[Tensor]:
        place.columns = self.activation.outputs(place.columns)
        return []

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        return self.activation.epilogue

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return self.activation.function(y), []


class Bias(Step):
    def __init__(self, values: Tensor) -> None:
        super().__init__([values], [])

    def prepare(self, place: Place) -> list[Tensor]:
        expect("the bias", self.tensors[0], place.like.device, UP_TO_FLOAT, [place.columns])
        return []

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        return vector_of(call, "bias", self.tensors[0])

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return y + self.tensors[0], []


class Residual(Step):
    def __init__(self, matrix: Tensor) -> None:
        super().__init__([matrix], [])

    def prepare(self, place: Place) -> list[Tensor]:
        expect("the residual", self.tensors[0], place.like.device, UP_TO_FLOAT, [place.rows, place.columns])
        return []

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        return f"weft::residual({call.matrix(self.tensors[0])})"

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return y + self.tensors[0], []


class Scales(Step):
    """A factor for each row or column, or a tensor without dimensions that is one for all."""

    side: str

    def __init__(self, values: Tensor) -> None:
        super().__init__([values], [])

    def prepare(self, place: Place) -> list[Tensor]:
        shape = [] if self.tensors[0].ndim == 0 else [place.rows if self.side == "row" else place.columns]
        expect(f"the tensor of {self.side} scales", self.tensors[0], place.like.device, UP_TO_FLOAT, shape)
        return []

    def source(self, call: Call, outputs: list[Tensor]) -> str:
        if self.tensors[0].ndim == 0:
            return f"weft::tensor_scale({call.pointer(self.tensors[0])})"
        return vector_of(call, f"{self.side}_scales", self.tensors[0])

    def apply(self, y: Tensor) -> tuple[Tensor, list[Tensor]]:
        return y * (self.tensors[0][..., None] if self.side == "row" else self.tensors[0]), []


class RowScales(Scales):
    side = "row"


class ColumnScales(Scales):
    side = "column"
