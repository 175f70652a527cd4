"""Where agents live, and how many rounds they are granted at a time, changes no bit."""

import os
import time

import numpy as np
import pytest
from cases import ALL_IMPAIRMENTS, DIRECTED, IMPAIRMENTS, LECTURE, run_local, small
from hypothesis import given, settings
from hypothesis import strategies as st

import adaptnet as an
from adaptnet.agents.links import versions
from adaptnet.agents.transport.frames import HEADER_BYTES
from adaptnet.experiment.problem import resolve
from adaptnet.orchestrator import local, placement

EVERY = [*LECTURE, "non-cooperative", "centralized", an.General("A", "I", "A")]


def assert_same(one, other):
    np.testing.assert_array_equal(one.data.w, other.data.w)
    np.testing.assert_allclose(one.data.msd, other.data.msd, rtol=1e-12)
    np.testing.assert_array_equal(one.data.agent_msd, other.data.agent_msd)


@pytest.mark.usefixtures("shared_ray")
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_every_placement_gives_the_same_bits(directed, is_complex):
    experiment = small(
        network=an.Network(edges=DIRECTED, directed=directed),
        cost=an.LeastSquares(dim=3, complex=is_complex, regressor_power={"uniform": [1, 2]}),
        strategies=EVERY,
        mu={"uniform": [0.04, 0.06]},
        rounds=200,
    )
    reference = run_local(experiment)
    for on, actors in [(an.Local(window=7), 0), (an.Ray(3, window=1), 3), (an.Ray(), 6)]:
        result = an.run(experiment, on)
        assert result.summary["actors"] == actors
        assert_same(result, reference)


@pytest.mark.usefixtures("shared_ray")
@pytest.mark.parametrize(
    "network",
    [
        dict(sequence=[[[0, 1], [2, 3]], [[1, 2], [3, 0]]]),
        dict(graph="one-peer-exponential", agents=4),
        dict(graph="ring", agents=4, rule="gossip"),
    ],
)
def test_networks_that_vary_give_the_same_bits(network):
    experiment = small(network=an.Network(**network), strategies=EVERY, theory=False)
    for on in (an.Ray(2, window=3), an.Ray("per-agent")):
        assert_same(an.run(experiment, on), run_local(experiment))


@pytest.mark.usefixtures("shared_ray")
@pytest.mark.parametrize("is_complex", [False, True])
def test_imperfect_links_and_drift_give_the_same_bits(is_complex):
    cost = an.LeastSquares(dim=3, complex=is_complex, drift=1e-4, jump=dict(round=20))
    experiment = small(links=ALL_IMPAIRMENTS, cost=cost, strategies=EVERY, theory=False)
    reference = run_local(experiment)
    for on in (an.Ray(2, window=3), an.Ray("per-agent")):
        result = an.run(experiment, on)
        assert_same(result, reference)
        for name in ("messages", "bytes", "delivered"):
            np.testing.assert_array_equal(result.data[name], reference.data[name])
        assert all(host["wire_bytes"] > 0 and host["wait_seconds"] > 0 for host in result.summary["hosts"])


@pytest.mark.parametrize("name", IMPAIRMENTS)
def test_each_impairment_alone_is_the_same_however_it_is_shared_out(name, monkeypatch):
    experiment = small(links=IMPAIRMENTS[name], strategies=EVERY, theory=False)
    reference = run_local(experiment)
    monkeypatch.setattr(local, "THREAD_NUMBERS", 1)
    for hosts in (2, 6):
        monkeypatch.setattr(local, "cores", lambda hosts=hosts: hosts)
        assert_same(run_local(experiment), reference)


@settings(max_examples=25)
@given(agents=st.integers(1, 12), hosts=st.integers(2, 5), trials=st.integers(1, 70), seed=st.integers(0, 99))
def test_sharing_agents_among_threads_changes_no_bit(agents, hosts, trials, seed):
    network = an.Network("erdos-renyi", agents=agents, directed=seed % 2 == 1)
    experiment = small(network=network, strategies=EVERY, theory=False, trials=trials, seed=seed, rounds=10)
    reference = run_local(experiment)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "cores", lambda: hosts)
        patch.setattr(local, "THREAD_NUMBERS", 1)
        assert_same(run_local(experiment), reference)


@pytest.mark.parametrize("numbers", [1, 100])
def test_noisy_messages_are_the_same_in_batches_of_any_size(numbers, monkeypatch):
    experiment = small(links=ALL_IMPAIRMENTS, attack=dict(agents=[2]), strategies=EVERY, theory=False)
    reference = run_local(experiment)
    monkeypatch.setattr(versions, "BATCH_NUMBERS", numbers)
    assert_same(run_local(experiment), reference)


@settings(max_examples=15)
@given(agents=st.integers(1, 23), dim=st.integers(1, 5), trials=st.integers(1, 19), is_complex=st.booleans())
def test_a_trial_is_the_same_in_a_vector_of_agents_as_in_one_of_trials(agents, dim, trials, is_complex):
    def first_trials(count):
        cost = an.LeastSquares(dim=dim, complex=is_complex, regressor_power={"uniform": [1, 2]})
        network = an.Network("ring", agents=agents)
        experiment = small(network=network, cost=cost, trials=count, rounds=10, theory=False)
        return run_local(experiment).data.w.isel(trial=slice(trials))

    np.testing.assert_array_equal(first_trials(trials), first_trials(128))


@given(trials=st.integers(2, 5000), numbers=st.integers(1, 10**6), cores=st.integers(1, 64))
def test_tiles_hold_every_trial_once(trials, numbers, cores):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(local, "cores", lambda: cores)
        tiles = local.tiles(trials, numbers)
    assert all(tiles) and [trial for tile in tiles for trial in tile] == list(range(trials))


def failing(how):
    """A strategy that fails on the host of the agent with the largest step size."""

    class Failing(an.Strategy):
        def step(self, agent, w):
            psi = w - agent.mu * agent.gradient(w)
            if w.shape[0] < 6 and agent.mu.max() == 0.02 and abs(w).max() > 0.1:
                os._exit(1) if how == "dies" else 1 / 0
            return dict(w=agent.combine(psi))

    return small(strategies=[Failing()], mu=[0.01] * 4 + [0.02, 0.01], rounds=10**6)


@pytest.mark.usefixtures("shared_ray")
@pytest.mark.parametrize(("how", "words"), [("dies", "died"), ("raises", "raised(?s:.*)ZeroDivisionError")])
def test_a_failing_actor_ends_the_run_and_is_named(how, words):
    began = time.monotonic()
    with pytest.raises(an.RunError, match=rf"Actor 2 \(agent 4 and 1 more\) {words}"):
        an.run(failing(how), an.Ray(3))
    assert time.monotonic() - began < 60


def test_a_failing_thread_frees_the_others(monkeypatch):
    monkeypatch.setattr(local, "cores", lambda: 3)
    monkeypatch.setattr(local, "THREAD_NUMBERS", 1)
    with pytest.raises(ZeroDivisionError):
        run_local(failing("raises"))


def test_what_cannot_fit_is_refused_with_the_estimate():
    with pytest.raises(an.InputError, match=r"needs about [\d,.]+ GiB.*--actors \d+, or --local"):
        an.run(small(network=an.Network("ring", agents=100_000)), an.Ray("per-agent"))
    with pytest.raises(an.InputError, match="fewer trials"):
        run_local(small(network=an.Network("ring", agents=100_000), trials=10**6))
    with pytest.raises(an.InputError, match=r"1\.5e\+15, about 17 days"):
        run_local(small(network=an.Network("ring", agents=10**6), rounds=10**8))
    with pytest.raises(an.InputError, match="GiB"):
        an.predict(small(network=an.Network("ring", agents=10**6), cost=an.LeastSquares(dim=10_000)))


@pytest.mark.parametrize(
    ("agents", "gibibytes", "actors"), [(32, 16, 32), (33, 16, 16), (32, 3, 16), (32, 1, 4), (32, 0.4, 0)]
)
def test_by_default_there_are_as_many_actors_as_memory_allows(agents, gibibytes, actors, monkeypatch):
    """Ray takes 400 MiB, and each actor 130."""
    monkeypatch.setattr(placement, "free_memory", lambda: gibibytes * 2**30)
    monkeypatch.setattr(placement, "cores", lambda: 16)
    experiment = small(network=an.Network("ring", agents=agents))
    assert placement.count_actors(resolve(experiment), an.Ray()) == actors
    if not actors:
        assert an.run(experiment).summary["actors"] == 0


@pytest.mark.parametrize(("gibibytes", "mend"), [(1, "such as --actors 4, or --local"), (0.4, "Use --local")])
def test_a_number_of_actors_that_cannot_fit_is_refused_with_one_that_can(gibibytes, mend, monkeypatch):
    monkeypatch.setattr(placement, "free_memory", lambda: gibibytes * 2**30)
    monkeypatch.setattr(placement, "cores", lambda: 16)
    with pytest.raises(an.InputError, match=mend):
        an.run(small(network=an.Network("ring", agents=32)), an.Ray(16))


@pytest.mark.parametrize(("agents", "dim", "trials"), [(3, 8, 1), (7, 5, 5), (8, 13, 1)])
def test_a_complete_graph_has_the_bits_of_agents_that_sum_alone(agents, dim, trials, shared_ray):
    """In one host, three agents at a time share the loads of such a graph."""
    weights = np.random.default_rng(0).dirichlet(np.ones(agents), agents).T
    experiment = small(network=an.Network(matrix=weights), cost=an.LeastSquares(dim=dim), trials=trials)
    assert_same(an.run(experiment, an.Ray((agents + 1) // 2)), run_local(experiment))


@pytest.mark.parametrize("transport", ["auto", "zeromq"])
def test_three_strategies_share_one_frame(transport, shared_ray):
    def wire_bytes(strategies):
        summary = an.run(small(strategies=strategies), an.Ray(2, transport=transport)).summary
        return sum(host["wire_bytes"] for host in summary["hosts"])

    headers = 2 * 40 * HEADER_BYTES  # two hosts, in each round
    assert wire_bytes(LECTURE) - headers == 3 * (wire_bytes(["atc"]) - headers)
