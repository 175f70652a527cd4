"""Runs a step with the gradient replaced by H w + intercept, so that a linear step shows its matrices."""

import copy
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.agents.strategies.protocol import State, Strategy
from adaptnet.budget import PER_CALL, PER_ENTRY, spend
from adaptnet.topology.links import LinkModel

Weights = dict[str, sparse.csc_array]


class LinkNoise(NamedTuple):
    """What one exchange adds at each receiver. K is the second moment of (message - own value), per link."""

    variance: np.ndarray  # sum_l a_lk^2 (1 - f_lk) t_lk, for loss f and noise t
    losses: sparse.csr_array  # [k, link]: a_lk^2 f_lk (1 - f_lk)


@dataclass
class LinearisingAgent:
    """The `agent` that a step sees while it is analysed. Modes lie side by side on the dim axis.

    Noise enters at ports: each new sample of data, and each exchange over imperfect links. At port j the
    agent adds `inputs[j]`, and notes in `seen` the values on which the size of that noise depends.
    """

    weights: Weights
    step_sizes: np.ndarray
    H: np.ndarray
    intercept: np.ndarray | float = 0.0  # added to every gradient
    inputs: dict[int, np.ndarray] = field(default_factory=dict)
    links: LinkModel = field(default_factory=LinkModel)
    sent: State = field(default_factory=dict)  # what is still on its way: by exchange, and rounds ago

    def __post_init__(self) -> None:
        self.mu = self.step_sizes[:, None, None]
        self.seen: list[np.ndarray] = []
        self.ports: list[LinkNoise | None] = []  # None for a gradient
        self.samples: dict[int, int] = {}
        self.reuses_data = False
        self.sending: State = {}

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        modes, agents, m, _ = self.H.shape
        spend(w.size * (6 * PER_ENTRY + 2 * m) + PER_CALL)
        self.reuses_data |= sample in self.samples
        if sample not in self.samples:
            self.samples[sample] = self._open_port(None, w)
        gradient = self.H @ w.reshape(agents, modes, m, -1).swapaxes(0, 1) + self.intercept
        return side_by_side(gradient) + self.inputs.get(self.samples[sample], 0)

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        A = self.weights[weights]
        links = self.links
        spend(x[0].size * A.nnz * (8 * PER_ENTRY if links else PER_ENTRY / 6) + PER_CALL)
        if not links:
            return (A.T @ x.reshape(len(x), -1)).reshape(x.shape)
        entries = sparse.coo_array(A - sparse.diags_array(A.diagonal()))
        a, l, k = entries.data, entries.row, entries.col
        drop = links.drop.at(l, k)
        delay = links.delay.at(l, k).astype(int)
        names = [
            f"exchange {len(self.ports)}, {ago} rounds ago" for ago in range(1, delay.max(initial=0) + 1)
        ]
        past = [x, *(self.sent.get(name, 0 * x) for name in names)]
        self.sending |= dict(zip(names, past))
        gaps = np.array(past)[delay, l] - x[k]  # what a lost message takes from its receiver
        into = sparse.csr_array((np.ones(len(k)), (k, np.arange(len(k)))), shape=(len(x), len(k)))
        noise = into @ (a**2 * (1 - drop) * links.noise_variance.at(l, k))
        port = self._open_port(LinkNoise(noise, (into * (a**2 * drop * (1 - drop))).tocsr()), gaps)
        heard = ((into * (a * (1 - drop))) @ gaps.reshape(len(k), x[0].size)).reshape(x.shape)
        return A.sum(axis=0)[:, None, None] * x + heard + self.inputs.get(port, 0)

    def _open_port(self, noise: LinkNoise | None, seen: np.ndarray) -> int:
        self.ports.append(noise)
        self.seen.append(seen)
        return len(self.ports) - 1


def side_by_side(x: np.ndarray) -> np.ndarray:
    """From (mode, agent, m, column) to the (agent, dim, trial) of a step."""
    return x.swapaxes(0, 1).reshape(x.shape[1], -1, x.shape[-1])


def is_linear(strategy: Strategy, dim: int, dtype: np.dtype) -> bool:
    """Whether the step superposes, and treats every coordinate alike, on a small network of random weights."""
    rng = np.random.default_rng(0)
    agents = 3

    def random(*shape: int) -> np.ndarray:
        return rng.standard_normal((*shape[:-1], shape[-1] * dtype.itemsize // 8)).view(dtype)

    weights: Weights = defaultdict(lambda: sparse.csc_array(rng.random((agents, agents))))
    mu, H = rng.random(agents), rng.random((1, agents, 1, 1))
    # Three columns: a tiny one, a huge one, and a mixture of the two. Each coordinate is a multiple of one.
    columns = np.array([[1e-6, 0, -0.7], [0, 1e6, 0.4]])
    strategy = copy.deepcopy(strategy)
    across = random(dim)[:, None]

    def respond(state: State, across: np.ndarray, columns: np.ndarray) -> np.ndarray:
        agent = LinearisingAgent(weights, mu, np.tile(H, (len(across), 1, 1, 1)))
        after = strategy.step(agent, **{name: x @ columns * across for name, x in state.items()})
        return np.array([after[name] for name in state])

    try:
        with np.errstate(all="ignore"):
            first = strategy.init(LinearisingAgent(weights, mu, H), np.zeros((agents, 1, 2), dtype))
            state = {name: random(agents, 1, 2) for name in first}
            expected = respond(state, np.ones((1, 1)), np.eye(2)) @ columns * across
            return np.allclose(respond(state, across, columns), expected, rtol=1e-7, atol=0)
    except Exception:  # it asks for something that a linear step never needs
        return False
