"""The layers in test/golden were written, and dequantised, by the formats' own tools."""

import collections
import math

import pytest
import torch
import weft_torch
from helpers import ROOT, assert_near, normal
from torch import bfloat16, float16, float32, int32, uint8

E4M3 = torch.float8_e4m3fn
NVFP4 = [(uint8, 19, 40), (E4M3, 19, 5), (float32, 1), (float32, 19, 80)]
LAYERS = {
    "f16_int4g32z": (
        lambda *tensors: weft_torch.pack_compressed_tensors(*tensors, in_features=96, group_size=32),
        [(int32, 19, 12), (float16, 19, 3), (int32, 3, 3), (float16, 19, 96)],
    ),
    "mxfp4": (weft_torch.pack_mxfp4, [(uint8, 19, 3, 16), (uint8, 19, 3), (bfloat16, 19, 96)]),
    "nvfp4_divided": (lambda *tensors: weft_torch.pack_nvfp4(*tensors, divides=True), NVFP4),
    "block_fp8": (weft_torch.pack_block_fp8, [(E4M3, 130, 144), (float32, 2, 2), (bfloat16, 130, 144)]),
    "gptq_v2_desc_act": (
        lambda *tensors: weft_torch.pack_gptq(*tensors, group_size=32, v2=True),
        [(int32, 12, 32), (int32, 3, 4), (float16, 3, 32), (int32, 96), (float16, 32, 96)],
    ),
}


def stored_tensors(name, device):
    data, tensors = (ROOT / f"test/golden/{name}.checkpoint").read_bytes(), []
    for dtype, *shape in LAYERS[name][1]:
        size = math.prod(shape) * dtype.itemsize
        tensors.append(torch.frombuffer(bytearray(data[:size]), dtype=dtype).view(shape).to(device))
        data = data[size:]
    assert not data
    return tensors


@pytest.mark.parametrize("name", LAYERS)
def test_a_published_layer_has_its_values(device, name):
    *tensors, values = stored_tensors(name, device)
    weight = LAYERS[name][0](*tensors)
    torch.testing.assert_close(weft_torch.dequantise(weight), values.float(), rtol=2**-8, atol=0)
    if name == "gptq_v2_desc_act":
        x = normal(device, 3, 96)
        assert_near(weft_torch.linear(x, weight), x.double() @ values.double().T)


@pytest.mark.parametrize("name", LAYERS)
def test_a_tensor_of_another_shape_is_refused(device, name):
    first, second, *rest, _ = stored_tensors(name, device)
    with pytest.raises(RuntimeError, match="has the shape"):
        LAYERS[name][0](first, second[:-1], *rest)


@pytest.mark.parametrize(("kind", "group_size", "error"), [("int4", 128, 1 / 14), ("e4m3", 0, 1 / 16)])
def test_quantise_rounds_to_the_nearest(device, kind, group_size, error):
    weight = normal(device, 20, 200)
    codes, scales = weft_torch.quantise(weight, kind, group_size)
    packed = weft_torch.pack(codes, scales, kind=kind, group_size=group_size)
    assert torch.equal(weft_torch.unpack(packed).codes.float(), codes.float())
    assert ((weft_torch.dequantise(packed) - weight).abs() <= 1.01 * error * weight.abs().amax(1, keepdim=True)).all()


def test_a_weight_that_was_saved_as_an_int4_weight_opens(device, tmp_path, monkeypatch):
    weight = weft_torch.pack_int4(*weft_torch.quantise(normal(device, 16, 128)))
    released = collections.namedtuple("Int4Weight", ["packed", "record"], module="weft_torch")
    with monkeypatch.context() as patch:
        patch.setattr(weft_torch, "Int4Weight", released)
        torch.save(released(*weight), tmp_path / "weight.pt")
    loaded = torch.load(tmp_path / "weight.pt")
    assert torch.equal(weft_torch.dequantise(loaded), weft_torch.dequantise(weight))
