"""The project's stated goals. Unless a row says otherwise: ATC, M = 10, on the baselines' graph."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

import adaptnet as an
from adaptnet.experiment.problem import resolve
from benchmarks.baselines import numpy_loop, numpy_variants, ray_relay
from benchmarks.measure import (
    ADAPTNET,
    Row,
    command_seconds,
    compare,
    experiment_file,
    seconds,
    section,
    summary_of,
    updates_per_second,
    whole_run,
)

EXAMPLE_11_4 = dict(
    mu=0.002,
    rounds=5000,
    strategies=["atc", "cta", "consensus"],
    network=dict(graph="geometric", agents=20, rule="averaging"),
    cost=dict(complex=True, regressor_power={"uniform": [1, 2]}, noise_variance={"uniform_db": [-25, -15]}),
)


class NumpyLeastSquares(an.Cost):
    dim, minimiser = 10, np.full(10, 10**-0.5)

    def gradient(self, agent, w):
        u = agent.normal(self.dim)
        return u * (-2 * (np.einsum("kmt,kmt->kt", u, 10**-0.5 - w)[:, None] + 0.1 * agent.normal(1)))


def job(graph, trials, rounds, rule="averaging", **more):
    return dict(network=an.Network(graph, rule=rule), trials=trials, rounds=rounds, **more)


def large(agents, rounds=200, trials=1):
    return dict(network=dict(graph="small-world", agents=agents, degree=6), trials=trials, rounds=rounds)


def against_numpy(case, settings, baseline):
    ours = partial(updates_per_second, settings, an.Local())
    return compare(case, "million updates/s", ours, "NumPy", lambda: baseline()[0] / 1e6)


@section
def local():
    sizes = [
        (20, 100, 5000, False),
        (20, 100, 5000, True),
        (20, 1, 50_000, False),
        (10_000, 1, 500, False),
        (100_000, 1, 100, False),
    ]
    for agents, trials, rounds, is_complex in sizes:
        graph = numpy_loop.graph(agents)
        yield against_numpy(
            f"N={agents:,}, trials={trials}{', complex' * is_complex}",
            job(graph, trials, rounds, cost=an.LeastSquares(complex=is_complex)),
            partial(numpy_loop.run, graph, 10, trials, rounds, is_complex),
        )
    graph, rng = numpy_loop.graph(20), np.random.default_rng(0)
    small, X = partial(job, graph, 100, 5000, "metropolis"), rng.standard_normal((2000, 10))
    A, y = resolve(an.Experiment(**small())).A, X.sum(1) + rng.standard_normal(2000)
    size = (A, 10, 100, 5000)
    for case, settings, baseline in [
        ("logistic", dict(cost=an.Logistic()), partial(numpy_variants.logistic, *size)),
        (
            "a table",
            dict(data=an.Data(X, y, intercept=False)),
            partial(numpy_variants.table, A, X, y, 100, 5000),
        ),
        ("30% loss", dict(links=dict(drop=0.3)), partial(numpy_variants.lossy, *size)),
        (
            "gradient tracking",
            dict(strategies=["gradient-tracking"]),
            partial(numpy_variants.gradient_tracking, *size),
        ),
        (
            "a user's NumPy cost",
            dict(cost=NumpyLeastSquares()),
            partial(numpy_loop.run, graph, 10, 100, 5000, False),
        ),
    ]:
        yield against_numpy(f"N=20, trials=100, {case}", small(**settings), baseline)
    lossy, perfect = (
        partial(updates_per_second, small(links=dict(drop=drop)), an.Local()) for drop in (0.3, 0)
    )
    yield compare("N=20, trials=100, 30% loss", "million updates/s", lossy, "perfect links", perfect)


def rounds_per_second(transport, trials=1, **more):
    """With an actor for each of 20 agents."""
    rounds = 8000 if transport == "auto" else 1500
    settings = job(numpy_loop.graph(20), trials, rounds, **more)
    return rounds / summary_of(settings, an.Ray("per-agent", transport=transport))["seconds"]["simulation"]


def beside_a_busy_process(side):
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            return side()
        finally:
            busy.kill()


def seconds_to_first_round():
    """Until that round is done, in a command that has its own Python to start."""
    with experiment_file(large(20, rounds=1)) as path:
        code = "import time; from adaptnet.__main__ import main; from adaptnet.orchestrator.rounds import CurveLog; "
        code += "add = CurveLog.add; CurveLog.add = lambda *given: print(time.time()) or add(*given); main()"
        began = time.time()
        command = [sys.executable, "-c", code, "run", path, "--out", path.with_name("out")]
        return float(subprocess.run(command, check=True, capture_output=True).stdout.split()[0]) - began


@section
def actors():
    graph = numpy_loop.graph(20)
    yield compare(
        "actor per agent, N=20, trials=1",
        "rounds/s",
        partial(rounds_per_second, "auto"),
        "Ray relay",
        partial(ray_relay.rounds_per_second, graph, 200),
        repeats=1,
    )
    with an.keep_actors():
        for transport in ("auto", "zeromq"):
            one = partial(rounds_per_second, transport)
            three = partial(one, strategies=["atc", "cta", "consensus"])
            yield compare(f"`{transport}`, three strategies", "rounds/s", three, "one", one, repeats=2)
            yield compare(
                f"`{transport}`, beside a busy process",
                "rounds/s",
                partial(beside_a_busy_process, one),
                "alone",
                one,
                repeats=2,
            )
    for name, forks in [("20 empty actors", False), ("the same, forked like ours", True)]:
        empty = partial(ray_relay.empty_actors_seconds, 20, forks)
        yield compare(
            "from the command to the first round", "s", seconds_to_first_round, name, empty, repeats=2
        )
    two, threads = (partial(updates_per_second, large(100_000, 1000), on) for on in (an.Ray(2), an.Local()))
    yield compare(
        "two actors, N=100,000, trials=1", "million updates/s", two, "`--local`", threads, repeats=2
    )


@section
def million():
    for options in (["--local"], ["--actors", "2"]):
        took, peak = whole_run(large(10**6), *options)
        yield Row(f"a million agents, 200 rounds, `{' '.join(options)}`: whole process", "s", took)
        yield Row("its peak memory", "MiB", peak)


@section
def ten_million():
    took, peak = whole_run(large(10**7), "--local")
    yield Row("ten million agents, 200 rounds, `--local`: whole process", "s", took)
    yield Row("its peak memory", "MiB", peak)


@section
def growth():
    """A ratio of 0.1 is linear."""

    def time_of(**size):
        return summary_of(large(**size), an.Local())["seconds"]["simulation"]

    for base, key in [
        (dict(agents=10_000, rounds=200), "agents"),
        (dict(agents=100_000, rounds=200), "agents"),
        (dict(agents=100, rounds=1000, trials=100), "rounds"),
        (dict(agents=100, rounds=1000, trials=100), "trials"),
    ]:
        more = partial(time_of, **base | {key: 10 * base[key]})
        yield compare(
            f"{10 * base[key]:,} {key}",
            "s",
            more,
            f"{base[key]:,}",
            partial(time_of, **base),
            repeats=1 if base["agents"] > 10_000 else 3,
        )


@section
def commands():
    yield Row("`adaptnet --help`", "s", min(command_seconds(ADAPTNET, "--help") for _ in range(5)))
    script = partial(command_seconds, sys.executable, "-m", "benchmarks.baselines.example_11_4")
    yield compare(
        "`adaptnet run --local`, Example 11.4",
        "s",
        lambda: whole_run(EXAMPLE_11_4, "--local")[0],
        "NumPy script",
        script,
    )
    with experiment_file(EXAMPLE_11_4) as path, tempfile.TemporaryDirectory() as cache:
        yield Row(
            "`adaptnet theory`, Example 11.4",
            "s",
            min(command_seconds(ADAPTNET, "theory", path) for _ in range(3)),
        )
        first = [ADAPTNET, "run", path, "--local", "--out", path.with_name("out")]
        cold = os.environ | {"NUMBA_CACHE_DIR": cache}
        yield Row(
            "the first run, which compiles",
            "s",
            seconds(subprocess.run, first, env=cold, check=True, capture_output=True),
        )
