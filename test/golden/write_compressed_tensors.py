"""Writes the two layers of test/operations/compressed_tensors_test.cu with compressed-tensors 0.21.

A file holds weight_packed, weight_scale, weight_zero_point if there is one, and the weights as that package
dequantises them.
"""

import importlib
from pathlib import Path
from typing import Any

# Imported by name, so that the linters need neither.
torch: Any = importlib.import_module("torch")
compressors: Any = importlib.import_module("compressed_tensors.compressors")
quantization: Any = importlib.import_module("compressed_tensors.quantization")
utils: Any = importlib.import_module("compressed_tensors.quantization.utils")


def write(name: str, n: int, k: int, dtype: object, **arguments: object) -> None:
    weights = quantization.QuantizationArgs(**arguments)
    scheme = quantization.QuantizationScheme(targets=["Linear"], weights=weights)
    weight = (torch.randn(n, k) + torch.randn(n, 1)).to(dtype)
    groups = weight.view(n, -1, weights.group_size or k)
    scale, zero_point = utils.calculate_qparams(groups.amin(2), groups.amax(2), weights)
    compressor = compressors.PackedQuantizationCompressor
    stored = compressor.compress({"weight": weight, "weight_scale": scale, "weight_zero_point": zero_point}, scheme)
    tensors = [stored[key] for key in ("weight_packed", "weight_scale", "weight_zero_point") if key in stored]
    tensors.append(compressor.decompress(stored, scheme)["weight"])
    contents = b"".join(tensor.contiguous().view(torch.uint8).numpy().tobytes() for tensor in tensors)
    Path(__file__).with_name(f"{name}.compressed").write_bytes(contents)


if __name__ == "__main__":
    torch.manual_seed(1)
    write("f16_int4g32z", 19, 96, torch.float16, num_bits=4, strategy="group", group_size=32, symmetric=False)
    write("bf16_int8g0", 19, 37, torch.bfloat16, num_bits=8, strategy="channel", symmetric=True)
