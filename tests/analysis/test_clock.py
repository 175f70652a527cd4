"""The simulated clock, against times worked out on paper.

A message is 10 numbers, or 80 bytes. At 40 bytes a second it occupies its link for 2 s, and arrives 3 s later:
a hop takes 5 s. A gradient takes 1 s.
"""

import numpy as np
import pytest
from cases import run_local, strategy_of
from matplotlib.figure import Figure

import adaptnet as an
from adaptnet.analysis.traffic import bytes_sent
from adaptnet.clock.seconds import simulated_seconds
from adaptnet.experiment.problem import resolve

RING = an.Network("ring", agents=6)
STAR = an.Network(edges=[[0, 1], [0, 2], [0, 3]])
SPEEDS = dict(latency=3, bandwidth=40, compute=1)


def timed(network=RING, strategy="atc", links=None, trials=2, rounds=20, **speeds):
    return an.Experiment(
        network=network,
        cost=an.LeastSquares(dim=10),
        strategies=strategy,
        links=links or {},
        clock=an.Clock(**SPEEDS | speeds),
        trials=trials,
        rounds=rounds,
    )


def times(experiment, rounds=(1, 2, 3, 4)):
    problem = resolve(experiment)
    return simulated_seconds(problem, next(iter(problem.strategies)), np.array(rounds)).tolist()


SLOW_LINK = {"default": 3, "pairs": [[0, 1, 13]]}
SLOW_ONE_WAY = {"default": 3, "links": [[1, 0, 13]]}
ON_PAPER = {
    # A gradient and a hop, in either order: 1 + 5.
    "ring, ATC": (timed(), [6, 12, 18, 24]),
    "ring, CTA": (timed(strategy="cta"), [6, 12, 18, 24]),
    "star, ATC": (timed(STAR), [6, 12, 18, 24]),
    "alone": (timed(strategy="non-cooperative"), [1, 2, 3, 4]),
    # A gradient, a hop to the centre and a hop back: 1 + 5 + 5. On the ring it has links of its own.
    "star, centralized": (timed(STAR, "centralized"), [11, 22, 33, 44]),
    "ring, centralized": (timed(RING, "centralized"), [11, 22, 33, 44]),
    # Agent 0 sends at 20, and is heard at 25. What it needs came long before, so it sends again at 40.
    "ring, ATC, slow agent": (timed(compute=[20, 1, 1, 1, 1, 1]), [25, 45, 65, 85]),
    # It hears at 5 and computes until 25. Its neighbours hear that at 30 and finish at 31, and it at 45.
    "ring, CTA, slow agent": (timed(strategy="cta", compute=[20, 1, 1, 1, 1, 1]), [25, 45, 65, 85]),
    # The centre waits for the slow leaf in every round: 20 + 5 + 5.
    "star, centralized, slow leaf": (timed(STAR, "centralized", compute=[1, 20, 1, 1]), [30, 60, 90, 120]),
    # Agents 0 and 1 wait for each other: 1 + 2 + 13.
    "ring, slow link": (timed(latency=SLOW_LINK), [16, 32, 48, 64]),
    # The hub finishes at 16 and leaf 1 at 6. Then the leaf at 16 + 6 and the hub at 6 + 16, and so on.
    "star, slow one way": (timed(STAR, latency=SLOW_ONE_WAY), [16, 22, 38, 44]),
    # A loss is noticed when the message was due.
    "loss": (timed(links=dict(drop=0.5)), [6, 12, 18, 24]),
    # 10 numbers of 8 bits and a scale are 18 bytes: 1 + 18 / 40 + 3.
    "quantised": (timed(links=dict(quantisation_bits=8)), [4.45, 8.9, 13.35, 17.8]),
    # Round 1 waits for nothing. Its message, sent at 1, ends round 2 at 6. The next was ready at 2, queued
    # until 3, and ends round 3 at 8. The third, sent at 7, ends round 4 at 12.
    "delay": (timed(links=dict(delay=1)), [1, 6, 8, 12]),
    # Without the slow leaf, rounds 1 and 2 take 6 each. It rejoins at 12, sends at 32 and is heard at 37.
    "absent": (
        timed(STAR, links=dict(events=[dict(start=1, stop=3, absent=[1])]), compute=[1, 20, 1, 1]),
        [6, 12, 37, 57],
    ),
    # Two rounds of 6 while the slow link is cut, and then rounds of 16.
    "cut": (
        timed(links=dict(events=[dict(start=1, stop=3, cut=[[0, 1]])]), latency=SLOW_LINK),
        [6, 12, 28, 44],
    ),
    # Agents 0 and 1 finish at 16. Then 2 and 3 hear them at 16 + 6, while they go on at 17, to finish round 3
    # at 17 + 16. They are heard again at 33 + 6.
    "links in turn": (
        timed(an.Network(sequence=[[[0, 1], [2, 3]], [[1, 2], [3, 0]]]), latency=SLOW_LINK),
        [16, 22, 33, 39],
    ),
    # The hub's three messages share its uplink, or its downlink: 1 + 3 x 2 + 3.
    "uplink": (timed(an.Network("complete", agents=4), bandwidth=None, uplink=40), [10, 20, 30, 40]),
    "downlink": (timed(an.Network("complete", agents=4), bandwidth=None, downlink=40), [10, 20, 30, 40]),
    # Sending and receiving overlap, and the slowest of the three counts.
    "both ways": (timed(an.Network("complete", agents=4), uplink=40, downlink=20), [16, 32, 48, 64]),
    # The centre takes in three messages, and then sends out three: 1 + (6 + 3) + (6 + 3).
    "centre's radio": (timed(STAR, "centralized", bandwidth=None, uplink=40, downlink=40), [19, 38, 57, 76]),
    # Each agent has a neighbour in another rack: 1 + 2 + 13.
    "racks": (
        timed(an.Network("ring", agents=6, groups=3), latency=dict(inside=3, between=13)),
        [16, 32, 48, 64],
    ),
    # Six hops of a quarter of the message each: 1 + 6 x (0.5 + 3).
    "all-reduce": (timed(STAR, "all-reduce"), [22, 44, 66, 88]),
    "all-reduce, slow first agent": (timed(STAR, "all-reduce", compute=[20, 1, 1, 1]), [41, 82, 123, 164]),
    "all-reduce, racks": (
        timed(
            an.Network("star", agents=4, groups=2),
            "all-reduce",
            latency=dict(inside=3, between=13),
            uplink=20,
        ),
        [85, 170, 255, 340],
    ),
    # 4 x 1 + 5.
    "always straggling": (timed(straggler_chance=1, straggler_factor=4), [9, 18, 27, 36]),
}


@pytest.mark.parametrize("case", ON_PAPER)
def test_times_match_those_worked_out_on_paper(case):
    experiment, expected = ON_PAPER[case]
    assert times(experiment) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("graph", "degree"), [("ring", 2), ("torus", 4), ("complete", 63)])
def test_with_only_an_uplink_a_round_takes_degree_times_message_over_speed(graph, degree):
    experiment = timed(an.Network(graph, agents=64), latency=0, bandwidth=None, compute=0, uplink=1e4)
    assert times(experiment, [100]) == pytest.approx([100 * degree * 80 / 1e4])


@pytest.mark.parametrize("timeout", [None, 0])
def test_all_reduce_averages_exactly_and_sends_around_a_ring(timeout):
    result = run_local(timed(STAR, "all-reduce", rounds=20 if timeout is None else 20 * 22, timeout=timeout))
    np.testing.assert_array_equal(result.data.w, run_local(timed(STAR, "centralized")).data.w)
    data = result.data.isel(strategy=0)
    assert ((data.traffic_sender + 1) % 4 == data.traffic_receiver).all()
    assert data.messages.values.tolist() == 4 * [20 * 6] and data.bytes.values.tolist() == 4 * [20 * 6 * 20]
    assert (data.bytes_sent[-1], data.simulated_seconds[-1]) == (data.bytes.sum(), 20 * 22)


def test_a_centre_waits_for_any_straggler():
    # One of the 4 straggles with chance p = 1 - 0.9^4, and then a round takes 10 s in place of 1.
    experiment = timed(STAR, "centralized", latency=0, bandwidth=None, straggler_chance=0.1)
    p, rounds = 1 - 0.9**4, 20_000
    stderr = 9 * np.sqrt(p * (1 - p) / rounds)
    assert times(experiment, [rounds])[0] / rounds == pytest.approx(1 + 9 * p, abs=4 * stderr)


def test_gossip_waits_for_the_open_pair_only():
    # Only the link from leaf 1 takes time, and the leaf waits for the hub when their pair is open. So two of
    # its turns add 5 s: in the first the hub falls 5 s behind, and in the second the leaf catches up with it.
    network = an.Network(edges=[[0, 1], [0, 2], [0, 3]], rule="gossip")
    experiment = timed(
        network, compute=0, bandwidth=None, latency={"links": [[1, 0, 5]]}, trials=1, rounds=60
    )
    data = run_local(experiment).data.sel(strategy="atc")
    turns = data.messages[data.traffic_sender == 1].item()
    assert 0 < turns < 60
    assert data.simulated_seconds[-1] == 5 * np.ceil(turns / 2)


def test_far_rounds_continue_at_the_pace_reached():
    assert times(timed(compute=[20, 1, 1, 1, 1, 1]), [10**12]) == [20 * 10**12 + 5]


def test_bytes_leave_out_what_events_silence():
    # 6 links of 80 bytes, of which the absent leaf's own is silent in rounds 2 and 3.
    experiment = timed(STAR, links=dict(events=[dict(start=2, stop=4, absent=[1])]), rounds=4)
    assert bytes_sent(resolve(experiment), "atc", np.arange(1, 5)).tolist() == [480, 880, 1280, 1760]
    for result in (an.predict(experiment), run_local(experiment)):
        assert (strategy_of(result)["bytes"], strategy_of(result)["delivered"]) == (1760, 20)


def test_a_run_reports_time_and_traffic(tmp_path):
    result = run_local(timed())
    for one in (strategy_of(result), strategy_of(an.predict(timed()))):
        assert one["simulated_seconds"] == 6 * 20
        assert one["seconds_to_settle"] == 6 * one["rounds_to_settle"]
        assert one["bytes_to_settle"] == 12 * 80 * one["rounds_to_settle"]
    assert "to settle" in repr(result.details)
    stored = an.load_result(result.save(tmp_path))
    assert (tmp_path / "time-and-traffic.png").exists()
    for metric, against, step in [("msd", "seconds", 6), ("er", "bytes", 960)]:
        line = stored.plot(Figure().subplots(), metric, against).lines[0]
        np.testing.assert_array_equal(line.get_xdata(), step * np.arange(1, 21))


def test_there_is_no_clock_unless_it_is_given():
    result = run_local(timed().model_copy(update=dict(clock=None)))
    assert strategy_of(result)["simulated_seconds"] is None
    assert "to settle" not in repr(result.details)
    np.testing.assert_array_equal(result.data.w, run_local(timed()).data.w)
    with pytest.raises(an.InputError, match="needs a clock"):
        result.plot(against="seconds")


def test_a_sweep_gets_the_columns_and_a_figure(tmp_path):
    frame = an.sweep(timed(), {"clock.latency": [3, 13]}, out=tmp_path, theory_only=True)
    assert frame["simulated_seconds"].tolist() == [6 * 20, 16 * 20]
    assert frame[["seconds_to_settle", "bytes_to_settle"]].notna().all(axis=None)
    assert (tmp_path / "msd-by-simulated-seconds.png").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(latency=-1), "clock.latency = -1"),
        (dict(bandwidth=-1), "clock.bandwidth = -1: use values"),
        (dict(bandwidth={"pairs": [[0, 1, 5]]}), "clock.bandwidth is 0"),
        (dict(strategy="centralized", latency={"uniform": [1, 2]}), "no value for the link"),
        (dict(uplink=0), "clock.uplink"),
        (dict(latency=dict(inside=1, between=2)), "Set network.groups"),
        (dict(straggler_chance=2), "at most 1"),
        (dict(straggler_factor=0.5), "1 or more"),
        (dict(straggler_chance=0.1, compute=0), "Set clock.compute"),
        (
            dict(network=an.Network("ring", agents=4, rule="gossip"), links=dict(delay=1)),
            "cannot time gossip",
        ),
        (dict(links=dict(participation=0.5)), "cannot time links.participation"),
    ],
)
def test_what_cannot_be_timed_is_refused(settings, message):
    with pytest.raises(an.InputError, match=message):
        resolve(timed(**settings))
