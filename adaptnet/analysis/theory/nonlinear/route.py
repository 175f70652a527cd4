"""The steady state of a step whose gradient is not linear: fit a line, solve, and fit again where the iterates lie."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from adaptnet.agents.costs.modes import Basis, Modes, adjoint, pooled, trace
from adaptnet.agents.strategies.updates import Update
from adaptnet.analysis.reference import Reference
from adaptnet.analysis.theory.dense.route import NoSteadyState
from adaptnet.analysis.theory.neglected import ESTIMATION, SAFETY
from adaptnet.analysis.theory.nonlinear.gradients import Fit, Sampler
from adaptnet.analysis.theory.nonlinear.linear_part import inner_momentum
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.analysis.theory.routes import Solved
from adaptnet.analysis.theory.sampled.chebyshev import power_of
from adaptnet.errors import NoTheory
from adaptnet.experiment.problem import Problem

MOST_FITS = 10
CONVERGED = 0.01  # the change in the logarithm of the MSD from one fit to the next
SMALL = 1e-4  # the first scatter's variance, over the squared size of the point
TINY = 1e-12  # and the least
WIDENING = (
    30  # of that variance, after a line that was unstable: a gradient that saturates is flatter further out
)
MOST_DROPPED = 0.01  # of the squared size of H, for modes to count as separate
ROUGH = 0.7  # 3 dB, for what it leaves out
NOTE = "Its gradient is not linear in w, so the value is that of its linearisation, and stability is open."


@dataclass(frozen=True)
class FittedNoise:
    """The part that the scatter caused is taken to grow in proportion to it."""

    floor: np.ndarray
    slope: np.ndarray

    def at(self, w: np.ndarray) -> np.ndarray:
        return self.floor

    def growth(self, K: np.ndarray) -> np.ndarray:
        return trace(K)[:, None, None] * self.slope


def linearised(
    problem: Problem, updates: tuple[Update, ...], reference: Reference, solve: Callable[[Modes], Solved]
) -> Solved:
    """`solve` gives the linear step's steady state, for the gradient that some modes describe."""
    _require_a_steady_gradient(problem, updates)
    assert reference.point is not None
    cost = problem.cost
    point = target = np.broadcast_to(reference.point, (problem.agents, cost.dim))
    size = float(np.mean(np.sum(abs(target) ** 2, axis=1))) or 1.0
    variance = np.full(problem.agents, SMALL * size)
    shape = np.eye(cost.dim) / cost.dim

    def fitted(updates: tuple[Update, ...]) -> Fit:
        root = np.sqrt(variance)[:, None, None] * power_of(shape, 0.5)
        return Sampler(cost, problem.mu, updates, reference, point, root).fit()

    plain = fitted(())
    risk = risk_of(plain, reference)
    fits = []
    level = math.inf
    for _ in range(MOST_FITS):
        fits.append(fit := fitted(updates))
        modes = modes_of(fit, simplest_basis([fit, plain]), point, variance, reference.point, risk)
        try:
            found = solve(modes)
        except NoSteadyState:  # of this line, which says nothing sure of the step
            found = Solved(Prediction())
        prediction, bias, _ = found
        if bias is None or not prediction.best:
            variance = WIDENING * variance
            continue
        assert modes.basis and prediction.squared_bias is not None
        before = level
        level = prediction.best.msd.mean() + TINY * size
        if abs(math.log(level / before or 1e-300)) <= CONVERGED + 2 * prediction.best.error:
            return found._replace(prediction=_as_linearised(prediction, fits, updates))
        point = target + modes.basis.out_of(bias, cost.dtype)
        variance = np.maximum(prediction.best.msd - prediction.squared_bias, TINY * size)
        shape = shape_of(fit)
    raise NoTheory("Its linearisation has no steady state at this step size.", "Lower mu to compare.")


def _require_a_steady_gradient(problem: Problem, updates: tuple[Update, ...]) -> None:
    for update in updates:
        if math.isinf(update.settling_rounds()):
            note = f"The update {update.name} forgets nothing, so there is no steady state to predict."
            raise NoTheory(note, "Read the curve.")
        if problem.cost.motion and not update.moves_with_the_model():
            note = "No theory covers a model that moves, under a step that does not move along with it."
            raise NoTheory(note, "Remove cost.drift and cost.jump.")


def risk_of(plain: Fit, reference: Reference) -> np.ndarray:
    """(h/2) Hbar, from the fit of a gradient that no update has changed."""
    H = pooled(plain.H, reference.weights)
    return (H + adjoint(H)) / (2 if np.iscomplexobj(H) else 4)


def shape_of(fit: Fit) -> np.ndarray:
    """The error's covariance to first order, with a trace of one."""
    dim = fit.mean.shape[1]
    K = linalg.solve_continuous_lyapunov(fit.H.mean(0), fit.S.mean(0))
    K = (K + adjoint(K)) / (2 * np.trace(K).real or 1)
    return 0.99 * K + 0.01 * np.eye(dim) / dim  # every direction must be sampled


def modes_of(
    fit: Fit, basis: Basis, point: np.ndarray, variance: np.ndarray, target: np.ndarray, risk: np.ndarray
) -> Modes:
    copies = basis.dim if basis.white else 1
    H = basis.matrices(fit.H)
    S = copies * basis.matrices(fit.S)
    grown = np.clip(1 - fit.at_rest / np.maximum(fit.noise, 1e-300), 0, 1)[:, None, None]
    return Modes(
        H=H,
        S=S,
        intercept=basis.into(fit.mean) - H @ basis.into(point),
        target=basis.into(target),
        risk=basis.matrices(risk),
        copies=(copies,),
        basis=basis,
        noise=FittedNoise((1 - grown) * S, grown * S / variance[:, None, None]),
    )


def simplest_basis(fits: list[Fit]) -> Basis:
    """One in which the modes of all these separate."""
    blend = sum(fit.H.mean(0) / np.trace(fit.H.mean(0)) for fit in fits)
    assert isinstance(blend, np.ndarray)
    dim = len(blend)
    vectors = np.linalg.eigh(blend + adjoint(blend))[1]
    for basis in (Basis(dim, None, white=True), Basis(dim, vectors, white=False)):
        if all(dropped_share(fit, basis) <= MOST_DROPPED for fit in fits):
            return basis
    return Basis(dim, None, white=False)


def dropped_share(fit: Fit, basis: Basis) -> float:
    """At the least. The errors of the two halves are independent, so on average they drop out of their product."""
    kept = np.vdot(*map(basis.matrices, fit.halves)).real * (basis.dim if basis.white else 1)
    stderr = np.sum(abs(np.diff(fit.halves, axis=0)) ** 2) / 2 / math.sqrt(fit.H.size)
    return float(1 - (kept + 3 * stderr) / np.vdot(*fit.halves).real)


def _as_linearised(prediction: Prediction, fits: list[Fit], updates: tuple[Update, ...]) -> Prediction:
    """A value of the Lyapunov kind. What it still leaves out is taken to be as large as what the scatter changed."""
    best = prediction.best
    fit = fits[-1]
    assert best and prediction.squared_bias is not None
    with np.errstate(all="ignore"):
        noise = fit.noise.sum() / fit.at_rest.sum()
        curvature = np.einsum("kii->", fit.H).real / np.einsum("kii->", fits[0].H).real
        changes = np.nan_to_num(abs(np.log([noise, curvature])), nan=np.inf, posinf=np.inf)
    error = math.hypot(best.error, standard_error(fit, best.msd.mean(), prediction.squared_bias.mean()))
    # A state that wanders slowly, times a mean gradient that stays, is noise that lasts.
    memory = max((update.settling_rounds() for update in updates), default=0) / 3
    lasting = fit.state_scatter * memory * np.sum(abs(fit.mean) ** 2) / (fit.noise.sum() or 1)
    # After a momentum, what is not linear is noise that is not smoothed. At the most, that is all of it.
    unsmoothed = sum(math.log((1 + one.beta) / (1 - one.beta)) for one in inner_momentum(updates))
    neglected = float(
        changes.sum() + unsmoothed + SAFETY * (fit.state_scatter + math.log1p(lasting)) + ESTIMATION
    )
    doubt = " Here it may be several dB off." if neglected > ROUGH else ""
    return Prediction(
        note=NOTE + doubt,
        lyapunov=best._replace(error=error),
        neglected=neglected,
        disagreement=prediction.disagreement,
        squared_bias=prediction.squared_bias,
        radius=prediction.radius,
        stable_in_mean=prediction.stable_in_mean,
        route=prediction.route,
        modes=prediction.modes,
    )


def standard_error(fit: Fit, msd: float, squared_bias: float) -> float:
    """Relative, in the MSD. Some nine samples of a heavy-tailed product count as one."""
    agents, dim = fit.mean.shape
    of_moments = 3 / math.sqrt(fit.samples * agents)
    if fit.is_anchored or not msd:
        return of_moments
    inverse = np.linalg.inv(fit.H.mean(0))
    shift = np.trace(inverse @ fit.S.mean(0) @ adjoint(inverse)).real / (fit.samples * agents)  # squared
    return math.hypot(of_moments, (2 * math.sqrt(squared_bias * shift / dim) + shift) / msd)
