"""The learning curve along a schedule. Each wave is a linear map, on a state that also holds the kept messages.

An agent may work out its step in several waves, on the same data. So its gradient noise joins the state too, and is
drawn in the first wave in which it reaches that gradient.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.agents.costs.modes import Modes, adjoint, outer
from adaptnet.agents.links.waves import BY_WAVE, Waves
from adaptnet.agents.strategies.base_agent import Decay
from adaptnet.agents.strategies.protocol import State
from adaptnet.analysis.theory.dense.derivation import Derivation
from adaptnet.analysis.theory.dense.moments import Moments
from adaptnet.analysis.theory.dense.route import first_iterates
from adaptnet.analysis.theory.dense.stein import Dense
from adaptnet.analysis.theory.dense.system import System
from adaptnet.analysis.theory.linearising import LinearisingAgent, Weights
from adaptnet.budget import PER_CALL, PER_SECOND, spend
from adaptnet.clock.inlets import Inlets
from adaptnet.experiment.problem import Problem
from adaptnet.topology.links import LinkModel

MOST_WORK = 10 * PER_SECOND
FEWEST_ROUNDS = 100
PER_PAIR = 2500  # operations in a wave, for each pair of numbers in the state
PER_WAVE = 20 * PER_CALL
MOST_REMEMBERED = 20_000_000  # numbers in the systems of waves that may come again


class Wave(NamedTuple):
    """A row of Waves."""

    step: np.ndarray
    reached: np.ndarray
    keep: np.ndarray
    use: np.ndarray
    reached_before: np.ndarray  # in the earlier waves of the same step


class WaveAgent(LinearisingAgent):
    """`rows` (exchange, slot, sender) number the slots that are ever used, counting slots from 1 as Waves does."""

    def __init__(self, wave: Wave, inlets: Inlets, rows: np.ndarray, decay: Decay | None, *rest: Any) -> None:
        super().__init__(*rest)
        self.wave = wave
        self.inlets = inlets
        self.rows = rows
        self.decay = decay
        self.round = np.maximum(wave.step, 0)[:, None, None]
        self.calls = 0
        self.exchanges = 0

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        self.calls += 1
        name = f"noise {sample}"
        fresh = self.inputs.get(len(self.ports), 0)
        if name not in self.sending:
            is_new = (self.wave.reached > self.calls) & (self.wave.reached_before <= self.calls)
            self.sending[name] = np.where(is_new[:, None, None], fresh, self.sent.get(name, 0 * w))
        return super().gradient(w, sample) - fresh + self.sending[name]

    def combine(self, x: np.ndarray, weights: str = "A", bytes: int | None = None) -> np.ndarray:
        starts = self.inlets.starts[self.exchanges]
        whole, index, a = self._exchange(x)
        mixing = sparse.csr_array((a, index, starts - starts[0]), shape=(len(x), len(whole)))
        return (mixing @ whole.reshape(len(whole), -1)).reshape(x.shape)

    def neighbours(
        self, x: np.ndarray, weights: str = "A", bytes: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        whole, index, _ = self._exchange(x)
        l, k = self.matrices[weights].tocoo().coords
        return whole[index], ((index >= len(x)) | (l == k))[:, None, None]

    def _exchange(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x and then the kept messages; and for each inlet, its row of those and its weight."""
        exchange, wave, inlets = self.exchanges, self.wave, self.inlets
        self.calls += 1
        self.exchanges += 1
        rows = self.rows[exchange]
        name = f"exchange {exchange}"
        kept = np.zeros((rows.max() + 1, *x.shape[1:]), x.dtype) + self.sent.get(name, 0)
        senders = np.flatnonzero(wave.keep[exchange])
        kept[rows[wave.keep[exchange, senders], senders]] = x[senders]
        self.sending[name] = kept
        inlet = np.arange(inlets.starts[exchange, 0], inlets.starts[exchange, -1])
        k = inlets.receiver[inlet]
        phase = wave.step[k] % len(inlets.sender)
        slots = wave.use[inlet]
        index = np.where(slots > 0, len(x) + rows[slots, inlets.sender[phase, inlet]], k)
        return np.concatenate([x, kept]), index, inlets.weight[phase, inlet]


@dataclass(kw_only=True)
class WaveDerivation(Derivation):
    inlets: Inlets
    rows: np.ndarray
    decay: Decay | None
    calls: int
    wave: Wave

    def _round(
        self, weights: Weights, state: State, intercept: Any, inputs: dict[int, np.ndarray]
    ) -> tuple[LinearisingAgent, State]:
        agent = WaveAgent(
            self.wave,
            self.inlets,
            self.rows,
            self.decay,
            weights,
            self.mu,
            self.modes.H,
            intercept,
            inputs,
            None,
            state,
        )
        after = self.recursion.step(agent, **{name: state[name] for name in self.own_names})
        ends = (self.wave.reached > self.calls)[:, None, None]
        for name, value in after.items():
            after[name] = np.where(
                ends if len(value) == len(ends) else agent.to_links(ends), value, state[name]
            )
        return agent, after | agent.sending

    def _with_messages(self, state: State) -> list[Any]:
        _, after = self._round(self.phases[0], state, 0.0, {})
        return [state.get(name, 0 * after[name]) for name in self.names]


@dataclass(frozen=True)
class Sparse(Dense):
    """A wave moves few of the state's numbers into each other."""

    @cached_property
    def compressed(self) -> list[sparse.csr_array]:
        return [sparse.csr_array(matrix) for matrix in self.matrix]

    def around(self, X: np.ndarray) -> np.ndarray:
        return np.array([B @ adjoint(B @ one) for B, one in zip(self.compressed, X)])


@dataclass(frozen=True)
class ScheduledCourse:
    problem: Problem
    label: str
    modes: Modes
    settling: int  # about the rounds in which the curve comes to rest, after the last event
    is_exact: bool = True
    is_approximate = False

    def curves(self, stride: int, count: int) -> np.ndarray | None:
        """As for a Course, but NaN past the rounds that it is worth following, or can afford to."""
        from adaptnet.clock.scheduler import Scheduler

        wanted = min(stride * count, self.problem.last_change + 3 * self.settling + stride)
        rounds = min(wanted, int(MOST_WORK / self._work(size=3 * self.problem.agents)))
        if rounds < min(wanted, FEWEST_ROUNDS):
            return None
        scheduler = Scheduler(self.problem, self.label)
        waves = scheduler.advance(rounds)
        derivation = self._derivation(waves, scheduler.inlets)
        work = self._work(derivation.size // self.modes.H.shape[-1])
        ends = waves.ends[stride - 1 :: stride]
        ends = ends[ends * work <= MOST_WORK]
        if derivation.reuses_data or not len(ends):
            return None
        spend(ends[-1] * work / 2)  # the derivation counts the rest
        curves = np.full((2, count), np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            curves[:, : len(ends)] = self._follow(derivation, waves, np.r_[0, ends])
        return curves

    def _work(self, size: int) -> float:
        """Of a wave."""
        modes, _, m, _ = self.modes.H.shape
        return PER_WAVE + PER_PAIR * modes * (size * m) ** 2 * self.modes.H.itemsize / 8

    def _derivation(self, waves: Waves, inlets: Inlets) -> WaveDerivation:
        problem = self.problem
        is_used = np.zeros((len(inlets.starts), waves.depth + 1, problem.agents), bool)
        _, exchange, sender = where = waves.keep.nonzero()
        is_used[exchange, waves.keep[where], sender] = True
        rows = np.array([np.maximum(one.cumsum() - 1, 0).reshape(one.shape) for one in is_used])
        idle = Wave(*(np.zeros(getattr(waves, name).shape[1:], int) for name in (*BY_WAVE, "reached")))
        return WaveDerivation(
            problem.recursions[self.label],
            problem.weights[self.label][:1],
            LinkModel(),
            problem.mu,
            self.modes,
            first_iterates(problem, self.modes),
            inlets=inlets,
            rows=rows,
            decay=problem.setups[self.label].decay,
            calls=waves.calls,
            wave=idle,
        )

    def _follow(self, derivation: WaveDerivation, waves: Waves, ends: np.ndarray) -> np.ndarray:
        """The levels after so many waves, but for the first."""
        moments = Moments(derivation.system(), self.modes, self.is_exact)
        mean = moments.system.start
        X = 0 * outer(mean, mean)
        reached = np.zeros(self.problem.agents, np.int16)
        known: dict[bytes, Moments] = {}
        curves = np.empty((2, len(ends) - 1))
        for point in range(len(ends) - 1):
            for row in range(ends[point], ends[point + 1]):
                step = (
                    waves.step[row] if derivation.decay else waves.step[row] % len(derivation.inlets.sender)
                )
                derivation.wave = wave = Wave(
                    step, waves.reached[row], waves.keep[row], waves.use[row], reached
                )
                key = b"".join(array.tobytes() for array in wave)
                moments = known.get(key) or Moments(
                    _compressed(derivation.system()), self.modes, self.is_exact
                )
                if 3 * X.size * len(known) < MOST_REMEMBERED:
                    known[key] = moments
                mean, X = moments.advanced(mean, X)
                reached = np.maximum(reached, wave.reached) * (wave.reached <= waves.calls)
            curves[:, point] = moments.network_levels(mean, X)
        return curves


def _compressed(system: System) -> System:
    assert isinstance(system.B, Dense)
    return replace(system, B=Sparse(system.B.matrix)) if system.B.matrix.shape[-1] > 150 else system
