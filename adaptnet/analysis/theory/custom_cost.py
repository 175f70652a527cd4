"""What the theory needs of a user's own cost, estimated from many draws of its gradient."""

from functools import partial

import numpy as np

from adaptnet.agents.costs.custom import CustomCosts
from adaptnet.agents.draws import OFFLINE
from adaptnet.analysis.theory.modes import Modes, modes_from_moments, modes_of, weighted_error, weighted_mean
from adaptnet.errors import InputError

NUMBERS = 500_000  # in one batch of gradients
BATCHES = 40  # for the minimiser, whose error must be far below the network's


@modes_of.register
def _custom(costs: CustomCosts, agents: int, q: np.ndarray | None) -> Modes:
    dim, name = costs.dim, type(costs.cost).__name__
    shape = (agents, dim, max(2 * dim, NUMBERS // (agents * dim)))
    data = costs.stream(0, np.arange(agents), range(shape[2]))

    def gradients(w: np.ndarray, batch: int = 0) -> np.ndarray:
        data.draw(batch, OFFLINE)
        data.gradient(np.broadcast_to(w[..., None], shape).copy(), out := np.empty(shape))
        return out

    def pooled(x: np.ndarray) -> np.ndarray:
        return weighted_mean(x[None], q)[0]

    def hessians(w: np.ndarray) -> np.ndarray:
        step = 1e-2 * max(1, abs(w).max())  # wide enough to average over the kinks of a loss such as Huber's
        H = np.stack([(gradients(w + e) - gradients(w - e)).mean(-1) for e in step * np.eye(dim)], -1) / (
            2 * step
        )
        H = (H + H.swapaxes(1, 2)) / 2
        if not np.isfinite(H).all() or np.linalg.eigvalsh(pooled(H)).min() <= 0:
            raise InputError(
                f"cost {name} does not curve upwards in every direction. Add a small ridge term to it."
            )
        return H

    def newton(w: np.ndarray, H: np.ndarray, batches: int) -> np.ndarray:
        mean = np.mean([gradients(w, batch).mean(-1) for batch in range(batches)], axis=0)
        return np.linalg.solve(pooled(H), pooled(mean)[..., None])[..., 0]

    def descend(w: np.ndarray) -> np.ndarray:
        for _ in range(50):
            step = newton(w, H := hessians(w), 1)
            while np.linalg.norm(newton(w - step, H, 1)) > np.linalg.norm(newton(w, H, 1)) > 1e-9:
                step /= 2
            w = w - step
            if np.linalg.norm(step) <= 1e-4 * max(1.0, float(np.linalg.norm(w))):
                return w - newton(w, H, BATCHES)
        raise InputError(f"cost {name}: no minimiser was found. State it as the attribute minimiser.")

    is_stated = costs.cost.minimiser is not None
    w = (
        np.array(costs.cost.minimiser, float, ndmin=2)
        if is_stated
        else descend(np.zeros((agents if q is None else 1, dim)))
    )
    H, samples = hessians(w), np.concatenate([gradients(w, batch) for batch in range(4)], axis=-1)
    mean = samples.mean(-1)
    noise = samples - mean[..., None]
    S = noise @ noise.swapaxes(1, 2) / (samples.shape[-1] - 1)
    # A mean that sampling alone explains is no bias, and over the network it is zero by definition.
    is_real = (mean**2).sum() > 4 * np.trace(S, axis1=1, axis2=2).sum() / samples.shape[-1]
    risk = partial(weighted_error, w, np.ones(1), pooled(H) / 2)
    return modes_from_moments(H, S, (mean - pooled(mean)) * is_real, w, q, risk)
