"""The routes of the theory: ATC under the averaging rule, with complex data, M = 10 and mu = 0.01."""

import time
import tracemalloc
from functools import partial

import numpy as np
from scipy import linalg, sparse

import adaptnet as an
from adaptnet.api.predict import forecast_of
from adaptnet.experiment.problem import resolve
from benchmarks.measure import Row, compare, seconds, section

M, MU = 10, 0.01
CHECKED_AGENTS = 24


def problem_for(agents, graph="geometric", strategy="atc", covariances=0):
    data = {"regressor_power": {"uniform": [1, 2]}}
    if covariances:
        X = np.random.default_rng(0).normal(size=(covariances, M, 8 * M)).view(complex)
        data = {"regressor_covariance": np.squeeze(X @ X.conj().swapaxes(1, 2)) / (8 * M)}
    cost = an.LeastSquares(dim=M, complex=True, noise_variance={"uniform_db": [-25, -15]}, **data)
    if graph == "random":
        network = an.Network(
            "erdos-renyi", agents=agents, probability=6 / agents, rule="averaging", largest_component=True
        )
    else:
        network = an.Network(graph, agents=agents, rule="averaging")
    return resolve(an.Experiment(network=network, cost=cost, strategies=[strategy], mu=MU))


def theory_seconds(problem):
    return seconds(forecast_of, problem)


def white_system(problem):
    """B and L, with Y = L L', for one coordinate (eqs. 11.54-55)."""
    r, s = problem.cost.power, problem.cost.noise_variance
    return problem.A.T @ sparse.diags_array(1 - MU * r), problem.A.T @ sparse.diags_array(MU * np.sqrt(r * s))


def series_msd(problem, agents):
    """The MSD of these agents, by summing |L' B'^n e_k|^2."""
    B, L = white_system(problem)
    combine, keep, noise = problem.A.tocsr(), *(X.diagonal() / problem.A.diagonal() for X in (B, L))
    x, total = np.zeros((problem.agents, len(agents))), 0
    x[agents, np.arange(len(agents))] = 1
    for _ in range(150):  # B shrinks squares by some 0.97 a round, and mixing does more
        x = combine @ x
        total = total + np.einsum("k,kc,kc->c", noise**2, x, x)
        x *= keep[:, None]
    return M * total


@section
def dense_theory():
    problem = problem_for(100)
    B, L = (np.kron(matrix.toarray(), np.eye(2 * M)) for matrix in white_system(problem))
    scipy = partial(seconds, linalg.solve_discrete_lyapunov, B, L @ L.T)
    yield compare("exact theory, N=100, white", "s", partial(theory_seconds, problem), "SciPy", scipy)
    for agents, covariances, kind in [(1000, 0, "white"), (1000, 1, "equal"), (200, 200, "non-commuting")]:
        problem = problem_for(agents, covariances=covariances)
        yield Row(f"exact theory, N={agents:,}, {kind} covariances", "s", theory_seconds(problem))


@section
def sampled_theory():
    yield Row("probing, N=300, non-commuting", "s", theory_seconds(problem_for(300, covariances=300)))
    yield Row("probing, N=10,000", "s", theory_seconds(problem_for(10_000)))
    for graph in ("geometric", "random"):
        problem = problem_for(100_000, graph)
        agents = np.random.default_rng(0).choice(problem.agents, CHECKED_AGENTS, replace=False)
        reference = series_msd(problem, agents)
        for thorough in (False, True):
            case, start = f"probing, N=100,000, {graph}{', thorough' * thorough}", time.perf_counter()
            found = forecast_of(problem, thorough=thorough).predictions[0].lyapunov
            yield Row(case, "s", time.perf_counter() - start)
            yield Row("its standard error for the network", "%", 100 * found.error)
            errors = found.msd[agents] / reference - 1
            yield Row(f"its mean error over {CHECKED_AGENTS} agents", "%", 100 * errors.mean())
            yield Row("its rms error per agent", "%", 100 * np.sqrt(np.mean(errors**2)))


@section
def lossy_theory():
    experiment = an.Experiment(network=an.Network("geometric", agents=10_000), links=an.Links(drop=0.1))
    tracemalloc.start()
    yield Row("paths, N=10,000, 10% loss", "s", theory_seconds(resolve(experiment)))
    yield Row("its peak of allocated memory", "GiB", tracemalloc.get_traced_memory()[1] / 2**30)
    tracemalloc.stop()
    msd = an.run(experiment, an.Local()).summary["strategies"]["atc"]["msd"]
    yield Row("its distance from a simulation", "dB", 10 * np.log10(msd["lyapunov"] / msd["measured"]))


@section
def million_theory():
    for strategy in ("atc", "non-cooperative", "centralized"):
        tracemalloc.start()
        problem = problem_for(1_000_000, "random", strategy)
        yield Row(f"theory, N=1,000,000, {strategy}", "s", theory_seconds(problem))
        yield Row("its peak of allocated memory", "GiB", tracemalloc.get_traced_memory()[1] / 2**30)
        tracemalloc.stop()
