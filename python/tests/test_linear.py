import itertools

import pytest
import torch
import weft_torch
from helpers import as_int4, assert_near, assert_same_gradients, exact, normal, swiglu
from torch.nn import functional
from weft_torch.kernels import call

FUNCTIONS = {
    "none": lambda y: y,
    "relu": functional.relu,
    "gelu": lambda y: functional.gelu(y, approximate="tanh"),
    "exact_gelu": functional.gelu,
    "silu": functional.silu,
    "swiglu": swiglu,
}


@pytest.mark.parametrize(("activation", "dtype"), [("gelu", torch.bfloat16), ("exact_gelu", torch.float16)])
def test_the_epilogue_is_fused(device, activation, dtype):
    for tokens, features in [(1, 64), (70, 45)]:
        x, weight = normal(device, 2, tokens, features, dtype=dtype), normal(device, 40, features, dtype=dtype)
        bias, residual = normal(device, 80, dtype=dtype)[::2], normal(device, 2, tokens, 40, dtype=dtype)
        got = weft_torch.linear(x, weight, bias, activation, residual=residual, out_dtype=torch.float32)
        assert got.dtype == torch.float32
        assert_near(got, FUNCTIONS[activation](functional.linear(*exact(x, weight, bias))) + residual, 2**-9)


@pytest.mark.parametrize("activation", FUNCTIONS)
def test_gradients_are_true(device, activation):
    given = [normal(device, *sizes).requires_grad_() for sizes in [(2, 9, 72), (48, 72), (48,)]]
    originals = exact(*given)
    wanted = FUNCTIONS[activation](functional.linear(*originals))
    assert_same_gradients(weft_torch.linear(*given, activation), given, wanted, originals)


def test_gradients_pass_through_a_quantised_weight(device):
    weight, values = as_int4(normal(device, 64, 200))
    x = normal(device, 5, 200).requires_grad_()
    originals = exact(x)
    wanted = swiglu(originals[0] @ values.T)
    assert_same_gradients(weft_torch.linear(x, weight, None, "swiglu"), [x], wanted, originals)
    assert_near(weft_torch.int4_linear(x.detach(), weight, activation="swiglu"), wanted)


def test_a_list_of_weights_is_their_concatenation(device):
    x, whole = normal(device, 4, 64), normal(device, 96, 64)
    for parts in ([whole[:64], whole[64:]], [whole[64:], whole[:64]], [whole[:32], whole[64:]]):
        assert torch.equal(weft_torch.linear(x, parts), weft_torch.linear(x, torch.cat(parts)))
        packed = [as_int4(part)[0] for part in parts]
        assert torch.equal(weft_torch.linear(x, packed), weft_torch.linear(x, as_int4(torch.cat(parts))[0]))


def test_a_transposed_or_sliced_weight_is_not_copied(device, monkeypatch):
    addresses = []
    run = call.Call.run

    def record(self, *args, **kwargs):
        addresses.extend(one.data_ptr() for one in self.arguments if isinstance(one, torch.Tensor))
        return run(self, *args, **kwargs)

    monkeypatch.setattr(call.Call, "run", record)
    x, wide = normal(device, 5, 48), normal(device, 48, 100)
    for weight in (wide[:, 3:51], wide[::2, 4:52], wide[:, 8:].T):
        assert_near(weft_torch.linear(x, weight), x.double() @ weight.double().T)
        assert weight.data_ptr() in addresses


@torch.no_grad()
def test_a_repeated_call_follows_its_tensors(device, monkeypatch):
    written, run = [], call.Call.run
    monkeypatch.setattr(call.Call, "run", lambda *args, **kwargs: written.append(args[1]) or run(*args, **kwargs))
    for repeated in (False, True):
        written.clear()
        square, other, whole, wide = (normal(device, *sizes) for sizes in [(32, 32), (32, 32), (64, 32), (32, 64)])
        shifted = normal(device, 32 * 32 + 1)[1:].view(32, 32)
        # Those on one line differ only in where their tensors lie. The last two need a copy, so are not repeated.
        cases = [(square, [square]), (square, [other]), (shifted, [other])]
        cases += [(square, [whole[:32], whole[32:]]), (square, [whole[32:], whole[:32]])]
        cases += [(wide[:, ::2], [other])]
        for x, weights in cases:
            assert_near(weft_torch.linear(x, weights), x.double() @ torch.cat(weights).double().T)
        assert len(written) == (2 if repeated else len(cases))


def test_any_strides_and_empty_tensors_work(device):
    wide = normal(device, 32, 100)
    for x, weight in itertools.product([wide[:, :64:2], wide[:1, :32].expand(5, 32), wide[:1, 1:33]], repeat=2):
        assert_near(weft_torch.linear(x, weight), x.double() @ weight.double().T)
    assert weft_torch.linear(wide[:0], wide).shape == (0, 32)
    assert weft_torch.linear(wide[0], wide).shape == (32,)
    assert torch.equal(weft_torch.linear(wide[:, :0], wide[:7, :0]), wide.new_zeros(32, 7))


def test_matmul_broadcasts_batches_of_doubles(device):
    a, b = normal(device, 2, 1, 5, 9, dtype=torch.float64), normal(device, 3, 9, 7, dtype=torch.float64)
    assert_near(weft_torch.matmul(a, b), a @ b, 1e-13)


def test_batch_invariant_gives_a_row_the_same_bits(device):
    x, weight = normal(device, 70, 1024), normal(device, 32, 1024)
    alone = weft_torch.linear(x[:1], weight, batch_invariant=True)
    assert torch.equal(alone, weft_torch.linear(x, weight, batch_invariant=True)[:1])


def test_it_follows_autocast(device):
    x, weight = (normal(device, *sizes, dtype=torch.float32).requires_grad_() for sizes in [(6, 64), (24, 64)])
    with torch.autocast(device.type, torch.bfloat16):
        y = weft_torch.linear(x, weight)
    assert y.dtype == torch.bfloat16
    originals = exact(x, weight)
    assert_same_gradients(y, [x, weight], functional.linear(*originals), originals)


@pytest.mark.parametrize("scales", ["rows", "blocks"])
def test_fp8_activations(device, scales):
    x, weight = normal(device, 2, 3, 256), normal(device, 144, 256).to(torch.float8_e4m3fn)
    codes, x_scales = weft_torch.quantise_blocks(x)
    assert_near(codes.float() * x_scales.repeat_interleave(128, -1), x, 2**-4)
    weight_scales = torch.rand(2, 2, device=device) if scales == "blocks" else torch.rand(1, device=device)
    x_scales = x_scales if scales == "blocks" else x_scales[..., :1]
    factors = (
        weight_scales.repeat_interleave(128, 0).repeat_interleave(128, -1)[:144]
        if scales == "blocks"
        else weight_scales
    )
    values = codes.double() * x_scales.repeat_interleave(256 // x_scales.shape[-1], -1)
    assert_near(
        weft_torch.scaled_linear(codes, x_scales, weight, weight_scales), values @ (weight.double() * factors).T
    )


def test_opcheck_passes(device):
    x, weight = normal(device, 8, 128).requires_grad_(), normal(device, 32, 128).requires_grad_()
    packed, record = as_int4(weight)[0]
    for weights, fields, activation in [([weight], [], "swiglu"), ([packed], record, "none")]:
        arguments = (x, weights, fields, True, None, activation, None, x.dtype, 0)
        assert set(torch.library.opcheck(torch.ops.weft.gemm, arguments).values()) == {"SUCCESS"}
    torch.library.opcheck(torch.ops.weft.dequantise, ([packed], record, x.dtype))
    torch.library.opcheck(torch.ops.weft.quantise_blocks, (x.detach(),))


def test_compile_takes_the_whole_graph(device):
    gate_up, (down, _) = normal(device, 256, 64), as_int4(normal(device, 64, 128))

    def block(x):
        return weft_torch.int4_linear(weft_torch.linear(x, gate_up, None, "swiglu"), down)

    compiled = torch.compile(block, fullgraph=True)
    for tokens in (4, 33):
        x = normal(device, tokens, 64)
        assert torch.equal(compiled(x), block(x))


def test_a_graph_follows_its_input(gpu):
    x, weight = normal(gpu, 16, 4096), normal(gpu, 512, 4096)
    packed, values = as_int4(weight)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        dense, quantised = weft_torch.linear(x, weight), weft_torch.linear(x, packed)
    for _ in range(2):
        x.copy_(normal(gpu, 16, 4096))
        graph.replay()
        assert_near(dense, x.double() @ weight.double().T)
        assert_near(quantised, x.double() @ values.T)


def test_it_runs_in_the_current_stream(gpu):
    x, weight = normal(gpu, 8, 256), normal(gpu, 64, 256)
    late = torch.zeros_like(x)
    weft_torch.linear(late, weight)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        late.copy_(x)
        y = weft_torch.linear(late, weight)
    torch.cuda.synchronize()
    assert_near(y, x.double() @ weight.double().T)


def test_no_way_to_a_derivative_is_silently_wrong(device):
    x, weight = normal(device, 4, 128), normal(device, 128, 128)
    with pytest.raises(RuntimeError, match="reverse mode"):
        torch.func.jvp(lambda x: x + weft_torch.linear(x, weight), (x,), (x,))
    with pytest.raises(RuntimeError, match="autograd"):
        weft_torch.quantise_blocks(x.requires_grad_())[1].sum().backward()


def test_bad_input_is_refused_with_the_cause(device):
    x, weight = normal(device, 4, 128), normal(device, 32, 128)
    int4, _ = as_int4(weight)
    codes, scales = weft_torch.quantise(weight)
    for cause, bad in {
        "weight takes 128": lambda: weft_torch.linear(x[:, :64], weight),
        "is float32, but must be bfloat16": lambda: weft_torch.linear(x, weight.float()),
        r"must have \[32\]": lambda: weft_torch.linear(x, weight, normal(device, 31)),
        "and not tanh": lambda: weft_torch.linear(x, weight, None, "tanh"),
        "even number": lambda: weft_torch.linear(x, weight[:31], None, "swiglu"),
        "residual has the shape": lambda: weft_torch.linear(x, weight, residual=x),
        "version is 2": lambda: weft_torch.linear(x, int4._replace(record=[2, *int4.record[1:]])),
        "bytes": lambda: weft_torch.linear(x, int4._replace(packed=int4.packed[:-16])),
        "range": lambda: weft_torch.pack_int4(codes + 9, scales),
        "group size": lambda: weft_torch.quantise(weight, "int4", 48),
        "the codes are": lambda: weft_torch.pack(codes, scales, kind="int4}; abort(); {"),
    }.items():
        with pytest.raises(RuntimeError, match=cause):
            bad()
