"""An experiment worked out into arrays: what both the simulation and the theory start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from adaptnet.agents.cost import AgentCosts
from adaptnet.agents.strategy import Strategy
from adaptnet.settings.experiment import Experiment
from adaptnet.settings.strategies import checked_weights, labelled
from adaptnet.settings.values import per_agent
from adaptnet.topology.graph import Graph
from adaptnet.topology.spectrum import perron


@dataclass(frozen=True)
class Problem:
    experiment: Experiment
    graph: Graph
    A: sparse.csc_array
    mu: np.ndarray  # (agent,)
    cost: AgentCosts
    strategies: dict[str, Strategy]  # by label
    weights: dict[str, dict[str, sparse.csc_array]]  # by the strategy's label, then by the matrix's name

    @property
    def agents(self) -> int:
        return len(self.mu)

    @property
    def trials(self) -> int:
        return self.experiment.trials

    @cached_property
    def perron(self) -> np.ndarray:
        return perron(self.A)


def resolve(experiment: Experiment) -> Problem:
    """Read the files, make the seeded draws, and refuse what cannot run."""
    seed = experiment.seed
    graph, A, _, _ = experiment.network.build(seed)
    mu = per_agent(experiment.mu, graph.agents, seed, "mu")
    cost = experiment.cost.build(graph.agents, seed)
    strategies = labelled(experiment.strategies)
    weights = {label: checked_weights(label, strategy, A) for label, strategy in strategies.items()}
    return Problem(experiment, graph, A, mu, cost, strategies, weights)
