"""What a host asks of a cost."""

from typing import Any, Protocol, Self

import numpy as np


class AgentCosts(Protocol):
    """The costs J_k of some agents, with the data behind them."""

    @property
    def dim(self) -> int: ...

    @property
    def dtype(self) -> np.dtype: ...

    def take(self, agents: np.ndarray) -> Self:
        """What these agents, and no others, know."""

    def stream(self, seed: int, agents: np.ndarray, trials: range) -> Any:
        """Their data: `draw(round, stream)` makes a round's, and `sample.gradient(w, out)` uses them."""
