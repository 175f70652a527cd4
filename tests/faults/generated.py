"""Random valid experiments that combine every feature, each held against a run six times as long.

A new feature belongs in `draw`. `make faults` checks a thousand experiments, and `make test` a few dozen.
"""

import argparse
import json
import random
import sys
import traceback
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import adaptnet as an
from adaptnet.experiment.problem import resolve
from adaptnet.experiment.settings.per_strategy import recursion_of
from adaptnet.experiment.settings.sweep import given

LONGER = 6
MOST_DISAGREEING = 0.005
MOST_WITHOUT_THEORY = 0.05  # of the runs that ask for one, and whose step is smooth
NO_FAULT = "(within the interval of the longer run) "


class Momentum(an.Strategy):
    def __init__(self, beta):
        self.beta = beta

    def init(self, agent, w):
        return dict(w=w, velocity=0 * w)

    def step(self, agent, w, velocity):
        velocity = self.beta * velocity + (1 - self.beta) * agent.gradient(w)
        return dict(w=agent.combine(w - agent.mu * velocity), velocity=velocity)


class Doubled(an.ATC):
    def step(self, agent, w):
        return dict(w=agent.combine(w - 2 * agent.mu * agent.gradient(w)))


class FarStart(an.CTA):
    def init(self, agent, w):
        return dict(w=w + 100)


class Normalised(an.Strategy):
    def step(self, agent, w):
        gradient = agent.gradient(w)
        return dict(w=agent.combine(w - agent.mu * gradient / np.sqrt(1 + agent.squared_norm(gradient))))


class ByLinks(an.Strategy):
    def step(self, agent, w):
        values, _ = agent.neighbours(w - agent.mu * agent.gradient(w))
        return dict(w=agent.sum_links(agent.weights * values))


class Robust(an.Cost):
    """Huber's loss or, with a tiny `delta`, nearly the sign of the error."""

    def __init__(self, dim, delta, spread):
        self.dim, self.delta, self.spread = dim, delta, spread

    def gradient(self, agent, w):
        u, noise = agent.normal(self.dim), 0.3 * agent.normal(1)
        residual = (u * (1 + self.spread * agent.id - w)).sum(axis=1, keepdims=True) + noise
        return -u * np.clip(residual, -self.delta, self.delta) / min(1, self.delta)


def draw_network(rng, agents):
    plain = dict(graph=rng.choice(["ring", "path", "star", "complete", "geometric", "erdos-renyi", "tree"]))
    rules = ["metropolis"] * 6 + ["averaging", "relative-degree", "hastings", "relative-variance", "gossip"]
    kinds = [plain | dict(rule=rng.choice(rules))] * 7 + [
        dict(graph=rng.choice(["ring", "erdos-renyi"]), directed=True),
        dict(graph="one-peer-exponential"),
        dict(sequence=["ring", "star"]),
    ]
    groups = dict(groups=[str(k % 2) for k in range(agents)]) if rng.random() < 0.3 else {}
    return rng.choice(kinds) | dict(agents=agents) | groups


def draw_cost(rng, agents):
    dim, arrays = rng.choice([1, 1, 2, 3, 5]), np.random.default_rng(rng.getrandbits(32))
    kind = rng.choices(["stream", "logistic", "table", "own"], [12, 2, 4, 1])[0]
    if kind == "logistic":
        return dict(cost=dict(kind="logistic", dim=dim, rho=rng.choice([0.3, 1])))
    if kind == "own":
        return dict(cost=Robust(dim, delta=rng.choice([1e-9, 1]), spread=rng.choice([0, 0.1])))
    if kind == "table":
        X = arrays.standard_t(rng.choice([3, 30]), (rng.choice([60, 300]), dim))
        y = X @ arrays.normal(size=dim) + arrays.normal(size=len(X))
        cost = dict(kind="logistic", rho=0.3) if rng.random() < 0.4 else dict(rho=rng.choice([0, 0.1]))
        split = rng.choice(["iid", "iid", "sorted", {"dirichlet": 1}])
        options = dict(split=split, batch=rng.choice([1, 1, 4]), held_out=rng.choice([0, 0.2]))
        options["order"] = "file" if rng.random() < 0.15 else "random"
        return dict(cost=cost, data=an.Data(X, y > 0 if "kind" in cost else y, **options))
    root = arrays.normal(size=(agents, dim, dim)) / np.sqrt(dim)
    extras = [
        (0.2, dict(complex=True)),
        (0.3, dict(noise_variance=rng.choice([{"uniform_db": [-30, -10]}, 0.1, 0]))),
        (0.2, dict(regressor_power={"uniform": [0.5, 2]})),
        (0.15, dict(regressor_covariance=root @ root.swapaxes(1, 2) / 2 + 0.5 * np.eye(dim))),
        (0.25, dict(model=1 + rng.choice([0.1, 1]) * arrays.normal(size=(agents, dim)))),
        (0.05, dict(group_models="random")),
        (0.1, dict(regressors=dict(ar=rng.choice([0, 0.5, -0.7])))),
        (0.1, dict(impulses=dict(chance=0.05, variance=rng.choice([1, 20])))),
        (0.08, dict(drift=rng.choice([1e-6, 1e-4]))),
        (0.08, dict(jump=dict(round=rng.randint(20, 250), size=rng.choice([1, 100])))),
    ]
    return dict(cost=dict(dim=dim) | some_of(rng, extras))


def draw_links(rng):
    start = rng.randint(10, 150)
    event = rng.choice([dict(absent=[1]), dict(split=[0, 1]), dict(cut=[[0, 1]])])
    stop = dict(stop=start + rng.randint(10, 120)) if rng.random() < 0.8 else {}
    impairments = [
        (0.4, dict(drop=rng.choice([0.05, {"uniform": [0, 0.5]}]))),
        (0.08, dict(drop=0.3, burst=5)),
        (0.12, dict(failure=0.2)),
        (0.2, dict(noise_variance=1e-5)),
        (0.2, dict(delay=rng.choice([1, {"uniform": [0, 3]}]))),
        (0.12, dict(quantisation_bits=rng.choice([4, 10]))),
        (0.12, dict(participation=0.7)),
        (0.15, dict(events=[dict(start=start) | stop | event])),
    ]
    return some_of(rng, impairments) if rng.random() < 0.6 else {}


def draw_strategy(rng):
    update = rng.choice(
        [
            dict(update="nlms", mu=rng.choice([0.1, 0.5])),
            dict(update=dict(name="rls", forgetting=0.97), mu=1),
            *(dict(update=name) for name in ("sign", "huber", "prox-l1", "adam")),
            dict(update=dict(name="momentum", beta=0.5)),
            dict(update=["huber", "prox-l1"]),
        ]
    )
    combiners = ["median", "trimmed-mean", dict(name="clipped", radius=0.2)]
    settings = [
        (0.25, update),
        (0.12, dict(combiner=rng.choice(combiners))),
        (0.1, dict(rule=rng.choice(["averaging", "metropolis", "hastings", "gossip"]))),
        (0.08, dict(mu=0.03)),
        (0.02, dict(mu_decay=dict(after=20))),
    ]
    return dict(name=draw_class(rng)) | some_of(rng, settings)


def draw_class(rng):
    return rng.choice(
        [
            *["atc", "cta", "consensus"] * 3,
            *["non-cooperative", "centralized", "exact-diffusion", "extra", "gradient-tracking", "push-sum"],
            *["adaptive-atc", an.General("A", "I", "A"), an.LocalSteps(3)],
            an.CHOCO(rng.choice(["top-k", "random-k", "quantise"])),
            *[Momentum(rng.choice([0.5, 0.9])), Doubled(), FarStart(), Normalised()],
            *[an.Multitask(rng.choice([0.1, 1])), an.ADMM(rng.choice([1, 10])), ByLinks()],
        ]
    )


def from_a_link_table(experiment, folder):
    """The same network from a file, whose columns give its links' delivery and latency."""
    rng, graph = random.Random(experiment.seed), resolve(experiment).graph
    rows = [f"{l},{k},{rng.uniform(0.6, 1):.2f},{rng.randint(1, 50)}" for l, k in zip(*graph.links.nonzero())]
    (file := Path(folder, "links.csv")).write_text("\n".join(["from,to,prr,ms", *rows]))
    network = {key: getattr(experiment.network, key) for key in ("rule", "groups")}
    changes = dict(
        network=network | dict(file=file, directed=graph.directed),
        links=dict(experiment.links) | dict(drop=0, burst=0, delivery=dict(attribute="prr")),
        clock=experiment.clock
        and dict(experiment.clock) | dict(latency=dict(attribute="ms", scale=1e-3, default=0.01)),
    )
    return an.Experiment(**dict(experiment) | changes)


def some_of(rng, options):
    """Each with its own chance."""
    return {
        key: value for chance, option in options if rng.random() < chance for key, value in option.items()
    }


def draw(seed):
    """Features that exclude each other are refused by name, and drawn again."""
    rng = random.Random(seed)
    while True:
        agents, mu = rng.randint(2, 8), rng.choices([0.02, 0.05, 0.12, 0.3], [4, 8, 2, 1])[0]
        options = [
            (0.03, dict(mu_decay=dict(after=20))),
            (0.1, dict(clock=dict(latency=0.01, compute=0.002, straggler_chance=0.1))),
            (0.1, dict(theory=False)),
            (0.12, dict(initial=rng.choice([1, -30, dict(normal=2)]))),
            (0.3, dict(rounds=rng.choice([300, 1000, 3000]))),
        ]
        try:
            experiment = an.Experiment(
                network=draw_network(rng, agents),
                links=draw_links(rng),
                strategies=[draw_strategy(rng) for _ in range(rng.choice([1, 1, 1, 2]))],
                mu=rng.choice([mu, mu, {"uniform": [mu / 2, mu]}]),
                trials=rng.choice([1, 1, 3, 10, 40]),
                seed=seed,
                **draw_cost(rng, agents),
                **some_of(rng, options),
            )
            resolve(experiment)
        except an.InputError:
            continue
        return with_later_features(experiment, rng)


def with_later_features(experiment, rng):
    base = dict(
        graph="base",
        agents=experiment.network.agents,
        degree=rng.choice([1, 2]),
        groups=experiment.network.groups,
    )
    changes = some_of(rng, [(0.2, dict(target_db=-20)), (0.05, dict(network=base))])
    peers = base | dict(graph="random-peers", degree=2, period=rng.choice([5, 64]))
    changes |= some_of(rng, [(0.04, dict(network=peers))])
    experiment = changed_if_valid(experiment, changes)
    clock = dict(
        compute=rng.choice([0.01, {"uniform": [0.01, 0.05]}]),
        latency=rng.choice([0, 0.004, 0.05]),
        timeout=rng.choice([0, 0.01, 1]),
        straggler_chance=rng.choice([0, 0.05]),
        uplink=rng.choice([None, 1e4]),
    )
    attack = dict(agents=[0], kind=rng.choice(["constant", "noise", "sign-flip", "dissensus"]), size=0.5)
    strategies = [*experiment.strategies[1:], rng.choice(["robust-tracking", "all-reduce"])]
    options = [(0.15, dict(clock=clock)), (0.05, dict(attack=attack)), (0.06, dict(strategies=strategies))]
    return changed_if_valid(experiment, some_of(rng, options))


def changed_if_valid(experiment, changes):
    with suppress(an.InputError):
        return resolve(an.Experiment(**given(experiment) | changes)).experiment
    return experiment


def decibels(curve, last_share):
    """The mean of this much of the curve's end. Below the floor, rounding decides."""
    with np.errstate(all="ignore"):
        return 10 * np.log10(curve[-int(last_share * len(curve)) :].mean() + 1e-24 * curve[0] + 1e-300)


def faults_of(one, long_one, metric, curve, long_curve, is_auto):
    """Of one strategy's summary, given a curve of it, and the same two of the longer run."""
    level, later = one[metric], decibels(long_curve, 1 / 2)
    if level["measured"] is not None:
        floor = 1e-24 * long_curve[0] + 1e-300
        measured, low, high = (10 * np.log10(level[key] + floor) for key in ("measured", "low", "high"))
        if not (abs(measured - later) <= 1 or low <= later <= high):
            # The longer run is a sample too, and one rare burst may carry its mean.
            other = long_one[metric]
            is_covered = other["measured"] is not None and other["low"] <= level["measured"] <= other["high"]
            settled = f"{metric} settled at {measured:.2f} dB ({low:.2f} to {high:.2f})"
            yield f"{NO_FAULT * is_covered}{settled}, and went on to {later:.2f}"
    if metric != "msd":
        return
    if one["stable"] and (one["verdict"] == "diverged" or not long_curve[-1] < 1e6 * curve.max() + 1e-300):
        yield "it is called stable, and diverges"
    if is_auto and one["verdict"] == "unsettled" and one["stable"] is not False:
        ends = [decibels(curve[: len(curve) // 2], 1 / 2), decibels(curve, 1 / 4), later]
        if np.ptp(ends) < 0.02:
            yield f"it is called unsettled, and stays at {later:.2f} dB"


def is_smooth(experiment, strategy):
    """And its weights are not learned, and its agents are honest and in step."""
    if experiment.attack or (experiment.clock and experiment.clock.timeout is not None):
        return False
    recursion = recursion_of(strategy)
    has_kinks = recursion.combiner or {"sign", "prox-l1"} & {update.name for update in recursion.updates}
    has_kinks = has_kinks or getattr(experiment.cost, "delta", 1) < 1
    return not (has_kinks or strategy.name in ("choco", "adaptive-atc"))


def check(seed):
    """Each strategy's verdict, and the faults that were found."""
    with warnings.catch_warnings(action="error", category=RuntimeWarning), TemporaryDirectory() as folder:
        experiment = draw(seed)
        if seed % 10 == 9 and not experiment.links.delay:
            experiment = from_a_link_table(experiment, folder)
        result = an.run(experiment, an.Local())
        json.dumps(result.summary, allow_nan=False)
        longer = dict(rounds=LONGER * result.summary["rounds"], theory=False)
        long, text = an.run(experiment.model_copy(update=longer), an.Local()), " ".join(repr(result).split())
        data, long_data = result.data, long.data
    verdicts, faults = [], []
    for strategy, (label, one) in zip(experiment.strategies, result.summary["strategies"].items()):
        verdicts.append(one["verdict"])
        if experiment.theory and is_smooth(experiment, strategy):
            verdicts += ["smooth"] + ["smooth, with no theory"] * (one["verdict"] == "no-theory")
        found = []
        if "theory failed" in (one["note"] or ""):
            found.append(one["note"])
        if one["verdict"] != "agrees" and not (one["reason"] and one["reason"][:25] in text):
            found.append("its verdict has no reason")
        for metric in ("msd", "msd_own") if one["msd_own"] else ("msd",):
            curves = (run[metric].sel(strategy=label).values for run in (data, long_data))
            found += faults_of(
                one, long.summary["strategies"][label], metric, *curves, is_auto=experiment.rounds == "auto"
            )
        faults += [f"{label}: {fault}" for fault in found]
    return verdicts, faults


def outcome_of(seed):
    try:
        return check(seed)
    except Exception:
        return ["traceback"], [traceback.format_exc()]


def campaign(first, count, jobs):
    """Prints each fault, and gives whether there was none."""
    tally, seeds = Counter(), range(first, first + count)
    with ProcessPoolExecutor(jobs) as pool:
        for seed, (verdicts, faults) in zip(seeds, pool.map(outcome_of, seeds)):
            tally.update(
                verdicts + ["missed by chance" if NO_FAULT in fault else "FAULTS" for fault in faults]
            )
            for line in faults + ["it disagrees"] * verdicts.count("disagrees"):
                print(f"seed {seed}: {line}", flush=True)
    print(dict(tally))
    is_covered = tally["smooth, with no theory"] <= MOST_WITHOUT_THEORY * tally["smooth"]
    return is_covered and not tally["FAULTS"] and tally["disagrees"] <= MOST_DISAGREEING * count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option, default in dict(first=0, count=1000, jobs=1).items():
        parser.add_argument(f"--{option}", type=int, default=default)
    sys.exit(not campaign(**vars(parser.parse_args())))
