"""Every cost, impairment, shape and placement, at sizes and on graphs that the seed draws.

Each cell runs through the API for its speed, and through the command line for its whole time and its memory.
The baseline is the NumPy loop for plain ATC at the same size, so it does less than most cells do.
"""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import adaptnet as an
from adaptnet.experiment.problem import resolve
from benchmarks import measure
from benchmarks.baselines import numpy_variants
from benchmarks.measure import figure, rested, section, updates_per_second, whole_run

IMPAIRMENTS = [
    dict(drop=0.3),
    dict(drop=0.3, burst=5),
    dict(failure=0.3),
    dict(noise_variance=1e-4),
    dict(delay=2),
    dict(quantisation_bits=8),
    dict(participation=0.8),
    dict(events=[dict(start=100, stop=500, absent=[1])]),
]


@dataclass
class Cell:
    case: str
    size: str
    ours: float
    numpy: float
    seconds: float
    peak: float
    HEADER = (
        "| case | N, M, trials | million updates/s | x NumPy | whole CLI, s | peak MiB |\n" + "|---" * 6 + "|"
    )

    def __str__(self):
        numbers = self.ours, self.ours / self.numpy, self.seconds, self.peak
        return f"| {self.case} | {self.size} | {' | '.join(map(figure, numbers))} |"


def near(size, *keys):
    """Within a quarter of `size`, by the seed. The ends of the range of sizes stay as they are."""
    factor = np.random.default_rng([measure.SEED, size, *keys]).uniform(0.75, 1.25)
    return size if size in (1, 4, 1000, 10**6) else round(size * factor)


def cell(case, agents=40, dim=10, trials=64, actors=0, network=None, cost=None, **more):
    agents, dim, trials = near(agents, 0), near(dim, 1), near(trials, 2)
    rounds = int(np.clip(1e8 // (agents * dim * trials), 20, 1500 if actors else 50_000))
    network = dict(agents=agents) | (network or dict(graph="small-world", degree=min(6, agents - 2)))
    settings = dict(
        seed=measure.SEED, trials=trials, rounds=rounds, mu=min(0.01, 0.1 / dim), network=network, **more
    )
    settings["cost"] = (cost or {}) | ({} if "data" in more else dict(dim=dim))
    on, options = (an.Ray(actors), ["--actors", actors]) if actors else (an.Local(), ["--local"])
    ours = max(
        rested(partial(updates_per_second, settings, on))
        for _ in range(1 if actors or agents > 50_000 else 2)
    )
    with np.errstate(all="ignore"):  # its step size is fixed
        numpy = numpy_variants.least_squares(
            resolve(an.Experiment(**settings)).A, dim, trials, max(5, rounds // 4)
        )[0]
    return Cell(case, f"{agents:,}, {dim:,}, {trials:,}", ours, numpy / 1e6, *whole_run(settings, *options))


@section
def costs():
    dim, rng = near(10, 1), np.random.default_rng(measure.SEED)
    yield cell("complex", cost=dict(complex=True))
    yield cell("full covariance", cost=dict(regressor_covariance=np.cov(rng.normal(size=(dim, 50))).tolist()))
    yield cell("drift", cost=dict(drift=1e-6))
    yield cell("logistic", cost=dict(kind="logistic"))
    with tempfile.TemporaryDirectory() as folder:
        X = rng.normal(size=(near(5000), dim - 1))
        np.save(path := Path(folder, "table.npy"), np.c_[X, X.sum(1) + rng.normal(size=len(X)) > 0])
        for kind in ("least-squares", "logistic"):
            yield cell(f"a table, {kind}", cost=dict(kind=kind), data=dict(file=str(path)))


@section
def links():
    for impairment in IMPAIRMENTS:
        yield cell(", ".join(impairment), links=impairment)
    yield cell("drop", agents=10_000, trials=1, links=IMPAIRMENTS[0])
    yield cell("gossip", network=dict(graph="torus", rule="gossip"))
    yield cell("one-peer exponential", network=dict(graph="one-peer-exponential"))


@section
def shapes():
    for agents, dim, trials in [
        (4, 1, 1),
        (4, 1000, 1),
        (4, 1, 1000),
        (30, 1000, 30),
        (30, 10, 5),
        (3000, 1, 1),
        (3000, 10, 100),
        (100_000, 3, 4),
    ]:
        yield cell("sparse", agents, dim, trials)
    for graph, agents, trials in [
        ("star", 3000, 1),
        ("scale-free", 30_000, 1),
        ("scale-free", 300, 100),
        ("complete", 200, 100),
        ("complete", 800, 1),
    ]:
        yield cell(graph, agents, 10, trials, network=dict(graph=graph))


@section
def placements():
    for actors, agents, trials in [
        (2, 40, 1),
        (2, 40, 100),
        (3, 3000, 30),
        ("per-agent", 4, 1),
        ("per-agent", 16, 1000),
    ]:
        yield cell(f"`--actors {actors}`", agents, 10, trials, actors)
