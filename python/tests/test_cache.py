import subprocess
import sys

import pytest
import torch
import weft_torch
from helpers import logits_of, tiny_model
from weft_torch.kernels import cache
from weft_torch.kernels.compilers import EMULATOR
from weft_torch.operators import repeating

BUILD = """
from weft_torch.kernels import cache, compilers
print(cache.build(cache.Source("a test", "int answer() { return 42; }", compilers.EMULATOR)).stat().st_size)
"""


def test_processes_that_share_a_cache_compile_once(tmp_path, monkeypatch):
    monkeypatch.setenv("WEFT_CACHE_DIR", str(tmp_path / "a folder; $HOME"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", BUILD], **pipes) for _ in range(2)]
    output = "".join(process.communicate()[0] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert output.count("compiling a test for the emulator") == 1


def test_a_failed_build_says_why_and_leaves_no_library(tmp_path, monkeypatch):
    monkeypatch.setenv("WEFT_CACHE_DIR", str(tmp_path))
    with pytest.raises(RuntimeError, match="this is the cause"):
        cache.build(cache.Source("a test", "#error this is the cause", EMULATOR))
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(RuntimeError, match="there is no no-such-compiler"):
        cache.build(cache.Source("a test", "", EMULATOR))
    assert not list(tmp_path.glob("*.so"))


@pytest.mark.parametrize("training", [False, True])
def test_warm_up_builds_what_a_model_runs_and_no_more(device, monkeypatch, training):
    model = weft_torch.convert(tiny_model("llama", device), "int4")
    before, tokens = logits_of(model), torch.arange(8, device=device)[None]
    # A call that is repeated loads nothing.
    monkeypatch.setattr(repeating, "is_observed", lambda: True)
    built, loaded, load = set(), set(), cache.load
    with torch.set_grad_enabled(training):
        with monkeypatch.context() as patch:
            patch.setattr(cache, "build", built.add)
            weft_torch.warm_up(model, tokens, labels=tokens)
        assert all(parameter.grad is None for parameter in model.parameters())
        monkeypatch.setattr(cache, "load", lambda source: loaded.add(source) or load(source))
        loss = model(tokens, labels=tokens).loss
        if training:
            loss.backward()
    assert built == loaded
    assert torch.equal(logits_of(model), before)
