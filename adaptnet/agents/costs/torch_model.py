"""A PyTorch module as a function of one flat vector: its trainable parameters, and then its buffers."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch.func import functional_call, vmap

GENERATOR = threading.Lock()  # dropout draws from the one generator of the process


@contextmanager
def on_one_thread() -> Iterator[None]:
    """The number of threads changes the order of PyTorch's sums."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """The user's own generator is left as it was."""
    with GENERATOR, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@dataclass(frozen=True)
class Model:
    module: torch.nn.Module
    loss: Callable[..., torch.Tensor]
    shape: tuple[int, ...]  # of one example
    classifies: bool

    def copied(self) -> Self:
        """A call borrows the module, so each thread needs its own."""
        return replace(self, module=copy.deepcopy(self.module))

    @cached_property
    def parameters(self) -> dict[str, torch.Tensor]:
        return {name: one for name, one in self.module.named_parameters() if one.requires_grad}

    @cached_property
    def buffers(self) -> dict[str, torch.Tensor]:
        return dict(self.module.named_buffers())

    @cached_property
    def dtype(self) -> torch.dtype:
        return next(iter(self.parameters.values())).dtype

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        """A fresh one, since its place in memory may change the last bit of a product."""
        return torch.tensor(values, dtype=self.dtype)

    def outputs(self, w: torch.Tensor, buffers: dict[str, torch.Tensor], X: torch.Tensor) -> torch.Tensor:
        parameters = unflattened(w, self.parameters)
        return functional_call(self.module, parameters | buffers, X.reshape(len(X), *self.shape))

    def loss_of(self, outputs: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        if outputs.numel() == len(y):
            return self.loss(outputs, y.reshape(outputs.shape).to(outputs.dtype))
        return self.loss(outputs, y.long() if self.classifies else y)

    def gradient(
        self, w: np.ndarray, carried: np.ndarray, X: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """And the buffers afterwards."""
        point = self.tensor(w).requires_grad_()
        buffers = unflattened(torch.tensor(carried), self.buffers)
        loss = self.loss_of(self.outputs(point, buffers, self.tensor(X)), self.tensor(y))
        return _gradient(loss, point), flattened(buffers)

    def gradients(self, w: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of several agents at once, for a module that has no buffers and draws nothing."""
        points = self.tensor(w).requires_grad_()
        losses = vmap(lambda w, X, y: self.loss_of(self.outputs(w, {}, X), y))(
            points, self.tensor(X), self.tensor(y)
        )
        return _gradient(losses, points)

    def _asdict(self) -> dict[str, Any]:
        """For the fingerprint."""
        frozen = {name: one for name, one in self.module.named_parameters() if not one.requires_grad}
        loss = repr(self.loss) if isinstance(self.loss, torch.nn.Module) else self.loss
        kinds = [
            kind for kind in map(type, self.module.modules()) if not kind.__module__.startswith("torch.")
        ]
        return dict(
            code=list(dict.fromkeys(kinds)), layers=repr(self.module), frozen=flattened(frozen), loss=loss
        )


def _gradient(losses: torch.Tensor, points: torch.Tensor) -> np.ndarray:
    """A loss that is not finite makes it NaN, which ends in the verdict "diverged"."""
    (gradient,) = torch.autograd.grad(losses.sum(), points)
    gradient[~losses.isfinite()] = torch.nan
    return gradient.double().numpy() if gradient.dtype is torch.bfloat16 else gradient.numpy()


def flattened(tensors: dict[str, torch.Tensor]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(one.detach().double().ravel().numpy() for one in tensors.values())])


def unflattened(flat: torch.Tensor, like: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    parts = flat.split([one.numel() for one in like.values()]) if like else ()
    return {name: part.view(one.shape).to(one.dtype) for (name, one), part in zip(like.items(), parts)}
