"""An experiment worked out into arrays: what both the simulation and the theory start from."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.strategies.base_agent import Decay
from adaptnet.agents.strategies.buffers import Buffers
from adaptnet.agents.strategies.protocol import SETTINGS, Strategy, states_for_its_step
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.tracing.schedule import Call, Schedule, schedule_of
from adaptnet.agents.tracing.trace import Trace
from adaptnet.errors import InputError, require
from adaptnet.experiment.datasets.dataset import Dataset
from adaptnet.experiment.fingerprint import Fingerprint, digests_of, without_paths
from adaptnet.experiment.readings import files_read
from adaptnet.experiment.scoring import Scorer
from adaptnet.experiment.settings.clock import Speeds
from adaptnet.experiment.settings.cost import build_cost
from adaptnet.experiment.settings.experiment import MOST_ROUNDS, Experiment
from adaptnet.experiment.settings.per_strategy import PerStrategy, recursion_of, settings_of
from adaptnet.experiment.settings.strategies import labelled
from adaptnet.experiment.steps import checked_trace
from adaptnet.experiment.timeouts import require_own_pace, require_own_steps
from adaptnet.experiment.weights import (
    broken_invariant,
    checked_weights,
    links_used,
    upset_corrections,
    with_diagonals,
)
from adaptnet.io.values import first_iterates, per_agent
from adaptnet.topology.graph import Graph
from adaptnet.topology.links import LinkModel, PerLink
from adaptnet.topology.schedules import Topology, weighted
from adaptnet.topology.spectrum import perron


class Setup(NamedTuple):
    """What a strategy may have of its own, in place of the experiment's."""

    mu: np.ndarray
    decay: Decay | None
    topology: Topology


@dataclass(frozen=True)
class Problem:
    """`A`, `phases` and `mu` are the experiment's. `as_seen_by` gives them as one strategy has them."""

    experiment: Experiment
    graph: Graph
    A: sparse.csc_array  # the mean of the weights, if they vary
    phases: list[sparse.csc_array]  # the weights of rounds 0, 1, ..., and then over again
    links: LinkModel
    mu: np.ndarray  # (agent,)
    cost: AgentCosts
    dataset: Dataset | None
    initial: np.ndarray  # (agent or 1, dim): the first iterates
    recursions: dict[str, Recursion]  # by label, like the next three
    setups: dict[str, Setup]
    weights: dict[str, list[dict[str, sparse.csc_array]]]  # for each phase, the strategy's matrices by name
    traces: dict[str, Trace]
    seconds: float  # that it took to work all this out
    speeds: Speeds | None = None  # if there is a clock
    round_seconds: float | None = None  # with a timeout, a round is this span of time

    @cached_property
    def strategies(self) -> dict[str, Strategy]:
        return {label: recursion.strategy for label, recursion in self.recursions.items()}

    @cached_property
    def schedules(self) -> dict[str, Schedule]:
        return {label: schedule_of(trace) for label, trace in self.traces.items()}

    def as_seen_by(self, label: str) -> Problem:
        mu, _, topology = self.setups[label]
        if mu is self.mu and topology.A is self.A:
            return self
        return replace(self, mu=mu, A=topology.A, phases=topology.phases)

    @property
    def agents(self) -> int:
        return len(self.mu)

    @property
    def trials(self) -> int:
        return self.experiment.trials

    @cached_property
    def is_honest(self) -> np.ndarray:
        """(agent,). Every figure is over the honest agents."""
        return ~self.links.attack.is_liar if self.links.attack else np.ones(self.agents, bool)

    @cached_property
    def scorer(self) -> Scorer | None:
        return Scorer(self.cost, self.dataset) if self.dataset else None

    @property
    def has_score_curves(self) -> bool:
        data = self.experiment.data
        return bool(
            self.dataset
            and data
            and (self.cost.is_model or self.dataset.examples.classes or data.score_every)
        )

    @property
    def rounds(self) -> int | None:
        """None if the run goes on until it settles."""
        clock = self.experiment.clock
        if clock and clock.seconds and self.round_seconds:
            return math.ceil(round(clock.seconds / self.round_seconds, 6)) or 1
        return None if self.experiment.rounds == "auto" else int(self.experiment.rounds)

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
            "clock.seconds": experiment.clock and experiment.clock.seconds,
            "initial": self.initial,
            "strategies": self.strategies,
            "strategies' settings": repr(
                [own for one in self.strategies.values() if (own := vars(one).get(SETTINGS))]
            ),
        }
        return digests_of(parts)

    @cached_property
    def perron(self) -> np.ndarray:
        return perron(self.A)

    @property
    def horizon(self) -> int:
        """The rounds that the run may reach."""
        return self.rounds or (self.cost.is_in_order and self.cost.rounds_in_a_pass) or MOST_ROUNDS

    @property
    def last_change(self) -> int:
        """The last round, counted from 0, in which an event starts or stops or the model jumps."""
        changes = [round for event in self.links.events for round in (event.start, event.stop)]
        if self.cost.motion:
            changes.append(self.cost.motion.jump_round)
        return max((round for round in changes if 0 < round < self.horizon), default=0)

    def require_trial(self, trial: int) -> None:
        require(trial in range(self.trials), "trial", trial, f"Give a number from 0 to {self.trials - 1}.")

    def hidden_rounds(self, label: str) -> int:
        """Before which a flat curve is no steady state. A state changes only when its agent, or its link, is active."""
        recursion = self.recursions[label]
        links = self.links_of(label)
        presence = 1 if links.participation is None else links.participation.min()
        rounds = max((update.hidden_rounds() for update in recursion.updates), default=0) / presence
        if own := recursion.strategy.hidden_rounds():
            rounds = max(
                rounds, own / (links.arrival(*self.graph.links.nonzero()).mean() if self.graph.edges else 1)
            )
        return round(rounds)

    def ends_disturbed(self, label: str) -> bool:
        """Whether an event is still under way when the run ends."""
        return any(event.start < self.horizon <= event.stop for event in self.links_of(label).events)

    def exchanges(self, label: str) -> list[Call]:
        return self.schedules[label].exchanges

    def exchange_name(self, label: str, number: int) -> str:
        strategy = self.strategies[label]
        names = strategy.exchange_names if states_for_its_step(strategy, "exchange_names") else ()
        return names[number] if number < len(names) else f"exchange {number}"

    def broken_invariant(self, label: str) -> str | None:
        return broken_invariant(self.recursions[label], self.weights[label], self.links_of(label))

    def broken_assumption(self, label: str, has_diverged: bool) -> str | None:
        """In words: the invariant, or anything else that the strategy relies on and the links deny it."""
        upset = upset_corrections(
            self.strategies[label], self.weights[label][0], self.links_of(label), has_diverged
        )
        return self.broken_invariant(label) or upset

    def links_of(self, label: str) -> LinkModel:
        if self.strategies[label].is_reference:
            return LinkModel()
        return self.links if self.setups[label].topology.gossip else replace(self.links, gossip=PerLink())

    def slowed_by(self, label: str) -> str | None:
        """In words, if its step runs as written."""
        obstacle = self.traces[label].obstacle
        return obstacle and f"Its step is not compiled, and runs in NumPy, because it {obstacle}."


def resolve(experiment: Experiment) -> Problem:
    """Read the files, make the seeded draws, and refuse what cannot run."""
    began = time.perf_counter()
    seed = experiment.seed

    network, data = experiment.network, experiment.data
    tables = data.read(experiment.cost) if data else []
    sites = tables[0].examples.sites if tables else None
    if sites is not None and isinstance(network.graph, str) and not network.agents:
        network = network.model_copy(update={"agents": len(np.unique(sites))})

    def learners(graph: Graph) -> tuple[Dataset | None, AgentCosts]:
        if data:
            return data.build(tables, experiment.cost, graph, seed)
        return None, build_cost(experiment.cost, graph, seed)

    def noise_profile(mu: Any, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        """What the relative-variance and the Hastings rule weigh."""
        steps = per_agent(mu, graph.agents, seed, "mu")
        noise, theta = learners(graph)[1].noise_traces(graph.agents)
        with np.errstate(divide="ignore"):
            return 1 / (steps**2 * noise), theta

    topology = network.build(seed, partial(noise_profile, experiment.mu))
    graph = topology.graph
    mu = per_agent(experiment.mu, graph.agents, seed, "mu")
    dataset, cost = learners(graph)
    if experiment.target_accuracy and not (dataset and dataset.examples.classes):
        raise InputError("target_accuracy needs [data] whose target is a class. Remove it, or use target_db.")

    def setup(label: str, own: PerStrategy) -> Setup:
        decay = own.mu_decay or experiment.mu_decay
        steps = mu if own.mu is None else per_agent(own.mu, graph.agents, seed, "mu")
        # Relative-variance weights follow the step sizes.
        rule = own.rule or (network.rule if own.mu and network.rule == "relative-variance" else None)
        profile = partial(noise_profile, own.mu or experiment.mu)
        return Setup(
            steps,
            Decay(decay.after, decay.power) if decay else None,
            weighted(graph, rule, profile, f"strategies.{label}.rule") if rule else topology,
        )

    strategies = labelled(experiment.strategies)
    setups = {label: setup(label, settings_of(strategy)) for label, strategy in strategies.items()}
    has_gossip = any(one.topology.gossip for one in setups.values())
    links = experiment.links.build(graph, seed, has_gossip, len(topology.phases))
    clock = experiment.clock
    attack = experiment.attack.build(graph) if experiment.attack else None
    links = replace(links, attack=attack, timeout=clock.timeout if clock else None)
    recursions = {label: recursion_of(strategy) for label, strategy in strategies.items()}
    if len(cost.buffers):
        recursions = {
            label: replace(one, updates=(Buffers(cost.buffers), *one.updates))
            for label, one in recursions.items()
        }
    traces = {
        label: checked_trace(label, recursion, cost, graph.agents, setups[label].decay, links.has_timeout)
        for label, recursion in recursions.items()
    }
    weights = {
        label: checked_weights(label, strategy, setups[label].topology, schedule_of(traces[label]))
        for label, strategy in strategies.items()
    }
    weights = with_diagonals(weights) if links else weights
    used = (
        {label: links_used(strategies[label], weights[label], graph) for label in strategies} if clock else {}
    )
    problem = Problem(
        experiment,
        graph,
        topology.A,
        topology.phases,
        links,
        mu,
        cost,
        dataset,
        first_iterates(experiment.initial, graph.agents, cost.dim, cost.dtype, seed, cost.initial),
        recursions,
        setups,
        weights,
        traces,
        speeds=clock.build(graph, seed, links, used) if clock else None,
        seconds=time.perf_counter() - began,
    )
    return at_own_pace(problem) if links.has_timeout else problem


def at_own_pace(problem: Problem) -> Problem:
    assert problem.speeds and problem.links.timeout is not None
    require_own_pace(problem.speeds, problem.links, problem.cost, problem.graph)
    for label, trace in problem.traces.items():
        require_own_steps(label, trace, len(problem.phases))
    size = problem.cost.dim * problem.cost.dtype.itemsize * problem.cost.precision // 8
    problem = replace(
        problem, round_seconds=problem.speeds.quickest_step(problem.graph, size, problem.links.timeout)
    )
    if problem.horizon > MOST_ROUNDS:
        raise InputError(
            f"clock.seconds takes {problem.horizon:.2g} rounds of {problem.round_seconds:g} s, and the limit is "
            f"{MOST_ROUNDS:,}. Give fewer seconds."
        )
    return problem
