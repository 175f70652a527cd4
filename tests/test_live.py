"""Stepping a run and looking into it."""

import json

import numpy as np
import pytest
from cases import ALL_IMPAIRMENTS, LECTURE, run_local, small

import adaptnet as an
from adaptnet.live import run

EVERY = [*LECTURE, "centralized", "gradient-tracking"]
NETWORK = an.Network("ring", agents=6)


@pytest.mark.parametrize("links", [{}, ALL_IMPAIRMENTS])
@pytest.mark.parametrize("on", [an.Local(), an.Ray(3)])
@pytest.mark.parametrize("more", [[], ["adaptive-atc", {"name": "choco", "compressor": "random-k"}]])
def test_tracing_changes_no_bit(more, on, links, shared_ray):
    experiment = small(network=NETWORK, strategies=EVERY + more, theory=False, links=links)
    expected = run_local(experiment).data.w
    with an.Live(experiment, on, trial=3) as live:
        live.step(7).skip(20).step().skip(12)
        assert live.round == 40
        for name in live.strategies:
            np.testing.assert_array_equal(live.w(name), expected.sel(strategy=name)[3])
            np.testing.assert_array_equal(live.agent(4, name).w, expected.sel(strategy=name)[3, 4])


@pytest.mark.parametrize(
    "links", [{}, dict(drop=0.3, burst=3, noise_variance=1e-3, delay=1, quantisation_bits=5)]
)
@pytest.mark.parametrize("rule", ["averaging", "gossip"])
def test_what_an_agent_shows_reproduces_its_next_iterate(rule, links):
    network, cost = an.Network("geometric", agents=6, rule=rule), an.LeastSquares(dim=3, complex=True)
    with an.Live(small(network=network, cost=cost, strategies=LECTURE, links=links), an.Local()) as live:
        for _ in range(15):
            live.step()
            for view in (live.agent(k, name) for k in live.agents for name in LECTURE):
                values = view.inbox | {view.agent: view.sent}
                combined = sum(weight * values[sender] for sender, weight in view.weights.items())
                step = view.mu * view.gradients[0]
                np.testing.assert_allclose(
                    view.sent, view.before - step * (view.strategy == "atc"), atol=1e-15
                )
                np.testing.assert_allclose(view.w, combined - step * (view.strategy != "atc"), atol=1e-15)
    assert "w before" in repr(view)


def test_the_trace_holds_the_messages_that_the_run_counts(monkeypatch):
    experiment = small(links=dict(drop=0.3, participation=0.8), trials=1)
    summary = run_local(experiment)
    with an.Live(experiment, an.Local()) as live:
        table = live.step(40).messages
        assert live.errors().mean() == pytest.approx(float(summary.data.msd[0, -1]))
    counted = summary.summary["strategies"]["atc"]
    assert (len(table), table.delivered.sum(), table.bytes.sum()) == (
        counted["messages"],
        counted["delivered"],
        counted["bytes"],
    )
    monkeypatch.setattr(run, "MOST_MESSAGES", 50)
    with an.Live(experiment, an.Local()) as live:
        assert live.step(40).messages["round"].tolist() == table["round"][-50:].tolist()


def test_the_timeline_shows_each_actor_computing_sending_and_waiting(tmp_path, shared_ray):
    with an.Live(small(), an.Ray(2)) as live:
        events = json.loads(live.step(3).save_timeline(tmp_path / "timeline.json").read_text())["traceEvents"]
    for actor in range(2):
        spans = [event for event in events if event["pid"] == actor and event["ph"] == "X"]
        assert [span["name"] for span in spans] == ["compute", "send", "wait", "compute"] * 3
        assert all(span["dur"] >= 0 for span in spans)
        assert sorted(spans, key=lambda span: span["ts"]) == spans


def test_mistakes_are_named():
    with an.Live(small(), an.Local(), watch=[1]) as live:
        with pytest.raises(an.InputError, match="step"):
            live.agent(1)
        with pytest.raises(an.InputError, match=r"watch=\[2\]"):
            live.step().agent(2)
        with pytest.raises(an.InputError, match="'atc'"):
            live.agent(1, "atk")
    with pytest.raises(an.RunError, match="closed"):
        live.step()


def weighted_sum(view, exchange):
    values = exchange.inbox | {view.agent: exchange.sent}
    return sum(weight * values[sender] for sender, weight in exchange.weights.items())


@pytest.mark.parametrize(
    ("on", "changes"),
    [
        (an.Local(), dict(network=dict(graph="one-peer-exponential", agents=6))),
        (an.Ray(2, transport="zeromq"), dict(links=dict(drop=0.2, noise_variance=1e-4, participation=0.8))),
    ],
)
def test_with_a_timeout_each_agent_shows_every_step_that_it_ends(on, changes, shared_ray):
    clock = dict(compute=[0.01, 0.013, 0.02, 0.05, 0.01, 0.03], latency=0.004, timeout=0.006)
    changes = dict(network=dict(graph="ring", agents=6)) | changes
    experiment = small(strategies=["atc", "gradient-tracking"], clock=clock, theory=False, **changes)
    data, last, missing = run_local(experiment).data, {}, 0
    with an.Live(experiment, on) as live:
        for _ in range(40):
            for agent, view in live.step().views("atc").items():
                np.testing.assert_allclose(view.sent, view.before - view.mu * view.gradients[0], atol=1e-15)
                np.testing.assert_allclose(view.w, weighted_sum(view, view.exchanges[0]), atol=1e-15)
                missing += sum(value is None for value in view.inbox.values())
                last[agent] = view
        np.testing.assert_array_equal([live.w(label) for label in live.strategies], data.w[:, 0])
    np.testing.assert_array_equal([last[k].w for k in range(6)], data.w[0, 0])
    assert missing and last[3].step < last[0].step
    if not experiment.links.drop:
        assert [last[k].step for k in range(6)] == data.agent_steps[0].values.tolist()
        assert len(live.messages.query("strategy == 'atc'")) <= data.delivered[0].sum()


def test_exchanges_have_names_that_a_new_step_does_not_inherit(tmp_path, shared_ray):
    class Mine(an.GradientTracking):
        def step(self, agent, w, z):
            return dict(z=agent.combine(z), w=agent.combine(w - agent.mu * agent.gradient(w)))

    with an.Live(small(network=NETWORK, strategies=["gradient-tracking", Mine()]), an.Ray(2)) as live:
        events = json.loads(live.step().save_timeline(tmp_path / "t.json").read_text())["traceEvents"]
    names = {"gradient-tracking": ["w", "tracker"], "Mine": ["exchange 0", "exchange 1"]}
    assert live.messages.groupby("strategy").name.unique().map(list).to_dict() == names
    sends = [event["args"]["exchange"] for event in events if event["name"] == "send" and event["pid"] == 0]
    assert sends == ["w", "tracker", "exchange 0", "exchange 1"]


def test_a_view_tells_of_absence_age_decay_and_learned_weights():
    links = dict(delay=2, events=[dict(start=5, absent=[0])])
    experiment = small(
        network="ring", strategies=["atc", "adaptive-atc"], links=links, mu_decay=dict(after=4)
    )
    with an.Live(experiment, an.Local()) as live:
        sent = live.step(3).agent(6).sent
        away, present = live.step(2).agent(0), live.agent(5)
        assert live.agent(5, "adaptive-atc").weights == {}
    assert (
        away.sat_out
        and away.sent is None
        and not (away.gradients or away.weights)
        and "sat out" in repr(away)
    )
    np.testing.assert_array_equal(away.w, away.before)
    assert (
        not present.sat_out
        and present.exchanges[0].delays == {4: 2, 6: 2}
        and "2 rounds old" in repr(present)
    )
    np.testing.assert_array_equal(present.inbox[6], sent)
    np.testing.assert_allclose(present.sent, present.before - present.mu * present.gradients[0])
    assert present.mu == pytest.approx(experiment.mu / 2)
