"""Times Llama 3 8B, with random weights, before and after weft_torch.convert. See docs/profiler.md."""

import argparse
import copy
import importlib
import time
from collections.abc import Callable
from typing import Any

from paired import Burst, Tensor, compare, positive, torch

transformers: Any = importlib.import_module("transformers")
weft_torch: Any = importlib.import_module("weft_torch")

CACHED_TOKENS = 256
# Each has its batch, its tokens, and what Weft's weights are rounded to.
CASES = {
    "decode-1": (1, 1, None),
    "decode-16": (16, 1, None),
    "decode-1-int4": (1, 1, "int4"),
    "eager": (1, 1, None),
    "prefill": (1, 4096, None),
    "training": (1, 4096, None),
}


class Step(Burst):
    """One step in a CUDA graph. Steps share their memory, since they take turns."""

    def __init__(self, step: Callable[[], Tensor], reset: Callable[[], None], pool: object) -> None:
        # The graph reads tensors that only `step` keeps alive.
        self.calls, self.step, self.reset = 1, step, reset
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            step()
            reset()
            self.result = step()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, pool=pool, stream=stream):
            step()

    def us(self) -> float:
        self.reset()
        return super().us()


class EagerStep(Burst):
    """One step that is neither compiled nor captured, so the host sets its pace."""

    def __init__(self, step: Callable[[], Tensor]) -> None:
        self.step = step
        self.result = step()

    def us(self) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        self.step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6


def llama(layers: int) -> Any:  # noqa: ANN401
    sizes = {"hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32, "num_key_value_heads": 8}
    config = transformers.LlamaConfig(
        vocab_size=128256, num_hidden_layers=layers, max_position_embeddings=8192, **sizes
    )
    with torch.device("cuda"):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)


def step_of(model: Any, case: str, tokens: Tensor, pool: object) -> Burst:  # noqa: ANN401
    compiled = torch.compile(model, fullgraph=True, dynamic=False)
    if case == "training":
        weft_torch.warm_up(model.train(), tokens, labels=tokens, use_cache=False)

        def gradient() -> Tensor:
            loss = compiled(tokens, labels=tokens, use_cache=False).loss
            return torch.autograd.grad(loss, list(model.parameters()))[1].clone()

        return Step(gradient, lambda: None, pool)
    with torch.no_grad():
        weft_torch.warm_up(model.eval(), tokens, logits_to_keep=1)
        if case == "eager":
            return EagerStep(torch.no_grad()(lambda: model(tokens, use_cache=True).logits))
        if case == "prefill":
            return Step(lambda: compiled(tokens, use_cache=True, logits_to_keep=1).logits, lambda: None, pool)
        cache = transformers.StaticCache(model.config, max_cache_len=CACHED_TOKENS)
        model(tokens, past_key_values=cache)
        return Step(lambda: compiled(tokens, past_key_values=cache).logits, cache.reset, pool)


def steps_of(case: str, layers: int) -> tuple[Burst, Burst]:
    """Weft's and the peer's."""
    batch, length, quantise = CASES[case]
    peer = llama(layers)
    ours = weft_torch.convert(copy.deepcopy(peer, {id(weight): weight for weight in peer.parameters()}), quantise)
    torch.cuda.empty_cache()
    tokens = torch.randint(peer.config.vocab_size, (batch, length), device="cuda")
    pool = torch.cuda.graph_pool_handle()
    return step_of(ours, case, tokens, pool), step_of(peer, case, tokens, pool)


def report(case: str, ours: Burst, peer: Burst, rounds: int) -> None:
    cosine = torch.cosine_similarity(ours.result.flatten().float(), peer.result.flatten().float(), dim=0).item()
    us, peer_us, speedup = compare(ours, peer, rounds)
    print(
        f"{case:14} {us / 1000:8.3f} ms, peer {peer_us / 1000:8.3f} ms: {speedup:.3f}, cosine {cosine:.4f}", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--layers", type=positive, default=32, help="fewer compile sooner")
    parser.add_argument("--rounds", type=positive, default=11, help="paired rounds behind the figure")
    arguments = parser.parse_args()
    torch.manual_seed(1)
    ours, peer = steps_of(arguments.case, arguments.layers)
    report(arguments.case, ours, peer, arguments.rounds)


if __name__ == "__main__":
    main()
