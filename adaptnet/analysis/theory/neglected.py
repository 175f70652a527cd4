"""How much the Lyapunov value leaves out. It freezes the gradient noise and the Hessian at w*."""

import math

import numpy as np

from adaptnet.agents.costs.modes import Modes, trace
from adaptnet.agents.costs.protocol import AgentCosts
from adaptnet.agents.kernels.draws import OFFLINE
from adaptnet.experiment.problem import Problem

NUMBERS = 2_000_000  # in a batch of gradients
MOST_AGENTS = 1000
NEAR = 1 / 16  # of the way from w* to an iterate
SAFETY = 3  # the two changes are means over all directions, and further terms are of their order
ESTIMATION = 0.02  # for a Hessian, a noise or a minimiser that is itself sampled


def neglected_share(cost: AgentCosts, w_star: np.ndarray, w: np.ndarray) -> float:
    """A bound on the logarithm of the MSD over its Lyapunov value, in either direction.

    It is estimated from how much the noise and the curvature differ at the iterates w (agent, dim, trial).
    """
    agents = np.unique(np.linspace(0, len(w) - 1, MOST_AGENTS).astype(int))
    samples = max(2, NUMBERS // (len(agents) * cost.dim))
    centre = np.broadcast_to(w_star, w.shape[:2])[agents, :, None]
    error = w[agents][..., np.arange(samples) % w.shape[2]] - centre
    data = cost.take(agents).stream(0, agents, range(samples))

    def gradients(batch: int) -> list[np.ndarray]:
        """At w*, near it and at the iterates, all on the same data."""
        data.draw(batch, OFFLINE)
        found = [np.empty(error.shape, cost.dtype) for _ in range(3)]
        for share, out in zip((0, NEAR, 1), found):
            data.sample.gradient(np.ascontiguousarray(centre + share * error), out)
        return found

    best, near, far = gradients(0)
    best_again, _, far_again = gradients(1)
    with np.errstate(all="ignore"):
        noise = np.sum(abs(far - far_again) ** 2) / np.sum(abs(best - best_again) ** 2)
        curvature = np.vdot(error, far - best).real / np.vdot(error, (near - best) / NEAR).real
        changes = np.nan_to_num(abs(np.log([noise, curvature])), nan=np.inf, posinf=np.inf)
    return float(SAFETY * changes.sum() + ESTIMATION)


def coarseness(problem: Problem, label: str, modes: Modes, w_star: np.ndarray) -> float:
    """The same for quantisation: it sets the variance of rounding against that of a round's gradient noise.

    Where rounding is the larger, an iterate sticks to a level until a rare large gradient, which is not Gaussian.
    """
    levels = problem.links_of(label).levels(*problem.graph.links.nonzero())
    if not levels.any():
        return 0.0
    spacing = abs(w_star).max() / levels[levels > 0].min()
    noise = np.mean(problem.mu**2 * trace(modes.S)) / problem.cost.dim
    return float(spacing**2 / 12 / noise) if noise else math.inf
