"""A user's own cost on [data]. In each round it is given its agent's mini-batch."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from adaptnet.agents.costs.custom import Cost, CustomCosts, CustomStream
from adaptnet.agents.costs.scores import Scores, scores_of
from adaptnet.agents.costs.table import Rows
from adaptnet.agents.kernels.draws import IN_STEP
from adaptnet.agents.kernels.keyed_random import KeyedRandom
from adaptnet.errors import InputError


@dataclass(frozen=True)
class CustomOnRows(CustomCosts):
    rows: Rows
    classes: int  # 0 if the target is a number
    size: int
    is_model = True

    @property
    def dim(self) -> int:
        return self.size

    @property
    def batch(self) -> int:  # type: ignore[override]
        return self.rows.batch

    @property
    def numbers_in_a_draw(self) -> int:
        return self.dim + self.batch * self.rows.dim

    def take(self, agents: np.ndarray) -> Self:
        return replace(self, rows=self.rows.take(agents))

    def stream(
        self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP
    ) -> BatchStream:
        return BatchStream(self.cost, AgentWithRows(self.rows, seed, agents, trials, steps))

    def scores(self, models: np.ndarray, X: np.ndarray, y: np.ndarray) -> Scores:
        outputs: list[Any] = [self.cost.predict(X, w) for w in models]
        widths = {self.classes or 1, *([1] if self.classes == 2 else [])}
        is_default = type(self.cost).predict is Cost.predict
        if outputs[0] is None or (is_default and outputs[0].shape[1] not in widths):
            return Scores(*np.full((2, len(models)), np.nan))
        if np.shape(outputs[0]) not in [
            *((len(y), width) for width in widths),
            *([(len(y),)] * (1 in widths)),
        ]:
            raise InputError(
                f"{type(self.cost).__name__}.predict gave the shape {np.shape(outputs[0])} for {len(y)} rows. "
                "Give a number for each row or, for more than two classes, one for each row and class."
            )
        usual = scores_of(np.reshape(outputs, (len(models), len(y), -1)), y, bool(self.classes))
        losses = [self.cost.loss(X, y, w) for w in models]
        return usual if losses[0] is None else usual._replace(loss=np.array(losses, float))


class AgentWithRows(KeyedRandom):
    offers = (*KeyedRandom.offers, "data")

    def __init__(self, rows: Rows, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray) -> None:
        super().__init__(seed, agents, trials, steps)
        self.table = rows
        self.choice = rows.choice(seed, agents, trials, steps)

    def seek(self, round: int, stream: int, first_call: int = 0) -> None:
        if choice := vars(self).get("choice"):
            choice.draw(round, stream)
            first_call = choice.calls
        super().seek(round, stream, first_call)

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """The mini-batch: X (agent, row, feature, trial) and y (agent, row, trial)."""
        rows = self.choice.rows.swapaxes(0, 1)
        return np.ascontiguousarray(self.table.X[rows].swapaxes(2, 3)), self.table.y[rows]


@dataclass
class BatchStream(CustomStream):
    random: AgentWithRows

    def gradient(self, w: np.ndarray, out: np.ndarray) -> None:
        super().gradient(w, out)
        out *= self.random.table.share[:, None, None]
