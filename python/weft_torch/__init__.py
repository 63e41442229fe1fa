"""Weft's GEMM kernels as PyTorch operators and modules. docs/pytorch.md is the manual."""

import torch

from . import epilogues
from .kernels.warming import warm_up
from .models.conversion import convert
from .models.loading import from_pretrained
from .modules.experts import Experts, QuantisedExperts
from .modules.joint import GatedMlp
from .modules.linear import Linear, QuantisedLinear
from .modules.parallel import RowwiseParallel
from .operators.convolution import conv2d
from .operators.experts import expert_layer
from .operators.fused import fused_linear
from .operators.grouped import grouped_linear
from .operators.linear import linear, matmul
from .operators.operands import dequantise
from .operators.scaled import quantise_blocks, scaled_linear
from .weights.formats import GROUP_SIZE, QuantisedWeight
from .weights.packing import pack, pack_int4, quantise, stack, unpack
from .weights.readers import pack_awq, pack_block_fp8, pack_compressed_tensors, pack_gptq, pack_mxfp4, pack_nvfp4

# What pack_int4 gives, and what multiplies by it. Stored weights name the first.
Int4Weight = QuantisedWeight
int4_linear = linear

torch.serialization.add_safe_globals([QuantisedWeight, (QuantisedWeight, "weft_torch.Int4Weight")])

__all__ = [
    "GROUP_SIZE",
    "Experts",
    "GatedMlp",
    "Int4Weight",
    "Linear",
    "QuantisedExperts",
    "QuantisedLinear",
    "QuantisedWeight",
    "RowwiseParallel",
    "conv2d",
    "convert",
    "dequantise",
    "epilogues",
    "expert_layer",
    "from_pretrained",
    "fused_linear",
    "grouped_linear",
    "int4_linear",
    "linear",
    "matmul",
    "pack",
    "pack_awq",
    "pack_block_fp8",
    "pack_compressed_tensors",
    "pack_gptq",
    "pack_int4",
    "pack_mxfp4",
    "pack_nvfp4",
    "quantise",
    "quantise_blocks",
    "scaled_linear",
    "stack",
    "unpack",
    "warm_up",
]
