"""Agents that go at their own pace: against a plain event-queue simulator, the waiting run, and the theory."""

import event_queue
import numpy as np
import pytest
from cases import gradients_of, run_local, small, strategy_of
from hypothesis import given, settings
from hypothesis import strategies as st

import adaptnet as an
from adaptnet.experiment.problem import resolve

MS = 10**6
SIZE = 24  # bytes in a message of three numbers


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


UNEVEN = dict(compute={"uniform": [0.01, 0.03]}, latency=0.004, timeout=0.01, straggler_chance=0.05)
ONE_SLOW = dict(compute=[0.2] + 15 * [0.01], latency=0.001)
MODELS = np.random.default_rng(0).normal(size=(6, 3))


class Wobbly(an.Strategy):
    """Its copy keeps it from being compiled."""

    def step(self, agent, w):
        jitter = 1e-3 * agent.normal(1) / (1 + agent.round)
        return dict(w=agent.combine(w - agent.mu * agent.gradient(np.nan_to_num(w.copy(order="F")))) + jitter)


class Bowl(an.Cost):
    dim = 2

    def gradient(self, agent, w):
        return w - 1 + agent.normal(2) / (1 + agent.round)


@pytest.mark.parametrize(
    "changes",
    [
        dict(
            strategies=["atc", "cta", "gradient-tracking", "robust-tracking", "all-reduce", an.LocalSteps(2)]
        ),
        dict(strategies=["push-sum", "atc"], trials=3),  # messages of several widths
        dict(
            strategies=[
                an.ATC(update="nlms", combiner="median"),
                "adaptive-atc",
                an.CHOCO("random-k"),
                Wobbly(),
            ]
        ),
        dict(cost=dict(complex=True, impulses=dict(chance=0.1, variance=1)), links=dict(quantisation_bits=6)),
        dict(
            cost=an.Logistic(dim=3),
            links=dict(noise_variance=1e-3),
            attack=dict(agents=[2], kind="dissensus"),
        ),
        dict(cost=Bowl(), network=dict(graph="random-peers", agents=6, degree=2), mu_decay=dict(after=5)),
        dict(cost={}, data=an.Data(MODELS.repeat(5, 0), np.arange(30.0), batch=2)),
    ],
)
def test_agents_of_one_speed_that_never_time_out_go_in_step(changes):
    changes = dict(network=dict(graph="geometric", agents=6)) | changes
    own_pace, in_step = (
        run_local(small(clock=dict(compute=0.01, **more), theory=False, **changes))
        for more in (dict(timeout=1), {})
    )
    for i, steps in enumerate(own_pace.data.agent_steps.values[:, 0]):
        expected = in_step if steps == 40 else run_local(small(rounds=int(steps), theory=False, **changes))
        np.testing.assert_allclose(own_pace.data.w[i], expected.data.w[i], rtol=1e-12, atol=1e-14)


def test_not_waiting_for_a_slow_agent_reaches_the_target_five_times_sooner_as_predicted():
    def result(**more):
        network = dict(graph="geometric", agents=16)
        return run_local(small(network=network, clock=ONE_SLOW | more, target_db=-25, trials=200, rounds=600))

    waiting, hurrying = result(), result(timeout=0)
    seconds = [strategy_of(one)["seconds_to_target"]["measured"] for one in (waiting, hurrying)]
    assert seconds[0] >= 5 * seconds[1]
    data = hurrying.data.isel(strategy=0)
    assert (abs(data.msd - data.msd_exact) <= 4 * data.msd_stderr).all()
    assert data.agent_steps.values.tolist() == [30] + 15 * [600] and not data.agent_waiting_seconds.any()
    assert hurrying.plot().get_xlabel() == "simulated seconds"


@pytest.mark.parametrize(
    "changes",
    [
        dict(strategies=["cta"], links=dict(drop=0.3, participation=0.8), cost=dict(model=MODELS)),
        dict(strategies=[an.General("A", "I", "A")], cost=dict(dim=2, complex=True), initial=dict(normal=1)),
        dict(strategies=["robust-tracking"], links=dict(drop=0.3, burst=3), cost=dict(model=MODELS)),
        dict(strategies=[an.LocalSteps(2, update="momentum", mu=0.002)], cost=dict(dim=2)),
        dict(network=dict(graph="one-peer", agents=6), mu_decay=dict(after=30)),
        dict(strategies=["all-reduce"], cost={}, data=an.Data(MODELS.repeat(5, 0), np.arange(30.0) / 30)),
        dict(links=dict(events=[dict(start=20, stop=60, absent=[1])]), cost=dict(model=MODELS)),
    ],
)
def test_the_theory_follows_the_schedule(changes):
    data = run_local(small(clock=UNEVEN, mu=0.03, trials=2000, rounds=120, **changes)).data
    late = data.isel(round=slice(5, None, 10))
    assert (abs(late.msd - late.msd_exact) <= 4 * late.msd_stderr + 1e-12).all()


def test_fast_agents_pull_the_limit_their_way_but_not_that_of_robust_tracking():
    clock = dict(compute=[0.01, 0.01, 0.05, 0.05, 0.05, 0.05], timeout=0, latency=0.002)
    strategies = ["atc", "robust-tracking"]
    result = run_local(
        small(clock=clock, cost=dict(model=MODELS), strategies=strategies, trials=400, rounds=4000)
    )
    assert strategy_of(result)["reference"] == "pooled" and "Fast agents" in repr(result)
    np.testing.assert_allclose(result.data.w_star[0], MODELS.mean(0))
    errors = (result.data.w.mean("agent") - result.data.w_star).values
    scores = abs(errors.mean(1)) / (errors.std(1) / np.sqrt(400))
    assert scores[0].max() > 20 and scores[1].max() < 4


def test_seconds_are_the_length_of_a_run():
    experiment = small(clock=dict(compute=0.25, latency=0.25, timeout=1, seconds=10), rounds="auto")
    for result in (run_local(experiment), an.predict(experiment)):
        one = strategy_of(result)
        assert (result.summary["rounds"], result.summary["round_seconds"], one["simulated_seconds"]) == (
            20,
            0.5,
            10,
        )
        assert one["pace"] == dict(fewest_steps=20, mean_steps=20, most_steps=20, waiting=0.5, age=0.25)


def test_a_schedule_is_the_same_in_pieces_of_any_length(monkeypatch):
    experiment = small(clock=UNEVEN | dict(latency=0.3), links=dict(drop=0.2), rounds=300, theory=False)
    whole = run_local(experiment).data
    monkeypatch.setattr("adaptnet.clock.scheduler.PIECE", 200)
    for name, values in run_local(experiment).data.items():
        np.testing.assert_array_equal(values, whole[name])


def test_a_stored_run_opens_and_has_a_report(tmp_path):
    an.run(small(clock=UNEVEN, attack=dict(agents=[1])), an.Local(), out=tmp_path)
    assert an.load_result(tmp_path).data.agent_steps.min() > 0
    page = an.report(tmp_path).read_text()
    assert "time waiting" in page and "at its own pace" in page


class Counting(an.ATC):
    def init(self, agent, w):
        return dict(w=w, count=0)

    def step(self, agent, w, count):
        return super().step(agent, w) | dict(count=count + 1)


class Alternating(an.ATC):
    def step(self, agent, w):
        return super().step(agent, w if agent.round % 2 else 0.9 * w)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(clock=dict(timeout=0)), "zero seconds"),
        (dict(clock=dict(timeout=1, latency=1, compute=[1, 1, 0, 1, 1, 1])), "agent 2 could take"),
        (dict(clock=dict(timeout=-1)), "clock.timeout"),
        (dict(clock=dict(seconds=1), rounds="auto"), "with clock.timeout"),
        (dict(clock=UNEVEN | dict(seconds=1)), "both given"),
        (dict(clock=UNEVEN | dict(seconds=1e9), rounds="auto"), "Give fewer seconds"),
        (dict(links=dict(delay=1)), "Use clock.latency"),
        (dict(network=dict(graph="ring", rule="gossip")), "gossip"),
        (dict(cost=dict(drift=1e-6)), "cost.drift"),
        (dict(cost=dict(regressors=dict(ar=0.5))), "delay line"),
        (dict(cost={}, data=an.Data(MODELS, np.arange(6.0), order="file")), "data.order"),
        (dict(strategies=[Counting()]), "one count for all agents"),
        (dict(strategies=[Alternating()]), "np.where"),
        (dict(network="one-peer", strategies=[an.ATC(combiner="median")]), "fixed network"),
    ],
)
def test_what_has_no_meaning_at_ones_own_pace_is_refused(changes, message):
    with pytest.raises(an.InputError, match=message):
        resolve(small(**dict(clock=UNEVEN) | changes))
