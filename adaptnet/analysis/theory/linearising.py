"""Runs a step with the gradient replaced by H w + intercept, so that a linear step shows its matrices."""

import copy
from collections import defaultdict
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from adaptnet.agents.network_agent import NetworkAgent
from adaptnet.agents.strategies.protocol import State
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.budget import PER_CALL, PER_ENTRY, spend
from adaptnet.topology.links import LinkModel

Weights = dict[str, sparse.csc_array]


class LinkNoise(NamedTuple):
    """What one exchange adds at each site: a receiver or, if the step looks at single messages, a link with a = 1.

    It grows with the second moment of (message - own value) on each link.
    """

    variance: np.ndarray  # sum_l a_lk^2 c_lk t_lk, for the chance c that a link is open, and its noise t
    losses: sparse.csr_array  # [site, link]: a_lk^2 c_lk (1 - c_lk)
    into: sparse.csr_array  # [site, link]: a_lk
    senders: np.ndarray
    receivers: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(
        cls, into: sparse.csr_array, l: np.ndarray, k: np.ndarray, chances: np.ndarray, noise: Any = 0
    ) -> Self:
        return cls(
            into**2 @ (chances * noise), (into**2 * (chances * (1 - chances))).tocsr(), into, l, k, chances
        )

    @classmethod
    def plain(cls, variance: np.ndarray, watched: int) -> Self:
        """Noise of a fixed size, whatever the port sees."""
        nobody = np.zeros(watched, int)
        unlinked = cls.of(sparse.csr_array((len(variance), watched)), nobody, nobody, np.zeros(watched))
        return unlinked._replace(variance=variance)


class LinearisingAgent(NetworkAgent):
    """The `agent` that a step sees while it is analysed. Modes lie side by side on the dim axis.

    Noise enters at ports: each new sample of data, each exchange over imperfect links, and each entry of the state
    that an absent agent holds. At port j the
    agent adds `inputs[j]`, and notes in `seen` the values on which the size of that noise depends.
    """

    def __init__(
        self,
        weights: Weights,
        mu: np.ndarray,
        H: np.ndarray,
        intercept: np.ndarray | float = 0.0,  # added to every gradient
        inputs: dict[int, np.ndarray] | None = None,
        links: LinkModel | None = None,
        sent: State | None = None,  # what is still on its way: by exchange, and rounds ago
    ) -> None:
        super().__init__(weights, mu)
        self.H = H
        self.intercept = intercept
        self.inputs = inputs or {}
        self.links = links or None
        self.sent = sent or {}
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
        A = self.matrices[weights]
        spend(x[0].size * A.nnz * (8 * PER_ENTRY if self.links else PER_ENTRY / 6) + PER_CALL)
        if not self.links:
            return super().combine(x, weights)
        entries = sparse.coo_array(A - sparse.diags_array(A.diagonal()))
        l, k = entries.coords
        into = sparse.csr_array((entries.data, (k, np.arange(len(k)))), shape=(len(x), len(k)))
        return A.sum(axis=0)[:, None, None] * x + self._heard(x, l, k, into)

    def neighbours(
        self, x: np.ndarray, weights: str = "A", bytes: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        A = self.matrices[weights]
        spend(x[0].size * A.nnz * 8 * PER_ENTRY + PER_CALL, memory=4 * x[0].nbytes * A.nnz)
        values, arrived = super().neighbours(x, weights)
        if not self.links:
            return values, arrived
        l, k = A.tocoo().coords
        return x[k] + self._heard(x, l, k, sparse.eye_array(A.nnz, format="csr")), arrived

    def _heard(self, x: np.ndarray, l: np.ndarray, k: np.ndarray, into: sparse.csr_array) -> np.ndarray:
        """What the imperfect links from l to k add to their receivers' own values, summed by `into` [site, link]."""
        links = self.links
        assert links
        chances = links.arrival(l, k) * (l != k)
        delay = links.delay.at(l, k).astype(int)
        names = [
            f"exchange {len(self.ports)}, {ago} rounds ago" for ago in range(1, delay.max(initial=0) + 1)
        ]
        past = [x, *(self.sent.get(name, 0 * x) for name in names)]
        self.sending |= dict(zip(names, past))
        gaps = np.array(past)[delay, l] - x[k]  # what a lost message takes from its receiver
        port = self._open_port(LinkNoise.of(into, l, k, chances, links.noise_variance.at(l, k)), gaps)
        mean = (into * chances) @ gaps.reshape(len(k), x[0].size)
        return mean.reshape(-1, *x.shape[1:]) + self.inputs.get(port, 0)

    def held(self, after: np.ndarray, change_alone: np.ndarray) -> np.ndarray:
        """An absent agent hears nobody, and then does not even make the change that it would make alone."""
        assert self.links and self.links.participation is not None
        present = self.links.participation
        k = np.arange(len(present))
        port = self._open_port(
            LinkNoise.of(sparse.eye_array(len(k), format="csr"), k, k, present), change_alone
        )
        return after - (1 - present)[:, None, None] * change_alone + self.inputs.get(port, 0)

    def also_watch(self, alone: LinearisingAgent) -> None:
        """Each gradient also sees the point that it has in that run of the step."""
        for port in self.samples.values():
            self.seen[port] = np.concatenate([self.seen[port], alone.seen[port]])

    def _open_port(self, noise: LinkNoise | None, seen: np.ndarray) -> int:
        self.ports.append(noise)
        self.seen.append(seen)
        return len(self.ports) - 1


def side_by_side(x: np.ndarray) -> np.ndarray:
    """From (mode, agent, m, column) to the (agent, dim, trial) of a step."""
    return x.swapaxes(0, 1).reshape(x.shape[1], -1, x.shape[-1])


def treats_entries_alike(recursion: Recursion, dim: int, dtype: np.dtype) -> bool:
    """Whether the step superposes, and treats every coordinate alike, on a small network of random weights.

    A trace cannot tell the second, and there may be no trace.
    """
    rng = np.random.default_rng(0)
    agents = 3

    def random(*shape: int) -> np.ndarray:
        return rng.standard_normal((*shape[:-1], shape[-1] * dtype.itemsize // 8)).view(dtype)

    weights: Weights = defaultdict(lambda: sparse.csc_array(rng.random((agents, agents))))
    mu, H = rng.random(agents), rng.random((1, agents, 1, 1))
    # Three columns: a tiny one, a huge one, and a mixture of the two. Each coordinate is a multiple of one.
    columns = np.array([[1e-6, 0, -0.7], [0, 1e6, 0.4]])
    recursion = copy.deepcopy(recursion)
    across = random(dim)[:, None]

    def respond(state: State, across: np.ndarray, columns: np.ndarray) -> np.ndarray:
        agent = LinearisingAgent(weights, mu, np.tile(H, (len(across), 1, 1, 1)))
        after = recursion.step(agent, **{name: x @ columns * across for name, x in state.items()})
        return np.concatenate([after[name] for name in state])

    try:
        with np.errstate(all="ignore"):
            first = recursion.init(LinearisingAgent(weights, mu, H), np.zeros((agents, 1, 2), dtype))
            state = {name: random(len(x) if np.ndim(x) else agents, 1, 2) for name, x in first.items()}
            expected = respond(state, np.ones((1, 1)), np.eye(2)) @ columns * across
            return np.allclose(respond(state, across, columns), expected, rtol=1e-7, atol=0)
    except Exception:  # it asks for something that a linear step never needs
        return False
