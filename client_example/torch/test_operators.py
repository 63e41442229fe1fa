"""Checks the installed operators against PyTorch."""

import itertools
import unittest

import torch
import weft_torch
from torch import Tensor
from torch.nn import functional

ACTIVATIONS = {
    "none": lambda y: y,
    "relu": functional.relu,
    "gelu": lambda y: functional.gelu(y, approximate="tanh"),
    "silu": functional.silu,
    "swiglu": lambda y: functional.silu(y.chunk(2, -1)[0]) * y.chunk(2, -1)[1],
}


def normal(*sizes: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return (torch.randn(sizes, device="cuda") * sizes[-1] ** -0.25).to(dtype)


def as_int4(weight: Tensor) -> tuple[weft_torch.Int4Weight, Tensor]:
    """With the values that it stands for."""
    codes, scales = weft_torch.quantise(weight)
    values = codes * scales.repeat_interleave(weft_torch.GROUP_SIZE, 1)[:, : codes.shape[1]]
    return weft_torch.pack_int4(codes, scales), values


def check(got: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none") -> None:
    exact = functional.linear(x.double(), weight.double(), None if bias is None else bias.double())
    torch.testing.assert_close(got, ACTIVATIONS[activation](exact).to(x.dtype), rtol=2**-6, atol=2**-5)


@unittest.skipUnless(torch.cuda.is_available(), "there is no GPU")
class Operators(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(1)

    def test_every_form_matches_pytorch(self) -> None:
        forms = itertools.product([torch.bfloat16, torch.float16], ACTIVATIONS, [False, True], [1, 17, 300], [512, 331])
        for dtype, activation, biased, tokens, features in forms:
            with self.subTest(dtype=dtype, activation=activation, biased=biased, tokens=tokens, features=features):
                x, weight = normal(2, tokens, features, dtype=dtype), normal(352, features, dtype=dtype)
                bias = normal(352, dtype=dtype) if biased and activation != "swiglu" else None
                check(weft_torch.linear(x, weight, bias, activation), x, weight, bias, activation)
                int4, values = as_int4(weight)
                check(weft_torch.int4_linear(x, int4, bias, activation), x, values, bias, activation)

    def test_tensors_may_be_strided(self) -> None:
        wide = normal(96, 400)
        views = [wide[:, 3:99], wide[::2, :96], wide[:, :192:2], wide[:, :96].t(), wide[:1, :96].expand(5, 96)]
        for x, weight in itertools.product(views, repeat=2):
            bias = normal(2 * weight.shape[0])[::2]
            check(weft_torch.linear(x, weight, bias), x, weight, bias)
        self.assertEqual(weft_torch.linear(wide[:0], wide).shape, (0, 96))

    def test_it_runs_in_the_current_stream(self) -> None:
        x, weight = normal(8, 256), normal(64, 256)
        late = torch.zeros_like(x)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            late.copy_(x)
            y = weft_torch.linear(late, weight)
        torch.cuda.synchronize()
        check(y, x, weight)

    def test_a_graph_follows_its_input(self) -> None:
        x, weight = normal(16, 4096), normal(512, 4096)
        int4, values = as_int4(weight)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            dense_y, int4_y = weft_torch.linear(x, weight, None, "gelu"), weft_torch.int4_linear(x, int4)
        for _ in range(2):
            x.copy_(normal(16, 4096))
            graph.replay()
            check(dense_y, x, weight, None, "gelu")
            check(int4_y, x, values)

    def test_compile_takes_the_whole_graph(self) -> None:
        gate_up, (down, _) = normal(512, 128), as_int4(normal(128, 256))

        def block(x: Tensor) -> Tensor:
            return weft_torch.int4_linear(weft_torch.linear(x, gate_up, None, "swiglu"), down)

        compiled = torch.compile(block, fullgraph=True)
        for tokens in (4, 33):
            x = normal(tokens, 128)
            self.assertTrue(torch.equal(compiled(x), block(x)))
        torch.library.opcheck(torch.ops.weft.linear, (x, gate_up, None, "swiglu"))
        torch.library.opcheck(torch.ops.weft.int4_linear, (normal(3, 256), *down, normal(128), "relu"))

    def test_backward_raises_and_forward_does_not(self) -> None:
        int4, _ = as_int4(normal(128, 128))
        layers = {
            "linear": lambda x, weight, bias: weft_torch.linear(x, weight, bias),
            "int4_linear": lambda x, weight, bias: weft_torch.int4_linear(x + weight[0], int4, bias),
        }
        for (name, layer), compiled, tracked in itertools.product(layers.items(), [False, True], range(3)):
            with self.subTest(name=name, compiled=compiled, tracked=tracked):
                inputs = [normal(4, 128), normal(128, 128), normal(128)]
                expected = layer(*inputs)
                inputs[tracked].requires_grad_()
                y = (torch.compile(layer, fullgraph=True, backend="aot_eager") if compiled else layer)(*inputs)
                self.assertTrue(torch.equal(y, expected))
                y += inputs[0]
                with self.assertRaisesRegex(RuntimeError, "no gradients"):
                    y.sum().backward()

    def test_no_other_way_to_a_derivative_is_silent(self) -> None:
        x, weight = normal(4, 128), normal(128, 128)

        def block(x: Tensor) -> Tensor:
            return (x + weft_torch.linear(x, weight)).sum()

        for derive in (
            lambda: (
                (x.clone().requires_grad_() + torch.ops.weft.linear(x, weight.clone().requires_grad_(), None, "none"))
                .sum()
                .backward()
            ),
            lambda: torch.func.grad(block)(x),
            lambda: torch.func.jvp(block, (x,), (x,)),
        ):
            self.assertRaises(RuntimeError, derive)

    def test_a_code_out_of_range_makes_its_feature_nan(self) -> None:
        codes, scales = weft_torch.quantise(normal(32, 128))
        codes[5, 7] = 9
        y = weft_torch.int4_linear(normal(3, 128), weft_torch.pack_int4(codes, scales))
        self.assertEqual(y.isnan().sum(0).tolist(), [3 * (feature == 5) for feature in range(32)])

    def test_bad_input_is_refused_with_the_cause(self) -> None:
        x, weight = normal(4, 128), normal(32, 128)
        int4, _ = as_int4(weight)
        for cause, call in {
            "takes 128 features": lambda: weft_torch.linear(x[:, :64], weight),
            "bfloat16 or float16": lambda: weft_torch.linear(x.float(), weight.float()),
            "must be on cuda": lambda: weft_torch.linear(x, weight.cpu()),
            "must have 32": lambda: weft_torch.linear(x, weight, normal(31)),
            "and not tanh": lambda: weft_torch.linear(x, weight, None, "tanh"),
            "element type": lambda: weft_torch.int4_linear(x.half(), int4),
            "version is 2": lambda: weft_torch.int4_linear(x, int4._replace(record=[2, *int4.record[1:]])),
        }.items():
            with self.assertRaisesRegex(RuntimeError, cause):
                call()


if __name__ == "__main__":
    unittest.main()
