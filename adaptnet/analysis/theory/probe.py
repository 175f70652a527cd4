"""Finds a strategy's linear system by running its step on the columns of the identity, as trials."""

import copy
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.agents.strategy import State, Strategy
from adaptnet.analysis.theory.budget import PER_CALL, PER_ENTRY, spend
from adaptnet.analysis.theory.modes import Modes
from adaptnet.analysis.theory.noise import LinkNoise
from adaptnet.analysis.theory.stein import Dense
from adaptnet.analysis.theory.system import System
from adaptnet.topology.links import LinkModel

Weights = dict[str, sparse.csc_array]


@dataclass
class Probe:
    """The `agent` that a step sees while it is analysed. Modes lie side by side on the dim axis.

    Noise enters at ports: each new sample of data, and each exchange over imperfect links. At port j the
    probe adds `inputs[j]`, and notes in `seen` the values on which the size of that noise depends.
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
        A, links = self.weights[weights], self.links
        spend(x[0].size * A.nnz * (8 * PER_ENTRY if links else PER_ENTRY / 6) + PER_CALL)
        if not links:
            return (A.T @ x.reshape(len(x), -1)).reshape(x.shape)
        entries = sparse.coo_array(A - sparse.diags_array(A.diagonal()))
        a, l, k = entries.data, entries.row, entries.col
        drop, delay = links.drop.at(l, k), links.delay.at(l, k).astype(int)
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


@dataclass
class Derivation:
    """A step, and the messages on their way, as a map on stacked columns.

    Weights that repeat after P rounds give P copies of the state, each handing its result to the next.
    """

    strategy: Strategy
    phases: list[Weights]
    links: LinkModel
    mu: np.ndarray
    modes: Modes

    def __post_init__(self) -> None:
        self.strategy = copy.deepcopy(self.strategy)
        probe = Probe(self.phases[0], self.mu, self.modes.H, self.modes.intercept, links=self.links)
        heard = sum(A.nnz for A in self.phases[0].values()) if self.links else 0
        spend(0, memory=4 * heard * self.modes.intercept[:, 0].nbytes)
        first = self.strategy.init(copy.copy(probe), side_by_side(np.zeros_like(self.modes.intercept)))
        probe.__post_init__()
        self.strategy.step(probe, **first)
        self.own_names = sorted(first, key=lambda name: name != "w")
        self.names = [*self.own_names, *probe.sending]
        self.start: list[Any] = [first.get(name, first["w"]) for name in self.names] * len(self.phases)
        self.ports_per_phase, self.reuses_data = len(probe.ports), probe.reuses_data
        self.watched = sum(map(len, probe.seen)) * len(self.phases)

    @property
    def size(self) -> int:
        """Of B."""
        return len(self.start) * len(self.mu) * self.modes.H.shape[-1]

    def system(self) -> System:
        J, N, m, _ = self.modes.H.shape
        n, r, copies = (
            self.size,
            self.ports_per_phase * len(self.phases) * N * m,
            self.modes.intercept.shape[-1],
        )
        spend(0, memory=6 * J * (n + self.watched * m) * (n + r) * self.modes.H.itemsize)
        B, E, ports = self._respond(np.eye(n), None, 0.0)
        Q, D, _ = self._respond(np.zeros((n, r)), np.eye(r), 0.0)
        drift, shift, _ = self._respond(np.zeros((n, copies)), None, self.modes.intercept)
        W = np.eye(n).reshape(len(self.phases), -1, n)[:, : N * m].reshape(-1, n)
        return System(
            B=Dense(B),
            Q=Q,
            E=E,
            W=np.broadcast_to(W, (J, *W.shape)),
            drift=drift,
            shift=shift,
            start=self._stacked(self.start),
            layout=(J, -1, m),
            D=D if D.any() else None,
            links=ports,
            phases=len(self.phases),
            reuses_data=self.reuses_data,
        )

    def _respond(
        self, x: np.ndarray, noise: np.ndarray | None, intercept: Any
    ) -> tuple[np.ndarray, np.ndarray, list[Any]]:
        """The next state, what the ports saw, and the ports."""
        parts, inputs = iter(self._split(x)), iter([] if noise is None else self._split(noise))
        after, probes = [], []
        for weights in self.phases:
            state = dict(zip(self.names, parts))
            added = dict(zip(range(self.ports_per_phase), inputs))
            probes.append(probe := Probe(weights, self.mu, self.modes.H, intercept, added, self.links, state))
            result = (
                self.strategy.step(probe, **{name: state[name] for name in self.own_names}) | probe.sending
            )
            after.append([result[name] for name in self.names])
        handed_on = [part for state in [after[-1], *after[:-1]] for part in state]
        seen = [values for probe in probes for values in probe.seen]
        return (
            self._stacked(handed_on),
            self._stacked(seen),
            [port for probe in probes for port in probe.ports],
        )

    def _split(self, x: np.ndarray) -> np.ndarray:
        """From (row, column), the same for every mode, to (part, agent, dim, trial)."""
        J, N, m, _ = self.modes.H.shape
        return np.tile(x.reshape(-1, N, m, x.shape[-1]), (1, 1, J, 1))

    def _stacked(self, parts: list[np.ndarray]) -> np.ndarray:
        """From parts (site, dim, trial) to (mode, row, column)."""
        J, _, m, _ = self.modes.H.shape
        whole = np.concatenate(parts)
        return whole.reshape(len(whole), J, m, -1).swapaxes(0, 1).reshape(J, len(whole) * m, -1)


def is_linear(strategy: Strategy, dim: int, dtype: np.dtype) -> bool:
    """Whether the step superposes, and treats every coordinate alike, on a small network of random weights."""
    rng, agents = np.random.default_rng(0), 3

    def random(*shape: int) -> np.ndarray:
        return rng.standard_normal((*shape[:-1], shape[-1] * dtype.itemsize // 8)).view(dtype)

    weights: Weights = defaultdict(lambda: sparse.csc_array(rng.random((agents, agents))))
    mu, H = rng.random(agents), rng.random((1, agents, 1, 1))
    # Three columns: a tiny one, a huge one, and a mixture of the two. Each coordinate is a multiple of one.
    columns = np.array([[1e-6, 0, -0.7], [0, 1e6, 0.4]])
    strategy, across = copy.deepcopy(strategy), random(dim)[:, None]

    def respond(state: State, across: np.ndarray, columns: np.ndarray) -> np.ndarray:
        probe = Probe(weights, mu, np.tile(H, (len(across), 1, 1, 1)))
        after = strategy.step(probe, **{name: x @ columns * across for name, x in state.items()})
        return np.array([after[name] for name in state])

    try:
        with np.errstate(all="ignore"):
            first = strategy.init(Probe(weights, mu, H), np.zeros((agents, 1, 2), dtype))
            state = {name: random(agents, 1, 2) for name in first}
            expected = respond(state, np.ones((1, 1)), np.eye(2)) @ columns * across
            return np.allclose(respond(state, across, columns), expected, rtol=1e-7, atol=0)
    except Exception:  # it asks for something that a linear step never needs
        return False
