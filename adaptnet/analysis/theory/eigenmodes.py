"""The network's MSD, split over the eigenvalues of A and of the Hessian (Example 11.11)."""

from typing import TYPE_CHECKING

import numpy as np

from adaptnet.agents.costs.modes import Modes
from adaptnet.errors import InputError, NoTheory
from adaptnet.experiment.problem import Problem, resolve
from adaptnet.experiment.settings.experiment import Experiment

if TYPE_CHECKING:
    import xarray as xr

MOST_AGENTS = 5000  # A is diagonalised densely


def eigenmodes(experiment: Experiment) -> "xr.DataArray":
    """The terms of eqs. 11.235-238, as (strategy, a_mode, h_mode). They sum to the Lyapunov MSD (eq. 11.178).

    The strategies are always the book's four, and the coordinates `lambda_A` and `lambda_H` hold the
    eigenvalues. Copies of an eigenvalue of H may share one term. A mode unstable in the mean is infinite.
    A must be symmetric, and the agents must share their step size, Hessian and minimiser.
    """
    import xarray as xr

    problem = resolve(experiment)
    if (own := problem.cost.minimiser(None)) is None:
        raise InputError(
            "The eigenmodes (11.235-238) need a minimiser, and none was found. Use adaptnet.run."
        )
    try:
        modes = problem.cost.modes(problem.agents, None, own)
    except NoTheory as reason:
        raise InputError(f"{reason.note} {reason.advice}") from None
    check_assumptions(problem, modes, own)
    lambda_A, y = np.linalg.eigh(problem.A.toarray())
    lambda_A, y = lambda_A[::-1], y[:, ::-1]  # the Perron mode first
    mu = problem.mu[0]
    a = lambda_A[:, None]
    lambda_H = modes.H[:, 0, 0, 0]
    noise = mu**2 / problem.agents * (y**2).T @ modes.S[:, :, 0, 0].T

    def terms(drive: np.ndarray, pole: np.ndarray) -> np.ndarray:
        return np.divide(drive, 1 - pole**2, out=np.full(noise.shape, np.inf), where=abs(pole) < 1)

    msd = {
        "atc": terms(a**2 * noise, a * (1 - mu * lambda_H)),
        "cta": terms(noise, a * (1 - mu * lambda_H)),
        "consensus": terms(noise, a - mu * lambda_H),
        "non-cooperative": terms(noise, 1 - mu * lambda_H),
    }
    coords = {"strategy": list(msd), "lambda_A": ("a_mode", lambda_A), "lambda_H": ("h_mode", lambda_H)}
    return xr.DataArray(list(msd.values()), coords, ("strategy", "a_mode", "h_mode"), name="msd")


def check_assumptions(problem: Problem, modes: Modes, own: np.ndarray) -> None:
    def is_shared(values: np.ndarray) -> bool:
        return abs(values - values[0]).max() <= 1e-12 * abs(values).max()

    A = problem.A
    needs = {
        f"at most {MOST_AGENTS:,} agents, not {problem.agents:,}. Use fewer": problem.agents <= MOST_AGENTS,
        'a symmetric A. Set network.rule = "metropolis", on an undirected graph': abs(A - A.T).max() < 1e-12,
        "one step size for all agents. Give mu as one number": is_shared(problem.mu),
        "one Hessian for all agents. Give one cost.regressor_power or cost.regressor_covariance": is_shared(
            modes.H.swapaxes(0, 1)
        ),
        "one minimiser for all agents. Give cost.model as one vector": is_shared(own),
    }
    for need, is_met in needs.items():
        if not is_met:
            raise InputError(f"The eigenmodes (11.235-238) need {need}, or use adaptnet.predict.")
