"""An experiment worked out into arrays: what both the simulation and the theory start from."""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from adaptnet.agents.cost import AgentCosts
from adaptnet.agents.itinerary import Call
from adaptnet.agents.strategy import Strategy
from adaptnet.settings.clock import Speeds
from adaptnet.settings.experiment import MOST_ROUNDS, Experiment
from adaptnet.settings.strategies import checked_itinerary, checked_weights, labelled
from adaptnet.settings.values import per_agent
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
    strategies: dict[str, Strategy]  # by label, like the next two
    weights: dict[str, list[dict[str, sparse.csc_array]]]  # for each phase, the strategy's matrices by name
    calls: dict[str, list[Call]]
    seconds: float  # that it took to work all this out
    speeds: Speeds | None = None  # if there is a clock

    @property
    def agents(self) -> int:
        return len(self.mu)

    @property
    def trials(self) -> int:
        return self.experiment.trials

    @cached_property
    def perron(self) -> np.ndarray:
        return perron(self.A)

    @property
    def last_change(self) -> int:
        """The last round, counted from 0, in which an event starts or stops or the model jumps."""
        rounds, motion = self.experiment.rounds, getattr(self.cost, "motion", None)
        changes = [round for event in self.links.events for round in event[:2]] + [
            motion.jump_round if motion else 0
        ]
        return max(
            (round for round in changes if 0 < round < (MOST_ROUNDS if rounds == "auto" else rounds)),
            default=0,
        )

    def exchanges(self, label: str) -> list[Call]:
        return [call for call in self.calls[label] if call.weights]

    def links_of(self, label: str) -> LinkModel:
        return LinkModel() if self.strategies[label].is_reference else self.links


def resolve(experiment: Experiment) -> Problem:
    """Read the files, make the seeded draws, and refuse what cannot run."""
    began, seed = time.perf_counter(), experiment.seed

    def learners(graph: Graph) -> tuple[np.ndarray, AgentCosts]:
        return per_agent(experiment.mu, graph.agents, seed, "mu"), experiment.cost.build(graph, seed)

    def noise_profile(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        """What the relative-variance and the Hastings rule weigh."""
        mu, cost = learners(graph)
        noise, theta = cost.noise_traces(graph.agents)
        with np.errstate(divide="ignore"):
            return 1 / (mu**2 * noise), theta

    graph, A, phases, is_gossip = experiment.network.build(seed, noise_profile)
    mu, cost = learners(graph)
    links = experiment.links.build(graph, seed, is_gossip, len(phases))
    strategies = labelled(experiment.strategies)
    weights = {label: checked_weights(label, strategy, phases) for label, strategy in strategies.items()}
    calls = {
        label: checked_itinerary(label, one, cost, weights[label][0]) for label, one in strategies.items()
    }
    speeds = experiment.clock.build(graph, seed, links, weights) if experiment.clock else None
    seconds = time.perf_counter() - began
    return Problem(experiment, graph, A, phases, links, mu, cost, strategies, weights, calls, seconds, speeds)
