"""Two Gaussian classes: in every round each agent sees a label ±1 and features label * centre + noise."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from annotated_types import Ge, Gt

from adaptnet.agents.costs.losses import NO_ERRORS, Sample, empty_sample, sigmoid, softplus
from adaptnet.agents.costs.modes import Modes
from adaptnet.agents.costs.protocol import AgentCosts, CostOptions, Dimension, Need, Risk
from adaptnet.agents.kernels.draws import IN_STEP, Normals, normals_for
from adaptnet.agents.kernels.jit import inlined, kernel
from adaptnet.errors import InputError
from adaptnet.io.values import generator, unit_vector


class LogisticOptions(CostOptions):
    """Regularised logistic regression (eq. 11.205) on two Gaussian classes, equally likely.

    The class means are `separation` apart, in a random direction. Within a class each feature has variance
    `feature_power`. The cost holds (rho/2) |w|^2.
    """

    on_table = "two classes"

    kind: Literal["logistic"] = "logistic"
    dim: Dimension = 10
    rho: Annotated[float, Ge(0)] = 0.1
    separation: Annotated[float, Gt(0)] = 2.0
    feature_power: Annotated[float, Gt(0)] = 1.0

    def build(self, agents: int, groups: np.ndarray | None, seed: int) -> TwoClasses:
        if self.separation > 20 * math.sqrt(self.feature_power):
            raise InputError(
                f"cost.separation = {self.separation:g} is over 20 standard deviations, so the classes never "
                "overlap. Lower it, or raise cost.feature_power."
            )
        direction = unit_vector(self.dim, False, generator(seed, "cost.model"))
        return TwoClasses(self.separation / 2 * direction, self.feature_power, self.rho)


@dataclass(frozen=True)
class TwoClasses(AgentCosts):
    """Every agent's cost is J(w) = (rho/2) |w|^2 + E ln(1 + exp(-label features'w)) (eq. 11.205).

    The margin label * features'w is Gaussian, so every expectation over the whole population is an integral in
    one dimension. The minimiser lies along the class centre, and every direction across it behaves alike.
    """

    centre: np.ndarray  # (dim,)
    power: float  # the variance of each feature within a class
    rho: float
    shares_minimiser = True

    @property
    def dim(self) -> int:
        return len(self.centre)

    @property
    def risk_spacing(self) -> int:
        return 1000 // self.dim

    def along_centre(self) -> tuple[np.ndarray, np.ndarray]:
        """Nodes and weights for label * features, in the direction of the centre."""
        distance = float(np.linalg.norm(self.centre))
        sigma = np.sqrt(self.power)
        z, weights = quadrature(2 * distance / sigma)  # w* is at most 2 centre / power
        return distance + sigma * z, weights

    def minimiser(self, q: np.ndarray | None) -> np.ndarray:
        along, weights = self.along_centre()
        size = 0.0
        for _ in range(200):  # Newton's method on |w|
            miss = sigmoid(-size * along)
            gradient = self.rho * size - weights @ (miss * along)
            curvature = self.rho + weights @ (miss * (1 - miss) * along**2)
            size -= gradient / curvature
            if abs(gradient / curvature) <= 1e-15 * size:
                break
        return (size / np.linalg.norm(self.centre) * self.centre)[None]

    def excess_risk(self, q: np.ndarray | None, w_star: np.ndarray) -> Risk:
        z, weights = quadrature(1.5 * np.sqrt(self.power) * float(np.linalg.norm(w_star)))

        def risk(w: np.ndarray) -> np.ndarray:
            size = np.einsum("kmt,kmt->kt", w, w)
            mean = np.einsum("m,kmt->kt", self.centre, w)
            spread = np.sqrt(self.power * size)
            loss = sum(p * softplus(-mean - spread * node) for node, p in zip(z, weights))
            return self.rho / 2 * size + loss

        least = risk(w_star[..., None])
        return lambda w: risk(w) - least

    def take(self, agents: np.ndarray) -> Self:
        return self

    def stream(
        self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP
    ) -> TwoClassStream:
        sample = empty_sample((len(agents), self.dim, len(trials)), self.dtype, self.rho, is_logistic=True)
        return TwoClassStream(
            sample,
            normals_for(seed, agents, trials, self.dim + 1, steps=steps),
            self.centre,
            math.sqrt(self.power),
        )

    def cannot_give(self, need: Need) -> str | None:
        return NO_ERRORS if need == "errors" else None

    def noise_traces(self, agents: int) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(agents), np.ones(agents)

    def modes(self, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
        """One along the class centre, and one across it."""
        along, weights = self.along_centre()
        size = float(np.linalg.norm(w_star))
        miss = sigmoid(-size * along)
        curvature = miss * (1 - miss)
        H = [self.rho + weights @ (curvature * along**2), self.rho + self.power * weights @ curvature]
        S = [weights @ (miss * along - self.rho * size) ** 2, (self.dim - 1) * self.power * weights @ miss**2]

        def as_modes(values: list[float], length: int) -> np.ndarray:
            return np.array(values[: self.dim])[:, None, None, None].repeat(length, axis=1)

        target = as_modes([size, 0], 1)
        return Modes(
            H=as_modes(H, agents),
            S=as_modes(S, agents),
            intercept=-as_modes(H, agents) * target,
            target=target,
            risk=as_modes(H, 1) / 2,
            copies=(1, self.dim - 1)[: self.dim],
        )


def quadrature(slope: float) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for E f(slope z), z standard normal, to about 1e-11 for logistic functions f."""
    step = 0.7 / max(slope, 0.875)
    z = step * np.arange(-(7.5 // step), 7.5 // step + 1)
    weights = np.exp(-(z**2) / 2)
    return z, weights / weights.sum()


class TwoClassStream(NamedTuple):
    sample: Sample
    normals: Normals
    centre: np.ndarray
    scale: float

    @kernel
    def draw(self, round: int, stream: int) -> None:
        _, agents, trials = self.sample.d.shape
        for first in range(0, agents, self.normals.owners):
            count = self.normals.fill(first, stream, round, 0)
            if trials == 1:  # told so, the compiler drops the loops over the trials
                _observe(self, first, count, 1)
            else:
                _observe(self, first, count, trials)


@inlined
def _observe(stream: TwoClassStream, first: int, count: int, trials: int) -> None:
    z = stream.normals.z
    features = stream.sample.u[0]
    labels = stream.sample.d[0]
    dim = len(stream.centre)
    for i in range(count):
        k = np.uint64(first + i)
        for t in range(trials):
            labels[k, t] = 1.0 if z[dim, i, t] > 0 else -1.0
        for m in range(dim):
            centre = stream.centre[m]
            for t in range(trials):
                features[k, m, t] = labels[k, t] * centre + stream.scale * z[m, i, t]
