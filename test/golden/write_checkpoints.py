"""Writes the layers of test/operations/checkpoints_test.cu with the formats' own tools.

They are compressed-tensors 0.21, GPTQModel 7.7, torchao 0.18 and transformers 5.27. A file holds a layer's tensors,
and then its n x k weights as one of those tools dequantises them.
"""

import importlib
from pathlib import Path
from typing import Any

import torch
from compressed_tensors import compressors, quantization
from compressed_tensors.quantization import utils


def save(name: str, *tensors: torch.Tensor) -> None:
    contents = b"".join(
        tensor.detach().flatten().contiguous().view(torch.uint8).numpy().tobytes() for tensor in tensors
    )
    Path(__file__).with_name(f"{name}.checkpoint").write_bytes(contents)


def compress(
    compressor: type[compressors.BaseCompressor],
    scheme: quantization.QuantizationScheme,
    weight: torch.Tensor,
    **more: torch.Tensor,
) -> dict[str, torch.Tensor]:
    groups = weight.view(len(weight), -1, scheme.weights.group_size or weight.shape[1])
    global_scale = more.get("weight_global_scale")
    scale, zero_point = utils.calculate_qparams(groups.amin(2), groups.amax(2), scheme.weights, global_scale)
    tensors = {"weight": weight, "weight_scale": scale, "weight_zero_point": zero_point, **more}
    return dict(compressor.compress(tensors, scheme))


def write_integers(name: str, n: int, k: int, dtype: object, **arguments: object) -> None:
    scheme = quantization.QuantizationScheme(targets=["Linear"], weights=quantization.QuantizationArgs(**arguments))
    compressor = compressors.PackedQuantizationCompressor
    stored = compress(compressor, scheme, (torch.randn(n, k) + torch.randn(n, 1)).to(dtype))
    tensors = [stored[key] for key in ("weight_packed", "weight_scale", "weight_zero_point") if key in stored]
    save(name, *tensors, compressor.decompress(stored, scheme)["weight"])


def uneven_weights(n: int, k: int) -> torch.Tensor:
    return (0.02 * torch.randn(n, k) * torch.randn(n, k // 16).exp().repeat_interleave(16, 1)).bfloat16()


def write_mxfp4(n: int, k: int) -> None:
    gpt_oss: Any = importlib.import_module("transformers.integrations.mxfp4")
    scheme = quantization.preset_name_to_scheme("MXFP4A16", ["Linear"])
    stored = compress(compressors.MXFP4PackedCompressor, scheme, uneven_weights(n, k))
    blocks, scales = stored["weight_packed"].view(1, n, k // 32, 16), stored["weight_scale"][None]
    save("mxfp4", blocks, scales, gpt_oss.convert_moe_packed_tensors(blocks, scales)[0].T)


def write_nvfp4(n: int, k: int) -> None:
    weight = uneven_weights(n, k)
    scheme = quantization.preset_name_to_scheme("NVFP4A16", ["Linear"])
    compressor = compressors.NVFP4PackedCompressor
    stored = compress(compressor, scheme, weight, weight_global_scale=utils.generate_gparam(weight.min(), weight.max()))
    tensors = [stored[key] for key in ("weight_packed", "weight_scale", "weight_global_scale")]
    save("nvfp4_divided", *tensors, compressor.decompress(stored, scheme)["weight"].float())

    torchao: Any = importlib.import_module("torchao.prototype.mx_formats.nvfp4_tensor")
    factor = torchao.per_tensor_amax_to_scale(weight.abs().max())
    layer = torchao.NVFP4Tensor.to_nvfp4(weight, per_tensor_scale=factor)
    save("nvfp4_multiplied", layer.qdata, layer.scale, factor, layer.dequantize(torch.float32))


def write_block_fp8(n: int, k: int) -> None:
    transformers: Any = importlib.import_module("transformers.integrations.finegrained_fp8")
    scheme = quantization.preset_name_to_scheme("FP8_BLOCK", ["Linear"])
    weight = uneven_weights(n, k).float()
    blocks = torch.nn.functional.pad(weight, (0, -k % 128, 0, -n % 128)).unfold(0, 128, 128).unfold(1, 128, 128)
    scale, _ = utils.calculate_qparams(blocks.amin((2, 3)), blocks.amax((2, 3)), scheme.weights)
    stored = compressors.FloatQuantizationCompressor.compress({"weight": weight, "weight_scale": scale}, scheme)
    tensors = stored["weight"], stored["weight_scale"]
    save("block_fp8", *tensors, transformers._dequantize_fp8_weight(*tensors, [128, 128], torch.float32).bfloat16())


def write_desc_act(n: int, k: int) -> None:
    gptq: Any = importlib.import_module("gptqmodel.quantization.gptq")
    config: Any = importlib.import_module("gptqmodel.quantization.config")
    kernels: Any = importlib.import_module("gptqmodel.nn_modules.qlinear.torch")
    settings = {"bits": 4, "group_size": 32, "sym": False, "desc_act": True}
    linear = torch.nn.Linear(k, n, bias=False, dtype=torch.float16)
    quantiser = gptq.GPTQ(linear, config.QuantizeConfig(**settings))
    quantiser.quantizer.configure(perchannel=True)
    quantiser.add_batch((torch.randn(1, 256, k) * torch.rand(k)).half(), None)
    linear.weight.data, scales, zeros, g_idx, *_ = quantiser.quantize()
    layer = kernels.TorchLinear(**settings, in_features=k, out_features=n)
    layer.pack(linear, scales, zeros, g_idx)
    save("gptq_v2_desc_act", layer.qweight, layer.qzeros, layer.scales, layer.g_idx, layer.dequantize_weight().T)


if __name__ == "__main__":
    torch.manual_seed(1)
    write_integers("f16_int4g32z", 19, 96, torch.float16, num_bits=4, strategy="group", group_size=32, symmetric=False)
    write_integers("bf16_int8g0", 19, 37, torch.bfloat16, num_bits=8, strategy="channel", symmetric=True)
    write_mxfp4(19, 96)
    write_nvfp4(19, 80)
    write_block_fp8(130, 144)
    write_desc_act(32, 96)
