"""Agents with a timeout, beside a plain event queue and beside our own rounds. Their speeds differ by up to two."""

from functools import partial

import adaptnet as an
from adaptnet.experiment.problem import resolve
from benchmarks import measure
from benchmarks.baselines import event_queue
from benchmarks.measure import Row, compare, section, summary_of, updates_per_second, whole_run

DIM = 10
LATENCY = 0.002
ROUNDS = {(20, 1): 100_000, (20, 100): 10_000, (10_000, 1): 300, (10_000, 100): 40}  # by agents and trials
UNIT = "million steps/s"


def settings_for(agents, trials, rounds, timeout):
    return dict(
        seed=measure.SEED,
        network=dict(graph="random-regular", agents=agents, degree=6),
        clock=dict(compute=dict(uniform=[0.01, 0.02]), latency=LATENCY, timeout=timeout),
        trials=trials,
        rounds=rounds,
        theory=False,
    )


def steps_per_second(settings):
    run = summary_of(settings, an.Local())
    steps = run["agents"] * run["strategies"]["atc"]["pace"]["mean_steps"]
    return steps * run["trials"] / run["seconds"]["simulation"] / 1e6


def plain_steps_per_second(settings):
    problem = resolve(an.Experiment(**settings))
    speeds = problem.speeds.compute, LATENCY, problem.links.timeout
    return event_queue.run(problem.A, *speeds, DIM, problem.trials, steps=30_000) / 1e6


@section
def timeouts():
    for (agents, trials), rounds in ROUNDS.items():
        for timeout in (0, 0.005):
            settings = settings_for(agents, trials, rounds, timeout)
            case = f"N={agents:,}, {trials} trials, timeout {timeout}"
            ours = partial(steps_per_second, settings)
            yield compare(case, UNIT, ours, "event queue", partial(plain_steps_per_second, settings))
            if trials > 1:
                in_step = partial(updates_per_second, settings | dict(clock=None), an.Local())
                yield compare(case, UNIT, ours, "no clock", in_step)


@section
def long_schedules():
    for agents, rounds in [(20, 300_000), (10_000, 300)]:
        short, long = (whole_run(settings_for(agents, 1, n, 0.005), "--local") for n in (rounds, 10 * rounds))
        case = f"N={agents:,}, {10 * rounds:,} rounds"
        yield Row(case, "s", long[0], "a tenth of them", short[0])
        yield Row(case, "MiB", long[1], "a tenth of them", short[1])
