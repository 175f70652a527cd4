"""The modes of the logistic cost on two Gaussian classes: one along the class centre, and one across it."""

import numpy as np

from adaptnet.agents.costs.logistic import TwoClasses
from adaptnet.agents.costs.losses import sigmoid
from adaptnet.analysis.theory.modes import Modes, modes_of


@modes_of.register
def _two_classes(cost: TwoClasses, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
    along, weights = cost.along_centre()
    size = float(np.linalg.norm(w_star))
    miss = sigmoid(-size * along)
    curvature = miss * (1 - miss)
    H = [cost.rho + weights @ (curvature * along**2), cost.rho + cost.power * weights @ curvature]
    S = [weights @ (miss * along - cost.rho * size) ** 2, (cost.dim - 1) * cost.power * weights @ miss**2]

    def as_modes(values: list[float], length: int) -> np.ndarray:
        return np.array(values[: cost.dim])[:, None, None, None].repeat(length, axis=1)

    target = as_modes([size, 0], 1)
    return Modes(
        H=as_modes(H, agents),
        S=as_modes(S, agents),
        intercept=-as_modes(H, agents) * target,
        target=target,
        risk=as_modes(H, 1) / 2,
        copies=(1, cost.dim - 1)[: cost.dim],
    )
