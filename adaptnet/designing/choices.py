"""Makes the choices in turn: the step size, a rule, the weights, and new links. The exact theory judges each."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from adaptnet.agents.strategies.protocol import SETTINGS
from adaptnet.analysis.traffic import bytes_sent
from adaptnet.api.step_size import TRIAL, StepSizes, Tried
from adaptnet.clock.seconds import simulated_seconds
from adaptnet.designing.links import Search, links_in
from adaptnet.designing.model import Model, Unstable, model_of
from adaptnet.designing.weights import Proposal, at_its_best_step
from adaptnet.errors import InputError
from adaptnet.experiment.problem import Problem, resolve
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.settings.network.section import Network
from adaptnet.topology.matrix import as_plain_data
from adaptnet.topology.rules import RULES

Measure = Literal["rounds", "seconds", "bytes"]
CONTENDING = 1.5  # a rule is judged exactly unless the model finds it this much worse than the best
ITERATIONS = 200  # of L-BFGS, for up to FEW_AGENTS
FEW_AGENTS = 60
SOLVED_AGENTS = 40  # up to which the rules that need a solver are tried
PRICED_ROUNDS = 200


class Choice(NamedTuple):
    """An experiment, and how the exact theory finds it."""

    name: str
    problem: Problem
    tried: Tried
    costs: dict[Measure, float | None]

    def rank(self, measure: Measure) -> tuple[int, float]:
        cost = self.costs[measure]
        return self.tried.rank if cost is None else (self.tried.rank[0], cost)


class WithRule(NamedTuple):
    name: str
    experiment: Experiment
    proposal: Proposal


def with_network(experiment: Experiment, **changes: Any) -> Experiment:
    settings = dict(experiment.network) | dict(rule=None, own_weights=None) | changes
    return experiment.model_copy(update={"network": Network(**settings)})


def with_weights(experiment: Experiment, A: np.ndarray) -> Experiment:
    return with_network(experiment, own_weights=as_plain_data(csc_array(A)))


def costs_of(problem: Problem, rounds: int | None) -> dict[Measure, float | None]:
    if rounds is None:
        return dict(rounds=None, seconds=None, bytes=None)
    (label,) = problem.strategies
    marks = np.array([float(rounds)])
    seconds = float(simulated_seconds(problem, label, marks)[0]) if problem.speeds else None
    return dict(rounds=rounds, seconds=seconds, bytes=float(bytes_sent(problem, label, marks)[0]))


@dataclass(frozen=True)
class Designer:
    experiment: Experiment  # with one strategy, which leaves its step size and its rule to it
    measure: Measure
    new_links: int

    def choices(self) -> Iterator[Choice]:
        """The experiment as it is, and then each choice that improves on the last."""
        yield (best := self.judged("as given", self.experiment, self.experiment.mu))
        for choice in self._candidates():
            if choice.rank(self.measure) < best.rank(self.measure):
                yield (best := choice)

    def judged(self, name: str, experiment: Experiment, mu: Any = None, near: float | None = None) -> Choice:
        """At this step size, or else at its best one."""
        problem = resolve(experiment if mu else experiment.model_copy(update={"mu": TRIAL}))
        steps = StepSizes(problem)
        tried = steps.at(float(problem.mu.mean())) if mu else steps.best(near)
        return Choice(name, problem, tried, costs_of(problem, tried.rounds))

    def _candidates(self) -> Iterator[Choice]:
        start = self._roughly(self.problem.A.toarray())
        yield self.judged("its best step size", self.experiment, near=start.mu)
        rules = sorted(self._rules(start.mu), key=lambda rule: self.search.cost(rule.proposal))
        bar = CONTENDING * self.search.cost(rules[0].proposal) if rules else 0
        contenders = [rule for rule in rules if self.search.cost(rule.proposal) <= bar]
        judged = [
            self.judged(f"the rule {name}", one, near=proposal.mu) for name, one, proposal in contenders
        ]
        yield from sorted(judged, key=lambda choice: choice.rank(self.measure))[:1]
        start = min([start, *(rule.proposal for rule in rules)], key=self.search.cost)
        search = self.search.keeping_limit_of(start)
        graph = self.problem.graph.links.toarray() > 0
        proposal = search.on(graph, start)
        if self.measure != "rounds":
            proposal = search.pruned(proposal)
        yield self._judged_proposal("weights", proposal)
        added = 0
        while added < self.new_links and (more := search.with_one_more(proposal, graph)):
            proposal = more
            added += 1
        if added:
            yield self._judged_proposal("new links", search.on(links_in(proposal.A), proposal, effort=0.5))

    def _judged_proposal(self, name: str, proposal: Proposal) -> Choice:
        return self.judged(name, with_weights(self.experiment, proposal.A), near=proposal.mu)

    def _rules(self, mu: float) -> Iterator[WithRule]:
        """Those that the network and the strategy allow, and that leave the limit where it is."""
        for name, rule in RULES.items():
            if rule.is_solved and self.problem.agents > SOLVED_AGENTS:
                continue
            with suppress(InputError, Unstable):
                experiment = with_network(self.experiment, rule=name)
                problem = resolve(experiment.model_copy(update={"mu": TRIAL}))
                if self.problem.cost.shares_minimiser or np.allclose(problem.perron, self.problem.perron):
                    yield WithRule(
                        name, experiment, at_its_best_step(self.search.goal, problem.A.toarray(), mu)
                    )

    def _roughly(self, A: np.ndarray) -> Proposal:
        return at_its_best_step(self.search.goal, A, 0.01 / self.model.curvature.max())

    @cached_property
    def problem(self) -> Problem:
        return resolve(self.experiment.model_copy(update={"mu": TRIAL}))

    @cached_property
    def complete(self) -> Problem:
        """With every link that it may use, so that each has its loss and its speed."""
        if not self.new_links:
            return self.problem
        agents = self.problem.agents
        sections = {"links": self.experiment.links, "clock": self.experiment.clock or ()}
        for name, section in sections.items():
            for key, value in section:
                if _covers_only_the_graph(key, value):
                    raise InputError(
                        f"{name}.{key} covers only the network's own links. New links need values too: give one "
                        "number, a matrix, or a table with a default."
                    )
        return resolve(with_weights(self.problem.experiment, np.full((agents, agents), 1 / agents)))

    @cached_property
    def model(self) -> Model:
        steps = StepSizes(self.problem)
        assert self.experiment.target_db is not None
        return model_of(self.complete, steps.modes, steps.initial, 10 ** (self.experiment.target_db / 10))

    @cached_property
    def search(self) -> Search:
        problem = self.problem
        agents = problem.agents
        (strategy,) = problem.strategies.values()
        is_free = problem.cost.shares_minimiser and strategy.needs == "columns that sum to one"
        if problem.graph.directed and not is_free:
            raise InputError(
                "design cannot choose weights on a directed graph that keep the limit, or that this strategy needs. "
                'Use mu = "best" in a run.'
            )
        iterations = ITERATIONS if agents <= FEW_AGENTS else ITERATIONS // 4
        perron = None if is_free else agents * problem.perron
        seconds = self._seconds() if self.measure == "seconds" else None
        search = Search(self.model.level, perron, problem.graph.directed, seconds, lambda _: 1, iterations)
        if self._has_floor:  # then the lowest level may lie above the target
            start = at_its_best_step(self.model.level, problem.A.toarray(), 0.01 / self.model.curvature.max())
            if start.value.value > np.log(self.model.target):
                lowest = search.on(problem.graph.links.toarray() > 0, start, effort=0.5)
                if lowest.value.value > np.log(self.model.target):
                    return search
        return Search(self.model.rounds, perron, problem.graph.directed, seconds, self._price, iterations)

    @property
    def _has_floor(self) -> bool:
        return bool(self.model.drift or self.model.link_noise.any())

    def _price(self, A: np.ndarray) -> float:
        if self.measure == "rounds":
            return 1
        if self.measure == "bytes":
            return float(links_in(A).sum())
        problem = resolve(with_weights(self.problem.experiment, A))
        (label,) = problem.strategies
        return float(simulated_seconds(problem, label, np.array([float(PRICED_ROUNDS)]))[0])

    def _seconds(self) -> np.ndarray:
        problem = self.complete
        assert problem.speeds
        l, k = np.indices(problem.A.shape).reshape(2, -1)
        size = problem.cost.dim * problem.cost.dtype.itemsize
        transfer = size / problem.speeds.bandwidth.at(l, k).clip(1e-50)
        return (problem.speeds.latency.at(l, k) + transfer).reshape(problem.A.shape)


def _covers_only_the_graph(key: str, value: Any) -> bool:
    is_per_agent = key in (
        "participation",
        "uplink",
        "downlink",
        "compute",
        "straggler_chance",
        "straggler_factor",
    )
    keys = value.keys() if isinstance(value, dict) and not is_per_agent else set()
    return "uniform" in keys or ("attribute" in keys and "default" not in keys)


def for_its_first_strategy(experiment: Experiment) -> Experiment:
    """That strategy's own step size and rule become the experiment's."""
    strategy = copy.copy(experiment.strategies[0])
    settings = dict(vars(strategy).pop(SETTINGS, {}))
    mu = settings.pop("mu", experiment.mu)
    rule = settings.pop("rule", None)
    if settings:  # an empty one would not be stored, and so change the fingerprint
        vars(strategy)[SETTINGS] = settings
    experiment = experiment.model_copy(
        update={"strategies": [strategy], "mu": mu, "sweep": {}, "theory": True}
    )
    return with_network(experiment, rule=rule) if rule else experiment
