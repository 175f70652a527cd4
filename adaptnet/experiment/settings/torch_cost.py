"""Makes a user's PyTorch module and loss into a cost, and refuses a module that does not fit the data."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from adaptnet.agents.costs.protocol import Task
from adaptnet.agents.costs.table import Rows
from adaptnet.agents.costs.torch_costs import TorchCosts
from adaptnet.agents.costs.torch_model import Model, flattened, on_one_thread, seeded
from adaptnet.agents.costs.torch_options import TorchOptions
from adaptnet.errors import InputError, suggest
from adaptnet.experiment.settings.user_code import find_callable
from adaptnet.io.values import generator

MOST_STACKED = 50_000_000  # parameters x rows in a batch. Beyond that PyTorch's overhead no longer matters
OF_CLASSES = torch.nn.CrossEntropyLoss, torch.nn.NLLLoss, torch.nn.BCEWithLogitsLoss, torch.nn.MultiMarginLoss
LOSSES = {
    name.removesuffix("Loss").lower(): kind for name, kind in vars(torch.nn).items() if name.endswith("Loss")
}


def loss_of(options: TorchOptions) -> Callable[..., Any]:
    loss = options.loss
    if isinstance(loss, str) and ":" in loss:
        loss = find_callable(loss, "cost.loss")
    elif isinstance(loss, str):
        name = loss.lower().replace("-", "").replace("_", "").removesuffix("loss")
        if name not in LOSSES:
            raise InputError(f"cost.loss = {loss!r} is no loss of torch.nn. {suggest(name, LOSSES)}")
        loss = LOSSES[name]
    if not callable(loss):
        raise InputError(
            f'cost.loss = {loss!r}: give a name such as "mse", or a function of outputs and targets.'
        )
    return loss() if isinstance(loss, type) else loss


def classifies(options: TorchOptions) -> bool | None:
    """None if the target is to tell: text is classes."""
    loss = loss_of(options)
    is_for_classes = isinstance(loss, OF_CLASSES) or loss is torch.nn.functional.cross_entropy
    return (is_for_classes or None) if options.classifies is None else options.classifies


def torch_costs(options: TorchOptions, rows: Rows, task: Task, seed: int) -> TorchCosts:
    X, y = (np.resize(values, (rows.batch, *values.shape[1:])) for values in (rows.X, rows.y))
    with on_one_thread(), seeded(int(generator(seed, "cost.module").integers(2**63))):
        model = Model(_made(options).train(), loss_of(options), task.shape, bool(task.classes))
        _require_fit(model, X, y, task)
        start, buffers = flattened(model.parameters), flattened(model.buffers)
        before = torch.get_rng_state()
        try:
            model.gradient(start, buffers, X, y)
        except Exception as error:  # a user's module may raise anything
            raise InputError(
                f"cost.module cannot be trained on a batch of {rows.batch} under cost.loss: {error}"
            ) from None
        is_random = not torch.equal(before, torch.get_rng_state())
        may_stack = not (is_random or len(buffers)) and len(start) * max(rows.batch, 256) <= MOST_STACKED
        is_stacked = may_stack and _can_stack(model, start, X, y)
    X = rows.X.astype(np.float32) if model.dtype.itemsize <= 4 else rows.X
    return TorchCosts(replace(rows, X=X), model, start, buffers, options.rho, is_random, is_stacked)


def _made(options: TorchOptions) -> torch.nn.Module:
    source = options.module
    if isinstance(source, torch.nn.Module):
        if options.options:
            raise InputError(
                "cost.options are for making a module, and cost.module is made already. Remove them."
            )
        return copy.deepcopy(source).cpu()
    make = find_callable(source, "cost.module") if isinstance(source, str) else source
    try:
        module = make(**options.options or {})
    except TypeError as error:
        raise InputError(
            f"cost.module cannot be made: {error}. Give its arguments in cost.options."
        ) from None
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"cost.module gave a {type(module).__name__}. It must give a torch.nn.Module.")
    return module.cpu()


def _require_fit(model: Model, X: np.ndarray, y: np.ndarray, task: Task) -> None:
    """This first call also gives a lazy module its parameters."""
    module = model.module
    if not any(one.requires_grad for one in module.parameters()):
        raise InputError("cost.module has no parameters to train.")
    batch = torch.tensor(X, dtype=next(module.parameters()).dtype).reshape(len(X), *task.shape)
    modes = {part: part.training for part in module.modules()}
    try:
        with torch.no_grad():
            outputs = module.eval()(batch)
    except Exception as error:
        raise InputError(
            f"cost.module does not fit the data, whose batches have the shape {tuple(batch.shape)}: {error}"
        ) from None
    finally:
        for part, is_training in modes.items():
            part.training = is_training
    shape = tuple(outputs.shape) if isinstance(outputs, torch.Tensor) else type(outputs).__name__
    allowed: list[tuple[int, ...]] = [(len(X), task.classes)] if task.classes else []
    if task.classes <= 2 and not isinstance(model.loss, torch.nn.CrossEntropyLoss | torch.nn.NLLLoss):
        allowed += [(len(X), 1), (len(X),)]
    if shape not in allowed:
        target = f"has {task.classes} classes" if task.classes else "is one number"
        raise InputError(
            f"cost.module gives {shape} for a batch of {len(X)}, but the target {target}. Have it give {allowed[0]}."
        )


def _can_stack(model: Model, start: np.ndarray, X: np.ndarray, y: np.ndarray) -> bool:
    """Some layers, and any `if` on a value, are beyond vmap. It warns of those that it would take one by one."""
    try:
        with warnings.catch_warnings(action="error"):
            model.gradients(start[None], X[None], y[None])
    except Exception:
        return False
    return True
