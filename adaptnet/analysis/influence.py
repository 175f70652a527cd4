"""How much say each agent has in the point that a strategy approaches. It is derived from the step.

Under gradients g_k that never change, a step that minimises sum_k q_k J_k comes to move every iterate by
-sum_k q_k g_k in each round. That is watched on a small network, to learn which formula gives q.
"""

import copy
import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from adaptnet.agents.network_agent import NetworkAgent
from adaptnet.agents.strategies.protocol import states_for_its_step
from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.agents.tracing.linearity import nonlinearity
from adaptnet.experiment.problem import Problem
from adaptnet.topology.spectrum import perron

AGENTS = 4
MOST_ROUNDS = 4000  # enough for a momentum of 0.99
MOST_NUMBERS = 10**7  # over all those rounds
MOST_ENTRIES = 5 * 10**7  # in a product of a strategy's matrices
# A trial for each agent's gradient alone, and two to see that the responses add up. Rounding at a start far from
# zero must not swamp them.
GRADIENTS = 1e4 * np.hstack([np.eye(AGENTS), np.outer([0.3, -1.1, 0.7, 0.9], [1e-1, 1e6])])

Formula = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the step sizes and the Perron vector to q
FORMULAS: list[Formula] = [
    lambda mu, p: mu * p,  # diffusion and consensus (eq. 9.7)
    lambda mu, p: (mu @ p) * p,  # gradient tracking
    lambda mu, p: p,  # a step size of the strategy's own
]


class Influence(NamedTuple):
    p: np.ndarray  # the Perron vector of the strategy's weights; ones if the agents work alone
    q: np.ndarray | None  # None if it is unknown


def influence(problem: Problem, label: str) -> Influence:
    problem = problem.as_seen_by(label)
    recursion = problem.recursions[label]
    strategy = recursion.strategy
    schedule = problem.schedules[label]
    if strategy.is_multitask:
        return Influence(np.ones(problem.agents), None)
    links = problem.links_of(label)
    mu = problem.mu
    if links.participation is not None:
        mu = mu * links.participation
    if recursion.is_plain and states_for_its_step(strategy, "influence"):
        p = cyclic_perron([links.mean(A) for A in problem.phases]).mean(0)
        return Influence(p, np.asarray(strategy.influence(mu, p), float))
    names = [call.weights for call in schedule.calls]
    phases = [{name: links.mean(A) for name, A in phase.items()} for phase in problem.weights[label]]
    if not (found := perron_vectors(phases, names, problem.agents)):
        return Influence(problem.perron, None)
    # Under gradients that never change, these could pass for a step that they are not.
    if (schedule.link_arrays or recursion.updates) and nonlinearity(problem.traces[label]):
        return Influence(found[0], None)
    formula = derived_formula(recursion, names, mu, problem.cost.dim, problem.cost.dtype)
    return Influence(found[0], formula(mu, found[1]) if formula else None)


def perron_vectors(
    phases: list[dict[str, sparse.csc_array]], names: list[str], agents: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """p for the exchanges of a round taken in turn, and A2 p for those after the gradient (eq. 9.7).

    `names` are the step's calls, with "" for a gradient. Weights that cycle count by the mean over the cycle.
    """
    used = [name for name in names if name]
    if not used:
        return np.ones(agents), np.ones(agents)
    if "" not in names:
        return None
    stages = [[phase[name] for name in used] for phase in phases]
    if not all(np.allclose(A.sum(axis=0), 1, rtol=0, atol=1e-8) for matrices in stages for A in matrices):
        return None
    if len(set(used)) == 1 and len(phases) == 1:  # powers of a matrix share its Perron vector
        stages = [stages[0][:1]]
    if any(
        np.diff(A.indptr) @ np.diff(B.tocsr().indptr).astype(float) > MOST_ENTRIES
        for A, B in pairwise(stages[0])
    ):
        return None
    products = [reduce(sparse.csc_array.__matmul__, matrices) for matrices in stages]
    links = reduce(operator.add, [product != 0 for product in products])
    if connected_components(links.T, connection="strong")[0] > 1:  # the transpose is in SciPy's own layout
        return None
    cycle = cyclic_perron(products)
    later = [name for name in names[names.index("") :] if name]
    after = [reduce(lambda p, name: phase[name] @ p, reversed(later), p) for phase, p in zip(phases, cycle)]
    return cycle.mean(0), np.mean(after, axis=0)


def cyclic_perron(phases: list[sparse.csc_array]) -> np.ndarray:
    """(phase, agent): the weight of each agent's value after that phase in what all agree on in the end."""
    count = len(phases)
    if count == 1:
        return perron(phases[0])[None]
    blocks = [[phases[j] if (i + 1) % count == j else None for j in range(count)] for i in range(count)]
    return count * perron(sparse.block_array(blocks, format="csc")).reshape(count, -1)


class ConstantGradients(NetworkAgent):
    """The `agent` that a step sees on the small network. Each trial has its own gradients."""

    round = 0

    def gradient(self, w: np.ndarray, sample: int = 0) -> np.ndarray:
        return GRADIENTS[:, None] + 0 * w


def derived_formula(
    recursion: Recursion, names: list[str], mu: np.ndarray, dim: int, dtype: np.dtype
) -> Formula | None:
    """The formula that the step obeys, at the step's own scale. None if it obeys none."""
    rng = np.random.default_rng(0)
    weights = {name: sparse.csc_array(reversible_weights(rng)) for name in dict.fromkeys(names) if name}
    steps = rng.uniform(mu.min(), mu.max(), AGENTS)
    try:
        motion = steady_motion(recursion, ConstantGradients(weights, steps), dim, dtype)
    except Exception:  # it looks at the rows or at ids, or draws: then no formula is known to hold
        return None
    found = perron_vectors([weights], names, AGENTS)
    assert found
    p = found[1]
    reach = np.ones((AGENTS, AGENTS)) if weights else np.eye(AGENTS)
    for formula in FORMULAS:
        expected = -(reach * formula(steps, p)) @ GRADIENTS
        speeds = motion[0, :, :1].real / expected[0, 0]  # coordinates may each have their own
        if speeds.min() > 0 and np.allclose(motion, speeds * expected[:, None], rtol=1e-6, atol=0):
            speed = float(f"{speeds.mean():.7g}")
            return lambda mu, p: speed * formula(mu, p)
    return None


def reversible_weights(rng: np.random.Generator) -> np.ndarray:
    """They mix quickly, with no negative eigenvalue and an uneven Perron vector."""
    sizes = rng.uniform(1, 3, AGENTS)
    flows = np.outer(sizes, sizes) + np.diag(rng.uniform(0.5, 1, AGENTS))
    return flows / flows.sum(0)


def steady_motion(recursion: Recursion, agent: ConstantGradients, dim: int, dtype: np.dtype) -> np.ndarray:
    """How far the iterates (agent, dim, trial) move in a round, once that has stopped changing."""
    recursion = copy.deepcopy(recursion)
    w = np.zeros((AGENTS, dim, GRADIENTS.shape[1]), dtype)
    state = recursion.init(agent, w)
    motion = w
    with np.errstate(all="ignore"):
        for agent.round in range(min(MOST_ROUNDS, MOST_NUMBERS // w.size + 200)):
            before = state["w"]
            state = recursion.step(agent, **state)
            if agent.round % 8 == 0:
                last = motion
                motion = state["w"] - before
                if motion.any() and (abs(motion - last) <= 1e-9 * abs(motion)).all():
                    break
    return motion
