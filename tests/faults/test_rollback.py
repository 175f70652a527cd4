"""The rollback loop, on threads that are lost on cue."""

from types import SimpleNamespace

import numpy as np
import pytest
from cases import ALL_IMPAIRMENTS, small

import adaptnet as an
from adaptnet.errors import HostLost
from adaptnet.orchestrator import snapshot_timer
from adaptnet.orchestrator.local import ThreadGroup

ON = an.Local(window=7)


@pytest.fixture
def failing(monkeypatch):
    """Makes the hosts' operations with these numbers fail, once they have done their work."""
    monkeypatch.setattr(snapshot_timer.SnapshotTimer, "is_due", True)

    def install(numbers, error=HostLost):
        operations = []

        def count(name):
            operations.append(name)
            if len(operations) in numbers:
                raise error("Actor 1 died.")

        def failing_afterwards(method, name=None):
            def wrapped(hosts, *arguments):
                answers = method(hosts, *arguments)
                count(name or arguments[0])
                return answers

            return wrapped

        monkeypatch.setattr(ThreadGroup, "start", failing_afterwards(ThreadGroup.start, "start"))
        monkeypatch.setattr(ThreadGroup, "call", failing_afterwards(ThreadGroup.call))
        return operations

    return install


@pytest.fixture(autouse=True)
def no_files(monkeypatch):
    monkeypatch.setattr(an.Result, "write", lambda *_: None)


@pytest.mark.parametrize(
    "changes",
    [
        dict(links=ALL_IMPAIRMENTS, theory=False),
        dict(cost=an.Logistic(dim=3), mu=1.0, rounds=400),
        dict(clock=dict(compute={"uniform": [1, 3]}, latency=2, timeout=1), links=dict(drop=0.3), rounds=100),
    ],
    ids=["links", "risk", "timeout"],
)
def test_losses_at_any_step_change_no_bit(changes, failing, tmp_path, capsys):
    expected = an.run(small(**changes), ON)
    # With a timeout each window takes one more operation, to hand out the schedule.
    losses = {1, 3, 6, 12, 19, 20, 33} if "clock" in changes else {1, 3, 7, 8, 12, 17, 20, 110}
    operations = failing(losses)
    result = an.run(small(**changes), ON, out=tmp_path, progress=True)
    struck = [operations[number - 1] for number in losses if number <= len(operations)]
    assert {"start", "advance_measuring", "save"} <= set(struck)
    assert result.summary["restarts"] == len(struck) == capsys.readouterr().err.count("Actor 1 died.")
    for name in expected.data:
        np.testing.assert_array_equal(result.data[name], expected.data[name])


def test_retries_without_progress_are_bounded(failing, tmp_path):
    failing(range(4, 1000))
    with pytest.raises(an.RunError, match=r"Actor 1 died\. Giving up after 4 restarts from round 7"):
        an.run(small(), ON, out=tmp_path)
    assert (tmp_path / "checkpoint.npz").exists()


def test_an_error_is_not_retried_and_leaves_the_folder_free(failing, tmp_path):
    operations = failing({2}, an.RunError)
    with pytest.raises(an.RunError):
        an.run(small(), ON, out=tmp_path)
    assert len(operations) == 2 and not any(tmp_path.iterdir())


@pytest.mark.parametrize("cost", [0.001, 0.1, 5])
def test_snapshots_take_under_a_twentieth_of_the_time_at_any_length(cost, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(snapshot_timer, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    timer, taken = snapshot_timer.SnapshotTimer(cost * snapshot_timer.BYTES_PER_SECOND), 0
    while clock.now < 1000:
        clock.now += 0.5
        if timer.is_due:
            with timer.timing():
                clock.now, taken = clock.now + cost, taken + 1
        assert taken * cost < 0.05 * clock.now
    assert taken >= min(900, 20 / cost)
