import pytest
import torch
import weft_torch
from helpers import as_int4, assert_near, assert_same_gradients, exact, normal, swiglu


def reference(x, weights, gate_up, down, chosen):
    inner = swiglu(torch.einsum("tk,tenk->ten", x, gate_up[chosen]))
    return torch.einsum("ten,tekn,te->tk", inner, down[chosen], weights)


def layer(device):
    """Nobody chooses the last expert."""
    weights, chosen = torch.rand(7, 3, device=device).bfloat16().topk(2)
    return chosen, [normal(device, 7, 64), weights, normal(device, 4, 64, 64), normal(device, 4, 64, 32)]


def test_a_layer_and_its_gradients(device):
    chosen, given = layer(device)
    originals = exact(*given)
    wanted = reference(*originals, chosen)
    assert_near(weft_torch.expert_layer(given[0], chosen, *given[1:]), wanted, 2**-5)
    given = [tensor.requires_grad_() for tensor in given]
    assert_same_gradients(weft_torch.expert_layer(given[0], chosen, *given[1:]), given, wanted, originals)


def test_gradients_pass_through_quantised_experts(device):
    chosen, (x, weights, *matrices) = layer(device)
    packed = [weft_torch.stack([as_int4(one)[0] for one in experts]) for experts in matrices]
    values = [torch.stack([as_int4(one)[1] for one in experts]) for experts in matrices]
    given, originals = [x.requires_grad_(), weights.requires_grad_()], exact(x, weights)
    got = weft_torch.expert_layer(x, chosen, weights, *packed)
    assert_same_gradients(got, given, reference(*originals, *values, chosen), originals)


def test_rows_in_no_group_are_zeros(device):
    x, weights = normal(device, 9, 64), normal(device, 2, 24, 64)
    y = weft_torch.grouped_linear(x, weights, torch.tensor([1, 1, 6], dtype=torch.int32, device=device))
    assert_near(y[1:6], x[1:6].double() @ weights[1].double().T)
    assert not y[:1].any() and not y[6:].any()


def test_opcheck_passes(device):
    chosen, (x, weights, gate_up, down) = layer(device)
    torch.library.opcheck(
        torch.ops.weft.expert_layer, (x, chosen, weights, gate_up, [], None, down, [], None, "swiglu", 0)
    )
    offsets = torch.tensor([0, 2, 2, 5, 7], dtype=torch.int32, device=device)
    results = torch.library.opcheck(
        torch.ops.weft.grouped_gemm, (x.requires_grad_(), gate_up.requires_grad_(), [], offsets, 0)
    )
    assert set(results.values()) == {"SUCCESS"}


def test_weights_that_do_not_fit_are_refused(device):
    chosen, (x, weights, gate_up, down) = layer(device)
    with pytest.raises(RuntimeError, match="must have 64 outputs"):
        weft_torch.expert_layer(x, chosen, weights, gate_up[:, :32], down)
