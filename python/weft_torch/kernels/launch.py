"""A compiled call with its arguments, among which tensors are plain addresses."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

import torch
from torch import Tensor

# As the size of the scratch memory, this asks how much the call needs.
UNKNOWN = -1


@dataclass
class Launch:
    function: Callable[..., int]
    device: torch.device
    flags: int
    arguments: list[float]
    # The places of the addresses among those.
    pointers: list[int]
    scratch_bytes: int = UNKNOWN

    def enqueue(self, arguments: list[float]) -> Tensor | None:
        """In the device's current stream. It gives the scratch memory, if the call needs any."""
        index, stream = self.device.index, 0
        if self.device.type == "cuda":
            if index != torch.cuda.current_device():
                with torch.cuda.device(index):
                    return self.enqueue(arguments)
            stream = torch._C._cuda_getCurrentRawStream(index)
        if self.scratch_bytes == UNKNOWN:
            self.scratch_bytes = self.function(stream, self.flags, 0, UNKNOWN, *arguments)
        scratch = torch.empty(self.scratch_bytes, dtype=torch.uint8, device=self.device) if self.scratch_bytes else None
        self.function(stream, self.flags, 0 if scratch is None else scratch.data_ptr(), self.scratch_bytes, *arguments)
        return scratch


watcher: ContextVar[list[Launch] | None] = ContextVar("watcher", default=None)


@contextlib.contextmanager
def launches() -> Iterator[list[Launch]]:
    """Collects those that this thread makes."""
    made: list[Launch] = []
    token = watcher.set(made)
    try:
        yield made
    finally:
        watcher.reset(token)
