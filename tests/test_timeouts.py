"""Agents that go at their own pace: against a plain event-queue simulator, the waiting run, and the theory."""

from functools import cache

import event_queue
import numpy as np
from cases import small, strategy_of
from hypothesis import given, settings
from hypothesis import strategies as st

import adaptnet as an
from adaptnet.experiment.problem import resolve

MS = 10**6
SIZE = 24  # bytes in a message of three numbers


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


def random_case(seed):
    """Few distinct times, so that many events tie."""
    rng = np.random.default_rng(seed)

    def one_of(*values):
        return values[rng.integers(len(values))]

    agents = int(rng.integers(3, 9))
    name = one_of(*event_queue.STEPS)
    network = one_of(
        dict(graph="geometric", rule="metropolis"),
        dict(graph="star"),
        dict(graph="erdos-renyi", directed=True) if name != "gradient-tracking" else dict(graph="path"),
        dict(graph="one-peer-exponential") if name != "robust-tracking" else dict(graph="ring"),
    )
    plain = dict(
        compute=rng.choice([1, 2, 3, 20], agents) * MS + rng.integers(MS, size=agents) * one_of(0, 1),
        latency=rng.choice([0, 1, 7], (agents, agents)) * MS * one_of(0, 1, 1),
        timeout=one_of(0, 0, 1, 4, 50) * MS,
        straggler_chance=one_of(0, 0.1),
        transfer=one_of(0, 0, 1, 3) * MS,
        upload=one_of(0, 0, 1) * MS,
        download=one_of(0, 0, 1) * MS,
        drop=one_of(0, 0.3),
        failure=one_of(0, 0, 0.2),
        participation=one_of(1, 1, 0.7),
    )
    burst = one_of(0, 4) if plain["drop"] else 0
    has_events = one_of(False, True)
    speeds = dict(bandwidth="transfer", uplink="upload", downlink="download")
    clock = {key: SIZE * 1e9 / plain[time] for key, time in speeds.items() if plain[time]}
    clock |= {key: np.array(plain[key] / 1e9).tolist() for key in ("compute", "latency", "timeout")}
    links = {key: plain[key] for key in ("drop", "failure", "participation")} | dict(burst=burst)
    events = [dict(start=6, stop=20, absent=[1]), dict(start=11, stop=31, split=[0])]
    decays = one_of(False, False, True)
    experiment = small(
        network=network | dict(agents=agents),
        strategies=[an.General("A", "I", "A") if name == "general" else name],
        clock=clock | dict(straggler_chance=plain["straggler_chance"]),
        links=links | dict(events=events if has_events else []),
        mu={"uniform": [0.005, 0.02]},
        mu_decay=dict(after=10) if decays else None,
        initial=dict(normal=1),
        trials=one_of(1, 2),
        rounds=60,
        seed=seed,
        theory=False,
    )
    problem = resolve(experiment)
    apart = [pair for k in range(agents) for pair in ((0, k), (k, 0))]
    step, ranks = event_queue.STEPS[name]
    simulator = event_queue.Simulator(
        step,
        [A.toarray() for A in problem.phases],
        gradients_of(problem),
        problem.initial[..., None].repeat(problem.trials, -1),
        problem.mu,
        seed,
        round(problem.round_seconds * 1e9),
        decay=(lambda step: 1 / (1 + step / 10)) if decays else None,
        ranks=ranks,
        renewal=1 / (burst * 0.7) if burst else 1,
        events=[(5, 19, [1], []), (10, 30, [], apart)] if has_events else [],
        **plain,
    )
    return experiment, simulator


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 2**40), st.sampled_from([None, 1, 7]))
def test_it_does_what_a_plain_event_queue_does(seed, window):
    experiment, simulator = random_case(seed)
    result = an.run(experiment, an.Local(window))
    data, one = result.data.isel(strategy=0), strategy_of(result)
    path = np.array([simulator.run(until=i * simulator.round) for i in range(1, 61)])
    np.testing.assert_allclose(data.w.transpose("agent", "dim", "trial"), path[-1], rtol=1e-12, atol=1e-12)
    msd = np.sum((path - data.w_star.values[:, None]) ** 2, axis=2).mean(axis=(1, 2))
    np.testing.assert_allclose(data.msd, msd, rtol=1e-11)
    agents = simulator.agents
    assert data.agent_steps.values.tolist() == [agent.steps for agent in agents]
    assert (one["messages"], one["delivered"]) == (simulator.sent, simulator.delivered)
    assert data.bytes_sent[-1] == one["bytes"] == SIZE * simulator.sent
    unfinished = [60 * simulator.round - agent.waiting[0] if agent.waiting else 0 for agent in agents]
    np.testing.assert_allclose(
        1e9 * data.agent_waiting_seconds, np.add([a.waited for a in agents], unfinished)
    )
    ages = [np.mean(agent.ages) if agent.ages else np.nan for agent in agents]
    np.testing.assert_allclose(1e9 * data.agent_message_age, ages)
