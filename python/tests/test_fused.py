import pytest
import torch
import weft_torch
from helpers import as_int4, assert_near, assert_same_gradients, cosine, exact, normal, swiglu
from torch.nn import functional
from weft_torch import epilogues as e
from weft_torch import fused_linear
from weft_torch.epilogues.step import flatten


def turned(y, angles, columns, adjacent=False):
    """Each pair is a complex number."""
    half = angles.shape[1]
    first = (
        torch.arange(columns).view(-1, half, 2)[..., 0] if adjacent else torch.arange(columns).view(-1, 2, half)[:, 0]
    )
    second = first + (1 if adjacent else half)
    pairs = torch.complex(y[:, first], y[:, second]) * torch.exp(1j * angles.double())[:, None]
    result = y.clone()
    result[:, first], result[:, second] = pairs.real, pairs.imag
    return result


@pytest.mark.parametrize("trained", ["neither", "second", "both"])
def test_a_norm_passes_between_two_products(device, trained):
    x, first, stream, norm, second = given = [
        normal(device, *sizes) for sizes in [(5, 64), (200, 64), (5, 200), (200,), (96, 200)]
    ]
    for tensor in {"neither": [], "second": [second], "both": given}[trained]:
        tensor.requires_grad_()
    angles = normal(device, 5, 16) * 4
    weighted, kept, squares = fused_linear(
        x, first, e.Residual(stream), e.Keep(), e.KeepSquares(), e.ColumnScales(norm)
    )
    (got,) = fused_linear(weighted, second, e.RmsScales(squares, 0.25), e.Rotary(angles.cos(), angles.sin(), 64))

    originals = exact(*given)
    added = originals[0] @ originals[1].T + originals[2]
    wanted = turned(functional.rms_norm(added, [200], originals[3], 0.25) @ originals[4].T, angles, 64)
    assert_near(kept, added)
    assert_near(got, wanted, 2**-5)
    if trained == "both":
        assert_same_gradients(got, given, wanted, originals)


@pytest.mark.parametrize("trained", [False, True])
def test_gathers_scatters_and_reductions(device, trained):
    x, weight, angles = (
        normal(device, 9, 64).requires_grad_(trained),
        normal(device, 40, 64),
        normal(device, 6, 4).float(),
    )
    gather, scatter = (
        torch.tensor(one, dtype=torch.int32, device=device) for one in ([8, 0, 3, 3, 7, 1], [5, 2, 0, 1, 4, 3])
    )
    steps = [
        e.Rotary(angles.cos(), angles.sin(), 32, adjacent=True),
        e.Sum(0),
        e.Max(-1),
        e.Sum(),
        e.LargestMagnitude(),
    ]
    got, *reduced = fused_linear(x, weight, *steps, gather=gather, scatter=scatter)
    wanted = turned(x.double()[gather] @ weight.double().T, angles, 32, adjacent=True)
    assert_near(got[scatter], wanted)
    for pair in zip(reduced, [wanted.sum(0), wanted.amax(1), wanted.sum(), wanted.abs().max()], strict=True):
        assert_near(*pair, 2**-4)
    _, sums, _, total, magnitude = fused_linear(
        x, weight, e.Rotary(angles[:0], angles[:0], 32, True), *steps[1:], gather=gather[:0], scatter=scatter[:0]
    )
    assert sums.tolist() == [0] * 40 and total == magnitude == 0


def test_a_product_that_is_trained_is_not_rounded_before_its_steps(device):
    x, weight = torch.ones(2, 64, device=device).bfloat16().requires_grad_(), torch.eye(8, 64, device=device).bfloat16()
    weight[:, -1] = 1024
    assert fused_linear(x, weight, e.Bias(-weight[:, -1]))[0].eq(1).all()


def test_a_result_of_fp8_feeds_a_weight_of_int4(device):
    x, first, (second, values) = normal(device, 3, 64), normal(device, 512, 64), as_int4(normal(device, 32, 256))
    codes, scales = fused_linear(x, first, "swiglu", e.BlockScales(power_of_two=True), out_dtype=torch.float8_e4m3fn)
    inner = codes.double() * scales.repeat_interleave(128, 1)
    assert_near(inner, swiglu(x.double() @ first.double().T), 2**-3)
    assert torch.equal(scales.log2(), scales.log2().round())
    assert_near(weft_torch.scaled_linear(codes, scales, second), inner @ values.T)
    assert_near(weft_torch.scaled_linear(codes[1], scales[1], second), inner[1] @ values.T)


def test_a_gated_mlp_has_first_and_second_derivatives(device):
    layers = [weft_torch.Linear(*sizes, bias=False) for sizes in [(40, 72), (40, 72), (72, 40)]]
    mlp = weft_torch.GatedMlp(*layers).to(device, torch.bfloat16)
    given = [(normal(device, 2, 5, 40) * 3).requires_grad_(), *mlp.parameters()]
    x, gate, up, down = originals = exact(*given)
    got, wanted = mlp(given[0]), (functional.silu(x @ gate.T) * (x @ up.T)) @ down.T
    assert_same_gradients(got, given, wanted, originals)

    def curvature(y, inputs):
        (slope,) = torch.autograd.grad(y.sum(), inputs[0], create_graph=True)
        return torch.autograd.grad(slope.square().sum(), inputs)

    wanted = (functional.silu(x @ gate.T) * (x @ up.T)) @ down.T
    assert min(map(cosine, curvature(mlp(given[0]), given), curvature(wanted, originals))) > 0.999


def test_a_convolution_is_pytorchs(device):
    given = [normal(device, *sizes) for sizes in [(2, 8, 7, 9), (24, 8, 3, 2), (24,)]]
    originals, geometry = exact(*given), [(2, 1), (1, 2), (1, 3)]
    wanted = functional.conv2d(*originals, *geometry)
    assert_near(weft_torch.conv2d(*given, *geometry), wanted)
    given = [tensor.requires_grad_() for tensor in given]
    assert_same_gradients(
        weft_torch.conv2d(*given, *geometry, activation="silu"), given, functional.silu(wanted), originals
    )
    assert_near(weft_torch.conv2d(given[0][1], *given[1:], *geometry).relu_(), wanted[1].relu())
    with pytest.raises(RuntimeError, match="even number"):
        weft_torch.conv2d(given[0], given[1][:3], given[2][:3], activation="swiglu")
    with pytest.raises(RuntimeError, match="does not fit"):
        weft_torch.conv2d(*given, dilation=4)


def test_opcheck_passes(device):
    x, weight, down = (normal(device, *sizes).requires_grad_() for sizes in [(8, 64), (32, 64), (64, 16)])
    epilogue = flatten([e.Keep(), weft_torch.operators.fused.step_of("swiglu")])
    images, filters = normal(device, 1, 8, 4, 4).requires_grad_(), normal(device, 8, 8, 3, 3)
    for name, arguments in {
        "fused_gemm": (x.detach(), [weight.detach()], [], [], None, None, *epilogue, x.dtype, 0),
        "gated_mlp": (x, *(half.clone().requires_grad_() for half in weight.detach().chunk(2)), down),
        "swiglu_backward": (x.detach(), down.detach(), normal(device, 8, 32)),
        "conv2d": (images, filters, normal(device, 8), "none", [1, 1], [1, 1], [1, 1], 0),
    }.items():
        assert set(torch.library.opcheck(getattr(torch.ops.weft, name), arguments).values()) == {"SUCCESS"}


def test_bad_steps_are_refused_with_the_cause(device):
    x, weight, table = normal(device, 4, 128), normal(device, 32, 128), normal(device, 4, 8)
    for cause, steps in {
        "Sum cannot come before a gate": [e.Sum(), "swiglu"],
        "a gate cannot come before a gate": ["swiglu", "swiglu"],
        r"must have \[16\]": ["swiglu", e.Bias(normal(device, 32))],
        "needs an out_dtype of fp8": [e.BlockScales()],
        "whole heads of 16": [e.Rotary(table, table, 24)],
        "power of two": [e.Rotary(table[:, :6], table[:, :6], 24)],
        "tensor of squares": [e.RmsScales(e.squares_of(x[:, :64]), 1e-6)],
        "and not Tensor": [x],
    }.items():
        with pytest.raises(RuntimeError, match=cause):
            fused_linear(x, weight, *steps)
