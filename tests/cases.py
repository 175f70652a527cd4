"""Experiments that several test files use."""

from functools import cache

import numpy as np
import pytest

import adaptnet as an
from adaptnet.api.predict import forecast_of
from adaptnet.orchestrator.rounds import Simulation
from adaptnet.orchestrator.snapshot_timer import SnapshotTimer

LECTURE = ["atc", "cta", "consensus"]
DIRECTED = [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [5, 0], [0, 3], [4, 1], [2, 0]]


IMPAIRMENTS = {
    "loss": dict(drop={"uniform": [0.1, 0.5]}),
    "bursts": dict(drop=0.3, burst=5),
    "failures": dict(failure=0.3),
    "noise": dict(noise_variance=1e-3),
    "delay": dict(delay={"uniform": [0, 3]}),
    "quantisation": dict(quantisation_bits=6),
    "participation": dict(participation={"uniform": [0.5, 1]}),
    "events": dict(events=[dict(start=5, stop=15, absent=[1, 4]), dict(start=10, stop=30, split=[0, 2])]),
}
ALL_IMPAIRMENTS = {key: value for one in IMPAIRMENTS.values() for key, value in one.items()}


def small(**changes):
    settings = dict(
        network=an.Network("geometric", agents=6, rule="averaging"),
        cost=an.LeastSquares(dim=3),
        trials=5,
        rounds=40,
        seed=1,
    )
    return an.Experiment(**settings | changes)


def example_11_4(mu, **changes):
    cost = an.LeastSquares(
        dim=10, complex=True, regressor_power={"uniform": [1, 2]}, noise_variance={"uniform_db": [-25, -15]}
    )
    network = an.Network("geometric", agents=20, rule="averaging")
    return an.Experiment(**dict(network=network, cost=cost, strategies=LECTURE, mu=mu) | changes)


def from_oracle(net, **changes):
    """The experiment that an oracle.Net describes."""
    settings = dict(
        network=an.Network(matrix=net.A1 @ net.Ao @ net.A2),
        cost=an.LeastSquares(
            complex=net.h == 2, noise_variance=net.s2v, regressor_covariance=net.R, model=net.wo
        ),
        strategies=[an.General(net.A1, net.Ao, net.A2)],
        mu=net.mu,
    )
    return an.Experiment(**settings | changes)


def stages(name, A):
    """(A1, Ao, A2) of eqs. 11.133-135."""
    I = np.eye(len(A))
    return dict(zip(("A1", "Ao", "A2"), {"atc": (I, I, A), "cta": (A, I, I), "consensus": (I, A, I)}[name]))


def run_local(experiment):
    return an.run(experiment, an.Local())


def run_to_a_checkpoint(experiment, on, out):
    """Interrupted after its first window."""
    take = Simulation._take_snapshot

    def take_and_stop(*arguments):
        take(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SnapshotTimer, "is_due", True)
        patch.setattr(Simulation, "_take_snapshot", take_and_stop)
        an.run(experiment, on, out=out)


def prediction_of(problem):
    return forecast_of(problem).predictions[0]


def strategy_of(result, name=None):
    strategies = result.summary["strategies"]
    return strategies[name] if name else next(iter(strategies.values()))


def gradients_of(problem):
    """From the data that a run without a timeout has in each round."""
    data = problem.cost.stream(problem.experiment.seed, np.arange(problem.agents), range(problem.trials))

    @cache
    def rows(step):
        data.draw(step, 0)
        return data.sample.u[0].copy(), data.sample.d[0].copy()

    def gradient(k, step, w):
        u, d = (values[k] for values in rows(step))
        return 2 * u * ((u * w).sum(0) - d)

    return gradient
