"""Streaming least squares: in every round agent k measures d = u w°_k + v, for a fresh Gaussian row u."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from annotated_types import Ge, Lt

from adaptnet.agents.costs.drift import Motion, drift_for
from adaptnet.agents.costs.losses import empty_sample
from adaptnet.agents.costs.modes import (
    Basis,
    Modes,
    basis_of,
    outer,
    pooled,
    spend_on_blocks,
    trace,
    weighted_mean,
)
from adaptnet.agents.costs.protocol import AgentCosts, CostOptions, Dimension, Need, Risk, weighted_error
from adaptnet.agents.costs.regression_stream import RegressionStream
from adaptnet.agents.costs.signals import Impulses, SignalStream, signal_stream
from adaptnet.agents.kernels.draws import IN_STEP, normals_for
from adaptnet.errors import InputError, require
from adaptnet.io.values import (
    Checked,
    Flag,
    NonNegativePerAgent,
    PositivePerAgent,
    covariance,
    generator,
    per_agent,
    unit_vector,
    vectors,
)


def _model(value: Any) -> Any:
    return None if value is None else vectors(value, (1, 2), "give one vector, or one per agent")


def _group_models(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value == "random"):
        return value
    return vectors(value, (2,), 'give "random", or one vector per group')


class LeastSquaresOptions(CostOptions):
    """Streaming least squares: in every round, agent k measures d = u w°_k + v.

    The row u is Gaussian with covariance `regressor_covariance` (one matrix, or one per agent), or
    `regressor_power` times the identity. `model` is w°: one vector, or one per agent; by default it is
    random, of unit norm. `group_models` gives one to each of the network's groups instead.
    With `regressors`, u is a tapped delay line of an AR(1) signal. `impulses` are added to v.
    `dim` follows from these if they are given, and is 10 otherwise.
    """

    on_table = "number"

    kind: Literal["least-squares"] = "least-squares"
    dim: Dimension | None = None
    complex: Flag = False
    noise_variance: NonNegativePerAgent = 0.01
    regressor_power: PositivePerAgent = 1.0
    regressor_covariance: Annotated[Any, Checked(covariance)] = None
    model: Annotated[Any, Checked(_model)] = None
    group_models: Annotated[Any, Checked(_group_models)] = None
    drift: Annotated[float, Ge(0), Lt(1e50)] = 0.0  # the variance of a random walk's step, in each entry
    # Each of these three is None, or a section of its own.
    jump: Any
    regressors: Any
    impulses: Any
    rho: Annotated[float, Ge(0)] = 0.0  # with data: the cost holds (rho/2) |w|^2

    def model_post_init(self, context: Any, /) -> None:
        if self.regressor_covariance is not None and self.regressor_power != 1:
            raise InputError("cost.regressor_power and cost.regressor_covariance are both given. Keep one.")
        if self.regressor_covariance is not None and self.regressors:
            raise InputError("cost.regressors and cost.regressor_covariance are both given. Keep one.")
        if self.model and self.group_models:
            raise InputError("cost.model and cost.group_models are both given. Keep one.")
        for key in ("model", "group_models", "regressor_covariance"):
            if (value := getattr(self, key)) in (None, "random"):
                continue
            array = np.array(value, complex)
            if array.shape[-1] != self.size:
                raise InputError(
                    f"cost.{key} has dimension {array.shape[-1]}, but cost.dim is {self.size}. Make them equal."
                )
            if array.imag.any() and not self.complex:
                raise InputError(f"cost.{key} has complex entries. Set cost.complex = true, or make it real.")

    @property
    def size(self) -> int:
        """M, the number of parameters."""
        group_models = None if self.group_models == "random" else self.group_models
        given = self.model or self.regressor_covariance or group_models
        return self.dim or (np.shape(given)[-1] if given else 10)

    def build(self, agents: int, groups: np.ndarray | None, seed: int) -> Regression:
        require(
            not self.rho, "cost.rho", self.rho, "Least squares takes a ridge only with [data]. Remove it."
        )
        noise_variance = per_agent(self.noise_variance, agents, seed, "cost.noise_variance")
        power = per_agent(self.regressor_power, agents, seed, "cost.regressor_power")
        if self.group_models:
            model = self._by_group(groups, seed)
        elif self.model is None:
            model = unit_vector(self.size, self.complex, generator(seed, "cost.model"))
        else:
            model = self._stack("model", 1, agents)
        shape = None if self.regressor_covariance is None else self._stack("regressor_covariance", 2, agents)
        pole = self.regressors.ar if self.regressors else None
        if pole:
            taps = np.arange(self.size)
            shape = (pole**taps)[abs(taps - taps[:, None])][None].astype(model.dtype)
        impulses = Impulses(self.impulses.chance, self.impulses.variance) if self.impulses else None
        model = np.broadcast_to(model, (agents, self.size))
        return Regression(model, noise_variance, power, shape, self._motion(seed), pole, impulses)

    def _motion(self, seed: int) -> Motion | None:
        if self.jump:
            direction = unit_vector(self.size, self.complex, generator(seed, "cost.jump"))
            return Motion(self.drift, self.jump.round - 1, self.jump.size * direction)
        return Motion(self.drift, -1, np.zeros(self.size)) if self.drift else None

    def _by_group(self, groups: np.ndarray | None, seed: int) -> np.ndarray:
        if groups is None:
            raise InputError('cost.group_models needs groups. Set network.groups, such as to "communities".')
        count = groups.max() + 1
        rng = generator(seed, "cost.group_models")
        if self.group_models == "random":
            return np.array([unit_vector(self.size, self.complex, rng) for _ in range(count)])[groups]
        return self._stack("group_models", 1, count, "groups")[groups]

    def _stack(self, key: str, ndim: int, count: int, owners: str = "agents") -> np.ndarray:
        """The setting with a first axis of one, if the agents share it, or of one per agent."""
        array = np.array(getattr(self, key), complex, ndmin=ndim + 1)
        if np.ndim(getattr(self, key)) > ndim and len(array) != count:
            raise InputError(
                f"cost.{key} lists {len(array)} values, but there are {count} {owners}. "
                f"Give a list of {count}."
            )
        return array if self.complex else array.real.copy()


@dataclass(frozen=True)
class Regression(AgentCosts):
    """The cost J_k(w) = E|d - u w|^2 of each agent, with E u^H u = power_k * shape_k."""

    model: np.ndarray  # (agent, dim), complex if the data are
    noise_variance: np.ndarray  # (agent,)
    power: np.ndarray  # (agent,)
    shape: np.ndarray | None = None  # (agent, dim, dim), (1, dim, dim) if shared, None if white
    motion: Motion | None = None
    pole: float | None = None  # of the signal, if the rows come from a delay line
    impulses: Impulses | None = None

    @property
    def dim(self) -> int:
        return int(self.model.shape[1])

    @property
    def dtype(self) -> np.dtype:
        return self.model.dtype

    @property
    def h(self) -> int:
        """The book's h: 1 for real data, 2 for complex data."""
        return self.dtype.itemsize // 8

    @property
    def is_delay_line(self) -> bool:
        return self.pole is not None

    @cached_property
    def shares_minimiser(self) -> bool:
        return bool((self.model == self.model[0]).all())

    def minimiser(self, q: np.ndarray | None) -> np.ndarray:
        """w* = (sum_k q_k R_k)^-1 sum_k q_k R_k w°_k (eq. 11.162)."""
        if self.shares_minimiser:
            return self.model[:1]
        if q is None:
            return self.model
        weights = q * self.power
        if self.shape is None or len(self.shape) == 1:
            return (weights @ self.model / weights.sum())[None]
        R = weights[:, None, None] * self.shape
        return np.linalg.solve(R.sum(0), np.einsum("kij,kj->i", R, self.model))[None]

    def excess_risk(self, q: np.ndarray | None, w_star: np.ndarray) -> Risk | float:
        power = pooled(self.power, q)
        if self.shape is None and np.ptp(power) == 0:
            return float(power[0])
        if self.shape is None or len(self.shape) == 1 or q is None:
            return partial(weighted_error, w_star, power, self.shape)
        return partial(weighted_error, w_star, np.ones(1), pooled(self.power[:, None, None] * self.shape, q))

    def take(self, agents: np.ndarray) -> Self:
        shape = self.shape if self.shape is None or len(self.shape) == 1 else self.shape[agents]
        noise_variance = self.noise_variance[agents]
        return replace(
            self,
            model=np.broadcast_to(self.model[0], shape=(len(agents), self.dim))
            if self.shares_minimiser
            else self.model[agents],
            noise_variance=noise_variance,
            power=self.power[agents],
            shape=shape,
        )

    def stream(
        self, seed: int, agents: np.ndarray, trials: range, steps: np.ndarray = IN_STEP
    ) -> RegressionStream | SignalStream:
        root = np.empty((0, 0, 0)) if self.shape is None else np.linalg.cholesky(self.shape).conj()
        independent = RegressionStream(
            sample=empty_sample((len(agents), self.dim, len(trials)), self.dtype),
            normals=normals_for(seed, agents, trials, self.dim + 1, self.h, steps),
            model=np.array(self.model[:1] if self.shares_minimiser else self.model),
            scale=np.sqrt(self.power / self.h),  # real and imaginary parts share the variance
            noise=np.sqrt(self.noise_variance / self.h),
            root=np.ascontiguousarray(root, self.dtype),
            drift=drift_for(self.motion, seed, trials, self.dtype),
        )
        if self.is_delay_line or self.impulses:
            return signal_stream(independent, seed, agents, trials, self.pole, self.impulses, steps)
        return independent

    def cannot_give(self, need: Need) -> str | None:
        if need == "samples" and self.is_delay_line:
            return "the delay line of cost.regressors gives one. Use cost.regressor_covariance"
        if need == "own pace" and self.is_delay_line:
            return "the delay line of cost.regressors moves on with the round. Use cost.regressor_covariance"
        if need == "own pace" and self.motion:
            return "cost.drift and cost.jump move the model with the round. Remove them"
        return None

    @property
    def assumption(self) -> str | None:
        if not self.is_delay_line:
            return None
        return "The theory assumes that each row is independent of the last, which those of a delay line are not."

    @property
    def total_noise(self) -> np.ndarray:
        """Its variance, with the impulses."""
        return self.noise_variance + (self.impulses.chance * self.impulses.variance if self.impulses else 0)

    def model_offset(self, stream: RegressionStream | SignalStream) -> np.ndarray:
        return (stream.independent if isinstance(stream, SignalStream) else stream).drift.offset

    def noise_traces(self, agents: int) -> tuple[np.ndarray, np.ndarray]:
        shape = 1 if self.shape is None else np.trace(self.shape, axis1=1, axis2=2).real
        return self.total_noise * self.power * shape, self.total_noise

    def modes(self, agents: int, q: np.ndarray | None, w_star: np.ndarray) -> Modes:
        if self.shape is None:
            basis = Basis(self.dim, None, white=True)
            shape = np.ones((1, 1, 1, 1))
        else:
            basis = basis_of(self.shape)
            shape = basis.matrices(self.shape)
        spend_on_blocks(agents * max(shape[:, 0].size, self.dim) * self.h)
        R = self.power[:, None, None] * shape
        c = 2 // self.h
        model = basis.into(self.minimiser(None))
        target = basis.into(w_star)
        noise = GaussianNoise(R, self.total_noise, model, c, self.dim if basis.white else 1)
        return Modes(
            c * R,
            noise.at(target),
            -c * R @ model,
            target,
            weighted_mean(R, q),
            (noise.copies,),
            basis,
            None if self.is_delay_line else noise,
        )


@dataclass(frozen=True)
class GaussianNoise:
    """The gradient noise of least squares with Gaussian regressors (eq. 11.167).

    g(K) = c^2 [(s + tr(R K)) R + (c - 1) R K R], where K is the second moment of w - w°_k.
    """

    R: np.ndarray
    noise_variance: np.ndarray
    model: np.ndarray
    c: int  # 2/h
    copies: int

    def at(self, w: np.ndarray) -> np.ndarray:
        floor = self.c**2 * self.copies * self.noise_variance[:, None, None] * self.R
        return floor + self.growth(outer(w - self.model, w - self.model))

    def growth(self, K: np.ndarray) -> np.ndarray:
        RK = self.R @ K
        return self.c**2 * (self.copies * trace(RK)[:, None, None] * self.R + (self.c - 1) * RK @ self.R)
