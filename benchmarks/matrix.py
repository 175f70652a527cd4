"""Every cost, impairment, shape and placement, at sizes and on graphs that the seed draws.

Each cell runs through the API for its speed, and through the command line for its whole time and its memory.
The baseline is a NumPy script of the same job.
"""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import adaptnet as an
from adaptnet.experiment.problem import resolve
from benchmarks import measure
from benchmarks.baselines import numpy_filters, numpy_links, numpy_variants
from benchmarks.measure import figure, rested, section, updates_per_second, whole_run

IMPAIRMENTS = {
    "drop": (dict(drop=0.3), numpy_links.drop),
    "bursts": (dict(drop=0.3, burst=5), numpy_links.burst),
    "failure": (dict(failure=0.3), numpy_links.failure),
    "participation": (dict(participation=0.8), numpy_links.participation),
    "delay of 2": (dict(delay=2), numpy_links.delay),
    "delay of 50": (dict(delay=50), numpy_links.delay),
    "quantisation": (dict(quantisation_bits=8), numpy_links.quantisation),
    "link noise": (dict(noise_variance=1e-4), numpy_links.link_noise),
    "an event": (dict(events=[dict(start=100, stop=500, absent=[1])]), numpy_variants.least_squares),
}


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


def cell(
    case,
    script=numpy_variants.least_squares,
    agents=40,
    dim=10,
    trials=64,
    actors=0,
    network=None,
    cost=None,
    **more,
):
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
    problem = resolve(an.Experiment(**settings))
    weights = problem.phases if script is numpy_links.cycling else problem.A
    with np.errstate(all="ignore"):  # its step size is fixed
        numpy = max(script(weights, dim, trials, max(5, rounds // 8))[0] for _ in range(2))
    return Cell(case, f"{agents:,}, {dim:,}, {trials:,}", ours, numpy / 1e6, *whole_run(settings, *options))


@section
def costs():
    dim, rng = near(10, 1), np.random.default_rng(measure.SEED)
    covariance = np.cov(rng.normal(size=(dim, 50))).tolist()
    yield cell("complex", numpy_links.complex_data, cost=dict(complex=True))
    yield cell("full covariance", numpy_links.full_covariance, cost=dict(regressor_covariance=covariance))
    yield cell("drift", numpy_links.drift, cost=dict(drift=1e-6))
    yield cell("delay line", numpy_links.delay_line, cost=dict(regressors=dict(ar=0.8)))
    yield cell("impulses", numpy_links.impulses, cost=dict(impulses=dict(chance=0.01, variance=100)))
    yield cell("logistic", numpy_variants.logistic, cost=dict(kind="logistic"))
    with tempfile.TemporaryDirectory() as folder:
        X = rng.normal(size=(near(5000), dim))
        y = X.sum(1) + rng.normal(size=len(X))
        np.save(path := Path(folder, "table.npy"), np.c_[X, y])
        data = dict(file=str(path), intercept=False)
        yield cell("a table", lambda A, _, *sizes: numpy_variants.table(A, X, y, *sizes), data=data)


@section
def links():
    for agents, trials in [(40, 64), (10_000, 1)]:
        yield cell("perfect links", agents=agents, trials=trials)
        for case, (links, script) in IMPAIRMENTS.items():
            yield cell(case, script, agents, trials=trials, links=links)
    yield cell("an attack", numpy_links.attack, attack=dict(agents=[1], kind="sign-flip"))
    yield cell("gossip", numpy_links.gossip, network=dict(graph="torus", rule="gossip"))
    for graph in ("one-peer-exponential", "random-peers", "base"):
        yield cell(graph, numpy_links.cycling, network=dict(graph=graph))


@section
def strategies():
    """One of each kind. `filters` has them all, through the API."""
    for case, script, settings in [
        ("gradient tracking", numpy_variants.gradient_tracking, dict(name="gradient-tracking")),
        ("ADMM", numpy_filters.admm, dict(name="admm")),
        ("RLS", numpy_filters.rls, dict(name="atc", update="rls")),
        ("median", numpy_filters.median, dict(name="atc", combiner="median")),
    ]:
        yield cell(case, script, strategies=[settings])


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
        yield cell("sparse", agents=agents, dim=dim, trials=trials)
    for graph, agents, trials in [
        ("star", 3000, 1),
        ("scale-free", 30_000, 1),
        ("scale-free", 300, 100),
        ("complete", 200, 100),
        ("complete", 800, 1),
    ]:
        yield cell(graph, agents=agents, trials=trials, network=dict(graph=graph))


@section
def placements():
    for actors, agents, trials in [
        (2, 40, 1),
        (2, 40, 100),
        (3, 3000, 30),
        ("per-agent", 4, 1),
        ("per-agent", 16, 1000),
    ]:
        yield cell(f"`--actors {actors}`", agents=agents, trials=trials, actors=actors)
