"""A piece of the schedule of one strategy, for agents that go at their own pace.

In a wave, each agent that takes part works out its present step as far as it has come. Only those that have come to
its end keep the result. A step is pure, and its data are keyed by the agent's own count, so working it out again
changes nothing. A round is a span of time, and holds the waves in which its steps end.
"""

from typing import NamedTuple

import numpy as np

BY_WAVE = ("step", "reached", "keep", "use")


class Waves(NamedTuple):
    first_round: int
    calls: int  # in a step
    depth: int  # the slots that a sender has needed so far
    inlet_starts: np.ndarray  # (exchange, agent + 1): an agent has an inlet for each entry of its column
    ends: np.ndarray  # (round,): the waves that are done by its end
    step: np.ndarray  # (wave, agent): its own count; -1 if it takes no part
    reached: np.ndarray  # (wave, agent): one more than the calls that it has ended; 0 if it takes no part
    keep: np.ndarray  # (wave, exchange, sender): one more than the slot for its message; 0 if it is not kept
    use: np.ndarray  # (wave, inlet): likewise, the slot of the message that is used there

    def share(self, agents: np.ndarray, senders: np.ndarray) -> Waves:
        """For a host with these agents, which holds the messages of these senders."""
        counts = np.diff(self.inlet_starts)
        is_own = np.zeros(counts.shape, bool)
        is_own[:, agents] = True
        own = counts[:, agents]
        ends = own.cumsum().reshape(own.shape)
        return self._replace(
            inlet_starts=np.column_stack([ends - own, ends[:, -1]]),
            ends=self.ends.copy(),
            step=self.step.take(agents, axis=1),
            reached=self.reached.take(agents, axis=1),
            keep=self.keep.take(senders, axis=2),
            use=self.use.compress(is_own.ravel().repeat(counts.ravel()), axis=1),
        )

    def turns(self, first: int, rounds: int) -> np.ndarray:
        """For these rounds, rows of (wave, round counted from `first`). Either is -1 where there is none.

        A round is measured after its last wave.
        """
        if not rounds:
            return np.empty((0, 2), int)
        bounds = np.r_[0, self.ends][first - self.first_round :][: rounds + 1]
        counts = np.diff(bounds)
        lengths = np.maximum(counts, 1)
        turns = np.full((lengths.sum(), 2), -1)
        turns[(counts > 0).repeat(lengths), 0] = np.arange(bounds[0], bounds[-1])
        turns[lengths.cumsum() - 1, 1] = np.arange(rounds)
        return turns
