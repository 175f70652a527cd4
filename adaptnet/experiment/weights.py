"""Checks, before a run, that a strategy gets the weights that it needs."""

from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.agents.strategies.book import General
from adaptnet.agents.strategies.protocol import Strategy
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.tracing.schedule import Schedule
from adaptnet.errors import InputError
from adaptnet.experiment.settings.clock import ring_of
from adaptnet.topology.graph import Graph
from adaptnet.topology.links import LinkModel
from adaptnet.topology.matrix import combination_matrix, require_primitive
from adaptnet.topology.schedules import Topology
from adaptnet.topology.spectrum import perron

Weights = dict[str, sparse.csc_array]


def is_symmetric(A: sparse.csc_array) -> bool:
    return bool(abs(A - A.T).max() <= 1e-9 * abs(A).max())


PROPERTIES = {
    "symmetric": is_symmetric,
    "doubly stochastic": lambda A: np.allclose(A.sum(axis=1), 1, rtol=0, atol=1e-9),
    "reversible": lambda A: is_symmetric(A) or is_symmetric(A @ sparse.diags_array(perron(A))),
}


def checked_weights(label: str, strategy: Strategy, topology: Topology, schedule: Schedule) -> list[Weights]:
    """The matrices that the strategy combines with in each phase."""
    graph, mean, phases, _ = topology
    if len(phases) > 1 and (strategy.needs_fixed_network or schedule.link_variables):
        raise InputError(
            f"strategies holds {label}, which needs a fixed network. This one varies with the round."
        )
    weights = [_usable(label, strategy, A, graph.groups) for A in phases]
    if unknown := [call.weights for call in schedule.exchanges if call.weights not in weights[0]]:
        raise InputError(f"{label} combines with {unknown[0]!r}, which its method weights does not give.")
    for phase, name in product(weights, schedule.link_arrays):
        if not phase[name].diagonal().all():  # a link array has a row for the agent itself
            phase[name] = with_diagonal(phase[name])
    if type(strategy).weights is General.weights:
        A1, Ao, A2 = _usable(label, strategy, mean, graph.groups).values()
        require_primitive(A1 @ Ao @ A2, f"strategies.{label}: A1 Ao A2")
    # Weights that vary have no one Perron vector to be reversible under.
    needs = "symmetric" if strategy.needs == "reversible" and len(phases) > 1 else strategy.needs
    if needs in PROPERTIES and not all(PROPERTIES[needs](A) for one in weights for A in one.values()):
        raise InputError(
            f"strategies holds {label}, which needs {needs} weights, and this network's are not. "
            'Use network.rule = "metropolis" on an undirected graph, or the strategy "push-sum" on a directed one.'
        )
    return weights


def _usable(label: str, strategy: Strategy, A: sparse.csc_array, groups: np.ndarray | None) -> Weights:
    of_network: Any = strategy.weights
    weights: Weights = of_network(A, groups) if strategy.is_multitask else of_network(A)
    for name, matrix in weights.items():
        if matrix is A:
            continue
        setting = f"strategies.{label}.{name}"
        if isinstance(matrix, str):
            raise InputError(f'{setting} = {matrix!r}: give a matrix, "A" for the network\'s own, or "I".')
        if strategy.needs == "rows that sum to one":
            weights[name] = combination_matrix(sparse.csc_array(matrix).T, f"{setting}, transposed").T.tocsc()
        else:
            weights[name] = combination_matrix(matrix, setting)
        if weights[name].shape != A.shape or not np.diff(weights[name].indptr).all():
            raise InputError(
                f"{setting} is for {weights[name].shape[0]} agents, but the network has {A.shape[0]}. "
                "Give one row and one column per agent, and no empty column."
            )
    return weights


def broken_invariant(recursion: Recursion, weights: list[Weights], links: LinkModel) -> str | None:
    """In words, if the links or a combiner break what the strategy relies on."""
    strategy = recursion.strategy
    if strategy.invariant and recursion.combiner:
        return (
            f"Only weighted sums are sure to keep its invariant, that {strategy.invariant}, so with a combiner it "
            "may not reach the minimiser."
        )
    if not (strategy.invariant and links):
        return None
    is_one_sided = links.drop or links.noise_variance or links.delay or links.bits
    # A link that is down both ways leaves reversible weights reversible, with the same Perron vector.
    stays_balanced = strategy.needs == "reversible" or (
        not strategy.needs_fixed_network and all(is_symmetric(A) for one in weights for A in one.values())
    )
    causes = {
        "The attack breaks": links.attack,
        "A timeout breaks": links.has_timeout,
        "These links break": is_one_sided or not stays_balanced,
    }
    cause = next((words for words, applies in causes.items() if applies), None)
    return cause and f"{cause} its invariant, that {strategy.invariant}, so it may not reach the minimiser."


def upset_corrections(
    strategy: Strategy, weights: Weights, links: LinkModel, has_diverged: bool
) -> str | None:
    """Corrections that assume fixed weights survive a few gaps, but seldom links that are mostly down."""
    if not (strategy.assumes_fixed_weights and links):
        return None
    ends = [(A - sparse.diags_array(A.diagonal())).nonzero() for A in weights.values()]
    chance = min(links.arrival(l, k).min(initial=1) for l, k in ends)
    if chance < (1 if has_diverged else 0.5):
        return "These links come and go, but its corrections need weights that stay fixed, so it may blow up."
    return None


def with_diagonal(A: sparse.csc_array) -> sparse.csc_array:
    """The same matrix, storing its whole diagonal, zeros too: that is where a missing weight goes."""
    entries = A.tocoo()
    k = np.arange(A.shape[0])
    ends = np.r_[entries.row, k], np.r_[entries.col, k]
    return sparse.csc_array((np.r_[entries.data, 0.0 * k], ends), shape=A.shape)


def with_diagonals(weights: dict[str, list[Weights]]) -> dict[str, list[Weights]]:
    """Strategies that share a matrix still do."""
    distinct = {id(A): A for phases in weights.values() for phase in phases for A in phase.values()}
    distinct = {key: with_diagonal(A) for key, A in distinct.items()}
    return {
        label: [{name: distinct[id(A)] for name, A in phase.items()} for phase in phases]
        for label, phases in weights.items()
    }


def links_used(strategy: Strategy, phases: list[Weights], graph: Graph) -> sparse.csr_array:
    """Those that carry its messages, in any round."""
    if strategy.is_all_reduce:
        return sparse.csr_array((np.ones(graph.agents), ring_of(graph.agents)), graph.links.shape)
    return sparse.csr_array(sum((abs(A) for phase in phases for A in phase.values()), 0 * graph.links))
