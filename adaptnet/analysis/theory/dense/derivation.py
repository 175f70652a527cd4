"""Finds a strategy's linear system by running its step on the columns of the identity, as trials."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from adaptnet.agents.costs.modes import Modes
from adaptnet.agents.strategies.protocol import State
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.analysis.theory.dense.coupled import coupling_of
from adaptnet.analysis.theory.dense.stein import Dense
from adaptnet.analysis.theory.dense.system import System
from adaptnet.analysis.theory.linearising import LinearisingAgent, LinkNoise, Weights, side_by_side
from adaptnet.budget import spend
from adaptnet.errors import NoTheory
from adaptnet.topology.links import LinkModel, PerLink

Ports = list[list[LinkNoise | None]]  # of each phase


class Entangled(Exception):
    """A message depends on an earlier one of its round, and one draw opens the links of both."""


@dataclass
class Derivation:
    """A step, and the messages on their way, as a map on stacked columns.

    Weights that repeat after P rounds give P copies of the state, each handing its result to the next.
    """

    recursion: Recursion
    phases: list[Weights]
    links: LinkModel
    mu: np.ndarray
    modes: Modes
    initial: np.ndarray  # in the modes' coordinates
    drift: float = 0.0  # the variance of the model's step. The state is then taken relative to the model

    def __post_init__(self) -> None:
        self.recursion = copy.deepcopy(self.recursion)
        heard = sum(A.nnz for A in self.phases[0].values()) if self.links else 0
        spend(0, memory=4 * heard * self.modes.intercept[:, 0].nbytes)
        first = self._init(self.initial, self.modes.intercept)
        self.own_names = sorted(first, key=lambda name: name != "w")
        agents = [self._round(weights, first, self.modes.intercept, {})[0] for weights in self.phases]
        self.names = [*self.own_names, *agents[0].sending]
        self.start = self._with_messages(first)
        self.ports: Ports = [agent.ports for agent in agents]
        self.sites = [len(port.variance if port else self.mu) for phase in self.ports for port in phase]
        self.reuses_data = agents[0].reuses_data
        self.watched = sum(len(values) for agent in agents for values in agent.seen)

    @property
    def size(self) -> int:
        """Of B."""
        return sum(map(len, self.start)) * self.modes.H.shape[-1]

    def system(self) -> System:
        J, N, m, _ = self.modes.H.shape
        n = self.size
        r = sum(self.sites) * m
        copies = self.modes.intercept.shape[-1]
        spend(0, memory=6 * J * (n + self.watched * m) * (n + r) * self.modes.H.itemsize)
        B, E = self._respond(np.eye(n), None, 0.0)
        Q, D = self._respond(np.zeros((n, r)), np.eye(r), 0.0)
        drift, shift = self._respond(np.zeros((n, copies)), None, self.modes.intercept)
        W = np.eye(n).reshape(len(self.phases), -1, n)[:, : N * m].reshape(-1, n)
        ports = [list(phase) for phase in self.ports]
        if (
            self.drift
        ):  # a port of its own: before each round, the whole state falls behind by the model's step
            behind = -np.concatenate(self._of_each_phase(self.translation), axis=-1)
            Q = np.concatenate([Q, B @ behind], axis=-1)
            D = np.concatenate([D, E @ behind], axis=-1)
            ports[-1].append(LinkNoise.plain(np.full(len(self.phases), self.drift), watched=0))
        system = System(
            B=Dense(B),
            Q=Q,
            E=E,
            W=np.broadcast_to(W, (J, *W.shape)),
            drift=drift,
            shift=shift,
            start=self._stacked(self.start),
            layout=(J, -1, m),
            D=D if D.any() else None,
            links=[port for phase in ports for port in phase],
            presence=self.links.participation,
            phases=len(self.phases),
            reuses_data=self.reuses_data,
        )
        if not self.links.is_shared:
            return system
        system = replace(system, coupling=coupling_of(ports, self.links, N, m))
        self._require_side_by_side(system)
        return system

    @cached_property
    def translation(self) -> np.ndarray:
        """How the state moves if the model does, as (mode, row, m). A step must not tell where the origin is."""
        H = self.modes.H
        ones = np.broadcast_to(np.eye(H.shape[-1]), H.shape)
        moved = self._stacked(self._with_messages(self._init(ones, -H)))
        translation = moved - self._stacked(self._with_messages(self._init(0 * ones, 0.0)))
        after, _ = self._respond(translation[0], None, -H)
        if not np.allclose(after, translation, rtol=0, atol=1e-11):
            note = "No theory covers a model that moves, under a step that does not move along with it."
            raise NoTheory(note, "Remove cost.drift and cost.jump.")
        return translation

    def _require_side_by_side(self, system: System) -> None:
        assert system.coupling
        is_link = system.coupling.covariance.any(axis=0)
        from_links = system.coupling.into[:, is_link].sum(axis=1) != 0
        has_link_state = any(len(part) != len(self.mu) for part in self.start)
        sees_links = system.D is not None and system.D[:, is_link][..., from_links].any()
        if sees_links or (has_link_state and system.presence is not None):
            raise Entangled

    def _init(self, w: np.ndarray, intercept: Any) -> State:
        agent = LinearisingAgent(self.phases[0], self.mu, self.modes.H, intercept, links=self.links)
        return self.recursion.init(agent, side_by_side(w))

    def _with_messages(self, state: State) -> list[Any]:
        """The parts of the whole state. Before any message is sent, the iterate stands in."""
        return [state.get(name, state["w"]) for name in self.names] * len(self.phases)

    def _of_each_phase(self, x: np.ndarray) -> list[np.ndarray]:
        phase = np.arange(x.shape[1]) * len(self.phases) // x.shape[1]
        return [x * (phase == i)[:, None] for i in range(len(self.phases))]

    def _round(
        self, weights: Weights, state: State, intercept: Any, inputs: dict[int, np.ndarray]
    ) -> tuple[LinearisingAgent, State]:
        def stepped(links: LinkModel, inputs: dict[int, np.ndarray]) -> tuple[LinearisingAgent, State]:
            agent = LinearisingAgent(weights, self.mu, self.modes.H, intercept, inputs, links, state)
            return agent, self.recursion.step(agent, **{name: state[name] for name in self.own_names})

        agent, after = stepped(self.links, inputs)
        if self.links.participation is not None:
            gradients = {port: inputs[port] for port in agent.samples.values() if port in inputs}
            alone, unheard = stepped(replace(self.links, failure=PerLink(1.0)), gradients)
            agent.also_watch(alone)
            for name in self.own_names:
                if len(state[name]) == len(self.mu):
                    after[name] = agent.held(after[name], unheard[name] - state[name])
        return agent, after | agent.sending

    def _respond(
        self, x: np.ndarray, noise: np.ndarray | None, intercept: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The next state, and what the ports saw."""
        parts = iter(self._split(x, list(map(len, self.start))))
        inputs = iter([] if noise is None else self._split(noise, self.sites))
        after, seen = [], []
        for weights, ports in zip(self.phases, self.ports):
            state = dict(zip(self.names, parts))
            agent, result = self._round(weights, state, intercept, dict(zip(range(len(ports)), inputs)))
            after.append([result[name] for name in self.names])
            seen += agent.seen
        handed_on = [part for state in [after[-1], *after[:-1]] for part in state]
        return self._stacked(handed_on), self._stacked(seen)

    def _split(self, x: np.ndarray, sites: list[int]) -> list[np.ndarray]:
        """From (row, column), the same for every mode, to parts (site, dim, trial) with so many sites each."""
        J, _, m, _ = self.modes.H.shape
        return np.split(np.tile(x.reshape(-1, m, x.shape[-1]), (1, J, 1)), np.cumsum(sites)[:-1])

    def _stacked(self, parts: list[np.ndarray]) -> np.ndarray:
        """From parts (site, dim, trial) to (mode, row, column)."""
        J, _, m, _ = self.modes.H.shape
        whole = np.concatenate(parts)
        return whole.reshape(len(whole), J, m, -1).swapaxes(0, 1).reshape(J, len(whole) * m, -1)
