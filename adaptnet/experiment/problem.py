"""An experiment worked out into arrays: what both the simulation and the theory start from."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.agents.checks import require_pure
from adaptnet.agents.compiler.schedule import Call, Schedule, schedule_of
from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.experiment.datasets.dataset import Dataset
from adaptnet.experiment.fingerprint import Fingerprint, digests_of, without_paths
from adaptnet.experiment.readings import files_read
from adaptnet.experiment.settings.clock import Speeds
from adaptnet.experiment.settings.cost import build_cost
from adaptnet.experiment.settings.experiment import MOST_ROUNDS, Experiment
from adaptnet.experiment.settings.strategies import is_built_in, labelled
from adaptnet.experiment.weights import broken_invariant, checked_weights, upset_corrections, with_diagonals
from adaptnet.io.values import per_agent
from adaptnet.topology.graph import Graph
from adaptnet.topology.links import LinkModel
from adaptnet.topology.spectrum import perron


@dataclass(frozen=True)
class Problem:
    experiment: Experiment
    graph: Graph
    A: sparse.csc_array  # the mean of the weights, if they vary
    phases: list[sparse.csc_array]  # the weights of rounds 0, 1, ..., and then over again
    links: LinkModel
    mu: np.ndarray  # (agent,)
    cost: AgentCosts
    dataset: Dataset | None
    strategies: dict[str, Strategy]  # by label, like the next two
    weights: dict[str, list[dict[str, sparse.csc_array]]]  # for each phase, the strategy's matrices by name
    schedules: dict[str, Schedule]
    seconds: float  # that it took to work all this out
    speeds: Speeds | None = None  # if there is a clock

    @property
    def agents(self) -> int:
        return len(self.mu)

    @property
    def trials(self) -> int:
        return self.experiment.trials

    @property
    def numbers(self) -> int:
        """In all the iterates together. A round's work is about proportional to this."""
        return len(self.strategies) * self.agents * self.cost.dim * self.trials

    @cached_property
    def files(self) -> list[dict[str, Any]]:
        """How each was read."""
        return files_read(self.experiment, self.graph, self.dataset)

    @property
    def fingerprint(self) -> Fingerprint:
        return without_paths(self._digests)

    def differences(self, stored: Fingerprint) -> list[str]:
        """Parts that `stored` lacks are not compared: they came with a later version of adaptnet."""
        return [name for name, digest in stored.items() if self._digests.get(name) != digest]

    @cached_property
    def _digests(self) -> Fingerprint:
        experiment = self.experiment
        parts = {
            "seed": experiment.seed,
            "trials": experiment.trials,
            "rounds": experiment.rounds,
            "network.agents": self.graph.labels,
            "network.weights": self.phases,
            "mu": self.mu,
            "mu_decay": experiment.mu_decay,
            "cost": self.cost,
            "links": self.links or None,
            "clock": self.speeds,
            "strategies": self.strategies,
        }
        return digests_of(parts)

    @cached_property
    def perron(self) -> np.ndarray:
        return perron(self.A)

    @property
    def horizon(self) -> int:
        """The rounds that the run may reach."""
        return MOST_ROUNDS if self.experiment.rounds == "auto" else int(self.experiment.rounds)

    @property
    def last_change(self) -> int:
        """The last round, counted from 0, in which an event starts or stops or the model jumps."""
        changes = [round for event in self.links.events for round in (event.start, event.stop)]
        if self.cost.motion:
            changes.append(self.cost.motion.jump_round)
        return max((round for round in changes if 0 < round < self.horizon), default=0)

    def ends_disturbed(self, label: str) -> bool:
        """Whether an event is still under way when the run ends."""
        return any(event.start < self.horizon <= event.stop for event in self.links_of(label).events)

    def exchanges(self, label: str) -> list[Call]:
        return self.schedules[label].exchanges

    def broken_invariant(self, label: str) -> str | None:
        return broken_invariant(self.strategies[label], self.weights[label], self.links_of(label))

    def broken_assumption(self, label: str, has_diverged: bool) -> str | None:
        """In words: the invariant, or anything else that the strategy relies on and the links deny it."""
        upset = upset_corrections(
            self.strategies[label], self.weights[label][0], self.links_of(label), has_diverged
        )
        return self.broken_invariant(label) or upset

    def links_of(self, label: str) -> LinkModel:
        return LinkModel() if self.strategies[label].is_reference else self.links


def resolve(experiment: Experiment) -> Problem:
    """Read the files, make the seeded draws, and refuse what cannot run."""
    began = time.perf_counter()
    seed = experiment.seed

    network, data = experiment.network, experiment.data
    tables = data.read(experiment.cost) if data else []
    sites = tables[0].examples.sites if tables else None
    if sites is not None and isinstance(network.graph, str) and not network.agents:
        network = network.model_copy(update={"agents": len(np.unique(sites))})

    def learners(graph: Graph) -> tuple[np.ndarray, Dataset | None, AgentCosts]:
        mu = per_agent(experiment.mu, graph.agents, seed, "mu")
        if data:
            return mu, *data.build(tables, experiment.cost, graph, seed)
        return mu, None, build_cost(experiment.cost, graph, seed)

    def noise_profile(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        """What the relative-variance and the Hastings rule weigh."""
        mu, _, cost = learners(graph)
        noise, theta = cost.noise_traces(graph.agents)
        with np.errstate(divide="ignore"):
            return 1 / (mu**2 * noise), theta

    graph, A, phases, is_gossip = network.build(seed, noise_profile)
    mu, dataset, cost = learners(graph)
    links = experiment.links.build(graph, seed, is_gossip, len(phases))
    strategies = labelled(experiment.strategies)
    for strategy in strategies.values():
        if not is_built_in(strategy):
            require_pure(strategy, cost.dim, cost.dtype)
    schedules = {label: schedule_of(strategy, cost.dim, cost.dtype) for label, strategy in strategies.items()}
    weights = {
        label: checked_weights(label, strategies[label], A, phases, schedules[label]) for label in strategies
    }
    weights = with_diagonals(weights) if links else weights
    speeds = experiment.clock.build(graph, seed, links, weights) if experiment.clock else None
    seconds = time.perf_counter() - began
    return Problem(
        experiment,
        graph,
        A,
        phases,
        links,
        mu,
        cost,
        dataset,
        strategies,
        weights,
        schedules,
        seconds,
        speeds,
    )
