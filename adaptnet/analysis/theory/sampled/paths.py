"""Random links where no dense system will do: on a large network, in bursts, quantised, or twice over in one round.

The linear step runs on the modes, with Gaussian gradient noise and links that are drawn afresh. Each column is a path
of its own, so their spread gives the standard error.
"""

import copy
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.agents.costs.modes import Modes, adjoint, outer, trace
from adaptnet.agents.network_agent import NetworkAgent
from adaptnet.agents.strategies.protocol import State
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.analysis.theory.estimate import Estimate, estimate
from adaptnet.analysis.theory.linearising import Weights, side_by_side
from adaptnet.analysis.theory.sampled.products import power_of
from adaptnet.budget import PER_CALL, PER_ENTRY, PER_SECOND, spend
from adaptnet.experiment.problem import Problem
from adaptnet.topology.link_draws import LinkDraws

NUMBERS = 40_000  # in the messages of one exchange, where that leaves columns enough
FEWEST_COLUMNS = 8
WORK = 10 * PER_SECOND
PRECISE = 0.01  # a standard error of 0.04 dB
UPDATES = 4  # of the gradient noise, in a block
SETTLING = 4  # time constants in the first block of rounds. Each further block is as long as all before it


class Paths(NetworkAgent):
    """The `agent` of all the paths. A column stands for all the copies of a mode, and takes the mean of one."""

    def __init__(self, problem: Problem, label: str, modes: Modes, columns: int) -> None:
        self.phases: list[Weights] = problem.weights[label]
        super().__init__(self.phases[0], problem.mu)
        self.modes = modes
        self.rng = np.random.default_rng(0)
        self.links = problem.links_of(label)
        self.draws = LinkDraws(self.links, problem.agents, columns, self.rng)
        self.copies = modes.intercept.shape[-1]
        self.intercept = self.spread(modes.intercept, columns)
        self.target = self.spread(modes.target, columns)
        self.floor = power_of(modes.S, 0.5)  # square roots of covariances, like the next
        self.growth = 0 * self.floor  # of the gradient noise, for an error of unit length
        self.unit = side_by_side(
            np.sqrt(np.reshape(modes.copies, (-1, 1, 1, 1)) * np.ones_like(modes.S[:, :1, :, :1].real))
        )
        self.drift = math.sqrt(problem.cost.motion.variance) if problem.cost.motion else 0.0
        self.dtype = problem.cost.dtype
        self.sent: dict[int, list[np.ndarray]] = {}
        self.routes: dict[tuple[int, bool], tuple[np.ndarray, np.ndarray, sparse.csr_array]] = {}
        self.rounds = 0
        self.noise: dict[int, np.ndarray] = {}
        self.seen = Sums(self)

    def spread(self, x: np.ndarray, columns: int) -> np.ndarray:
        return math.sqrt(self.copies) * x.take(range(columns), axis=-1, mode="wrap")

    def by_mode(self, w: np.ndarray) -> np.ndarray:
        modes, _, m, _ = self.modes.H.shape
        return w.reshape(len(w), modes, m, -1).swapaxes(0, 1)

    def begin_round(self) -> None:
        self.matrices = self.phases[self.rounds % len(self.phases)]
        self.rounds += 1
        self.exchanges = 0
        self.noise = {}
        self.draws.begin_round()
        if self.drift:
            unit = self.unit[:1]
            step = self.by_mode(
                self.drift * unit * self.rng.standard_normal((unit.size, self.target.shape[-1]))
            )
            self.target += step
            self.intercept -= _times(self.modes.H, step)

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        point = self.by_mode(w)
        self.seen.add(point)
        if sample not in self.noise:
            error = point - self.target
            length = np.sqrt(np.einsum("jkic,jkic->kc", error, error.conj()).real)[:, None]
            first, second = self.rng.standard_normal((2, *point.shape))
            self.noise[sample] = _times(self.floor, first) + _times(self.growth, length * second)
        return side_by_side(_times(self.modes.H, point) + self.intercept + self.noise[sample])

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        l, k, into = self._route(weights, with_own=False)
        heard = into @ self._gaps(x, l, k)[0].reshape(len(k), x[0].size)
        return self.matrices[weights].sum(axis=0)[:, None, None] * x + heard.reshape(x.shape)

    def neighbours(
        self, x: np.ndarray, weights: str = "A", bytes: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        l, k, _ = self._route(weights, with_own=True)
        gaps, arrived = self._gaps(x, l, k)
        return x[k] + gaps, arrived[:, None]

    def _route(self, weights: str, with_own: bool) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
        A = self.matrices[weights]
        if (key := (id(A), with_own)) not in self.routes:
            entries = A.tocoo()
            l, k, a = (x[with_own | (entries.row != entries.col)] for x in (*entries.coords, entries.data))
            self.routes[key] = l, k, sparse.csr_array((a, (k, np.arange(len(k)))), shape=(A.shape[0], len(k)))
        return self.routes[key]

    def _gaps(self, x: np.ndarray, l: np.ndarray, k: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each link delivers, less the receiver's own value, and whether it does."""
        exchange = self.exchanges
        self.exchanges += 1
        link = self.draws.of(l, k)
        past = [x, *self.sent.get(exchange, [x] * self.links.longest_delay)][: 1 + self.links.longest_delay]
        self.sent[exchange] = past
        messages = np.array(past)[link.delay, l] if self.links.delay else x.take(l, axis=0)
        if self.links.bits and len(l):
            messages = np.where(link.levels[:, None] > 0, self._quantised(messages, link.levels), messages)
        gaps = messages - x.take(k, axis=0)
        if self.links.noise_variance:
            gaps += link.noise[:, None, None] * self.unit * self.rng.standard_normal(gaps.shape)
        arrived = self.draws.arrivals(link, exchange)
        gaps *= arrived[:, None]
        return gaps, arrived

    def _quantised(self, messages: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """On the original axes, where the copies of the modes make up one vector."""
        basis = self.modes.basis
        assert basis
        modes, links, m, columns = (by_mode := self.by_mode(messages)).shape
        by_path = by_mode.reshape(modes, links, m, -1, self.copies).swapaxes(2, 3)
        vectors = basis.out_of(by_path.reshape(modes, -1, m, self.copies), self.dtype)
        numbers = np.ascontiguousarray(vectors).view(float).reshape(links, columns // self.copies, -1)
        unit = np.maximum(abs(numbers).max(-1), 1e-290) / np.maximum(levels, 1)
        rounded = np.rint(numbers / unit[..., None]) * unit[..., None]
        by_path = basis.into(rounded.view(self.dtype).reshape(vectors.shape)).reshape(by_path.shape)
        return side_by_side(by_path.swapaxes(2, 3).reshape(by_mode.shape))


class Sums:
    """Of the errors at some point of the step, over a block of rounds."""

    def __init__(self, paths: Paths) -> None:
        self.target = paths.target
        self.copies = paths.copies
        self.count = 0
        self.first = np.zeros_like(paths.intercept)
        self.second = np.zeros_like(paths.modes.H)
        self.by_column = np.zeros(self.first.shape[-1])

    def add(self, point: np.ndarray) -> None:
        error = point - self.target
        self.count += 1
        self.first += error
        self.second += outer(error, error) if error.shape[2] == 1 else error @ adjoint(error)
        self.by_column += np.einsum("jkic,jkic->c", error, error.conj()).real

    @property
    def mean(self) -> np.ndarray:
        by_copy = self.first.reshape(*self.first.shape[:-1], -1, self.copies).mean(-2)
        return by_copy / self.count / math.sqrt(self.copies)

    @property
    def moment(self) -> np.ndarray:
        return self.second / self.count / len(self.by_column)

    @property
    def error(self) -> float:
        """The relative standard error of the network's MSD."""
        paths = self.by_column.reshape(-1, self.copies).sum(1)
        return float(paths.std(ddof=1) / math.sqrt(len(paths)) / (paths.mean() or 1))


class Sampled(NamedTuple):
    performance: Estimate
    bias: np.ndarray  # like Moments.bias


def sampled_paths(problem: Problem, label: str, modes: Modes, decay: float, effort: float) -> Sampled | None:
    """`decay` is about the factor by which the MSD's transient falls. None if the paths do not settle in time."""
    is_biased = abs(modes.H @ modes.target + modes.intercept).max() > 1e-13 * abs(modes.intercept).max()
    is_quantised = bool(problem.links_of(label).bits)
    is_biased |= modes.target.shape[1] > 1 or is_quantised
    centred = modes if is_biased else _at_the_origin(modes)
    count, agents, m, _ = modes.H.shape
    copies = centred.intercept.shape[-1]
    entries = count * m * (sum(A.nnz for A in problem.weights[label][0].values()) + 3 * agents)
    columns = copies * max(FEWEST_COLUMNS, int(min(effort, 1) * NUMBERS) // (entries * copies))
    calls = len(problem.schedules[label].calls)
    work = calls * (2.5 * PER_ENTRY * entries * columns + 4 * PER_CALL)
    affordable = WORK * effort / work
    paths = Paths(problem, label, centred, columns)
    recursion = copy.deepcopy(problem.recursions[label])
    # Coarse levels can hold the iterates short of the target, so those paths come the way that a run does.
    start = (
        paths.spread(modes.basis.into(problem.initial), columns)
        if is_quantised and modes.basis
        else paths.target
    )
    state = recursion.init(paths, side_by_side(start + 0 * paths.intercept))
    period = len(paths.phases)
    length = period * math.ceil(
        max(SETTLING / (1 - decay), 5 * problem.links_of(label).longest_burst) / period
    )
    blocks: list[Sums] = []
    with np.errstate(all="ignore"):
        while paths.rounds + length <= affordable and not _is_precise(blocks, effort):
            spend(length * work, memory=12 * 8 * entries * columns)
            paths.seen = Sums(paths)
            blocks.append(Sums(paths))
            for round in range(1, length + 1):
                state = _stepped(paths, recursion, state)
                blocks[-1].add(paths.by_mode(state["w"]))
                if round % -(-length // UPDATES) == 0:
                    if not np.isfinite(paths.seen.moment).all():
                        return None
                    _update_noise(paths, modes, is_biased)
            length = paths.rounds
    if not _has_settled(blocks):
        return None
    last = blocks[-1]
    msd, er, _ = estimate(modes, last.moment)
    return Sampled(Estimate(msd, er, last.error), last.mean if is_biased else 0 * modes.intercept)


def _stepped(paths: Paths, recursion: Recursion, state: State) -> State:
    paths.begin_round()
    after = recursion.step(paths, **state)
    if (present := paths.draws.present) is None:
        return after
    return {
        name: np.where(present[:, None], value, state[name]) if len(value) == len(present) else value
        for name, value in after.items()
    }


def _at_the_origin(modes: Modes) -> Modes:
    """Without a bias, one copy will do."""
    return replace(modes, intercept=0 * modes.intercept[..., :1], target=0 * modes.target[..., :1])


def _update_noise(paths: Paths, modes: Modes, is_biased: bool) -> None:
    """Where it is known to grow with the error, it does so path by path: in a burst, errors are large together."""
    if not modes.noise:
        return
    seen = paths.seen
    mean = seen.mean if is_biased else 0 * modes.intercept
    growth = modes.noise.growth(seen.moment - outer(mean, mean))
    paths.floor = power_of(modes.noise.at(modes.target + mean), 0.5)
    paths.growth = power_of(growth / np.maximum(trace(seen.moment), 1e-300)[:, None, None], 0.5)


def _has_settled(blocks: list[Sums]) -> bool:
    if len(blocks) < 3:
        return False
    before, last = (trace(block.moment).sum() for block in blocks[-2:])
    return bool(abs(last - before) <= last * (3 * math.hypot(blocks[-2].error, blocks[-1].error) + PRECISE))


def _is_precise(blocks: list[Sums], effort: float) -> bool:
    return _has_settled(blocks) and blocks[-1].error <= PRECISE / math.sqrt(min(effort, 1))


def _times(blocks: np.ndarray, x: np.ndarray) -> np.ndarray:
    return blocks * x if blocks.shape[-1] == 1 else blocks @ x
