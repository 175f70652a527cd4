"""What the theory needs of a user's own cost, estimated from many draws of its gradient."""

import numpy as np

from adaptnet.agents.costs.custom import CustomCosts
from adaptnet.agents.costs.protocol import pooled
from adaptnet.analysis.theory.budget import PER_DRAW, NoTheory, spend
from adaptnet.analysis.theory.modes import Modes, basis_of, modes_from_moments, modes_of, spend_on_blocks

BATCHES = 4


@modes_of.register
def _custom(costs: CustomCosts, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
    spend_on_blocks(agents * costs.dim**2)
    if not costs.has_hessians(w_star):
        spend(PER_DRAW * costs.hessian_work)
    H = costs.hessians(w_star)
    require_quadratic(costs, H, q, w_star)
    gradients = costs.sampler(costs.samples(None))
    samples = np.concatenate([gradients(w_star, batch) for batch in range(BATCHES)], axis=-1)
    mean = samples.mean(-1)
    noise = samples - mean[..., None]
    S = noise @ noise.swapaxes(1, 2) / (samples.shape[-1] - 1)
    # A mean that sampling alone explains is no bias, and over the network it is zero by definition.
    gradient = 0 * mean if costs.shares_minimiser else mean - pooled(mean, q)
    return modes_from_moments(basis_of(H), H, S, gradient, w_star, q)


def require_quadratic(costs: CustomCosts, H: np.ndarray, q: np.ndarray | None, w_star: np.ndarray) -> None:
    """Along its flattest direction, a wider difference must find about the same curvature."""
    values, vectors = np.linalg.eigh(pooled(H, q))
    flattest = values[:, 0].argmin()
    direction = vectors[flattest, :, 0]
    wider = pooled(costs.curvature_along(3 * direction, w_star) / 3, q)[flattest] @ direction
    if not 0.5 * values[flattest, 0] < wider < 2 * values[flattest, 0]:
        raise NoTheory(
            "The cost is not strongly convex, or not smooth, near its minimiser.",
            "Add a small ridge term to it.",
        )
