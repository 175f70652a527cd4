"""Agents that train a PyTorch module on their own rows.

An agent's gradient has the same bits on every placement. It is worked out on one thread, either alone or in a stack of
LANES agents, where its lane follows from its id. A stack always has the same shape, so the agent's sums never change.
"""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch

from adaptnet.agents.costs.scores import Scores, scores_of
from adaptnet.agents.costs.table import ModelOnRows, RowChoice
from adaptnet.agents.costs.torch_model import Model, on_one_thread, seeded, unflattened
from adaptnet.agents.kernels.draws import IN_STEP
from adaptnet.agents.kernels.keyed_random import KeyedRandom

LANES = 16
SCORED_AT_ONCE = 1024  # rows


@dataclass(frozen=True)
class TorchCosts(ModelOnRows):
    model: Model
    start: np.ndarray  # the first parameters
    first_buffers: np.ndarray
    rho: float
    is_random: bool  # whether the module draws, as dropout does
    is_stacked: bool
    process_bytes = 250 * 2**20

    @property
    def dim(self) -> int:
        return len(self.start)

    @property
    def initial(self) -> np.ndarray:
        return self.start

    @property
    def buffers(self) -> np.ndarray:
        return self.first_buffers

    @property
    def precision(self) -> int:
        return int(self.model.dtype.itemsize)

    @property
    def users_objects(self) -> list[object]:
        return [*self.model.module.modules(), self.model.loss]

    def scores(self, models: np.ndarray, X: np.ndarray, y: np.ndarray) -> Scores:
        model = self.model
        pieces = model.tensor(X).split(SCORED_AT_ONCE)
        targets = model.tensor(y)
        found = []
        model.module.eval()
        try:
            with on_one_thread(), seeded(0), torch.no_grad():
                for vector in models:
                    w = model.tensor(vector[: self.dim])
                    buffers = unflattened(torch.tensor(vector[self.dim :]), model.buffers)
                    outputs = torch.cat([model.outputs(w, buffers, piece) for piece in pieces])
                    _, (fit,) = scores_of(
                        outputs.double().numpy().reshape(1, len(y), -1), y, model.classifies
                    )
                    found.append((float(model.loss_of(outputs, targets)), fit))
        finally:
            model.module.train()
        return Scores(*np.transpose(found))

    def stream(
        self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP
    ) -> TorchStream:
        return TorchStream(
            self,
            agents,
            self.rows.choice(seed, agents, trials, steps),
            KeyedRandom(seed, agents, trials, steps),
        )


class TorchStream:
    def __init__(self, costs: TorchCosts, agents: np.ndarray, choice: RowChoice, random: KeyedRandom) -> None:
        self.costs = costs
        self.model = costs.model.copied()
        self.choice = choice
        self.random = random
        self.sample = self
        self.stacks = stacks_of(agents)

    def draw(self, round: int, stream: int) -> None:
        self.choice.draw(round, stream)
        if self.costs.is_random:
            self.random.seek(round, stream, first_call=self.choice.calls)
            self.seeds = (self.random.uniform(2) * 2**23).astype(int)

    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        """Any buffers follow the parameters in w, and their next values follow the gradient in `out`."""
        dim = self.costs.dim
        with on_one_thread(), torch.enable_grad():
            for trial in range(w.shape[2]):
                (self._in_stacks if self.costs.is_stacked else self._one_by_one)(
                    trial, w[..., trial], out[..., trial]
                )
        out[:, :dim] *= self.costs.rows.share[:, None, None]
        if self.costs.rho:
            out[:, :dim] += self.costs.rho * w[:, :dim]

    def _in_stacks(self, trial: int, w: np.ndarray, out: np.ndarray) -> None:
        table = self.costs.rows
        for stack in self.stacks:
            is_filled = stack >= 0
            members = np.where(is_filled, stack, stack.max())  # any agent may stand in an empty lane
            rows = self.choice.rows[:, members, trial].T
            out[stack[is_filled]] = self.model.gradients(w[members], table.X[rows], table.y[rows])[is_filled]

    def _one_by_one(self, trial: int, w: np.ndarray, out: np.ndarray) -> None:
        table, dim = self.costs.rows, self.costs.dim
        steps = self.choice.draws.steps
        for k in range(len(w)):
            if len(steps) and steps[k] < 0:  # it takes no part in this wave
                continue
            rows = self.choice.rows[:, k, trial]
            with seeded(int(self.seeds[k, :, trial] @ [1, 2**23])) if self.costs.is_random else nullcontext():
                out[k, :dim], out[k, dim:] = self.model.gradient(
                    w[k, :dim], w[k, dim:], table.X[rows], table.y[rows]
                )


def stacks_of(agents: np.ndarray) -> np.ndarray:
    """(stack, lane): the place of each among a host's agents, or -1."""
    lanes = [np.flatnonzero(agents % LANES == lane) for lane in range(LANES)]
    stacks = np.full((max(map(len, lanes)), LANES), -1)
    for lane, members in enumerate(lanes):
        stacks[: len(members), lane] = members
    return stacks
