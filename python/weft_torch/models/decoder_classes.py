"""The classes that converted decoder layers have. transformers and Accelerate know a layer by its name and its base."""

from transformers.models.llama import modeling_llama
from transformers.models.mistral import modeling_mistral
from transformers.models.qwen2 import modeling_qwen2
from transformers.models.qwen3 import modeling_qwen3

from .decoder import DecoderLayer


class LlamaDecoderLayer(DecoderLayer, modeling_llama.LlamaDecoderLayer):
    pass


class MistralDecoderLayer(DecoderLayer, modeling_mistral.MistralDecoderLayer):
    pass


class Qwen2DecoderLayer(DecoderLayer, modeling_qwen2.Qwen2DecoderLayer):
    pass


class Qwen3DecoderLayer(DecoderLayer, modeling_qwen3.Qwen3DecoderLayer):
    pass
