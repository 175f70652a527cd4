"""Real faults, met by the crew itself. The rollback loop above it has its own tests."""

import ctypes
import os
import signal
import socket
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
import ray
from cases import small
from processes import wait_until

import adaptnet as an
from adaptnet.agents.host import Host
from adaptnet.errors import HostLost
from adaptnet.measurement import Plan, Recording
from adaptnet.orchestrator import roster
from adaptnet.orchestrator.actors import actors
from adaptnet.orchestrator.blocks import split
from adaptnet.orchestrator.memory import join
from adaptnet.problem import resolve

PLAN = Plan(Recording.of(40), np.zeros((1, 1, 3)))
CHAIN = an.Network(edges=[[0, 1], [1, 2], [2, 0]], directed=True)
PROBLEM = resolve(small(network=CHAIN, strategies=["atc"]))


@pytest.fixture(scope="module")
def hired(shared_ray):
    with actors(PROBLEM, PLAN, 3, an.Ray()) as crew:
        yield crew


@pytest.fixture
def crew(hired):
    hired.recover(0, None)
    return hired


def inside(crew, number, function):
    return crew.roster.handles[number].__ray_call__.remote(function)


def pids(crew):
    return ray.get([inside(crew, number, lambda actor: os.getpid()) for number in range(3)])


def assert_ends_undisturbed(crew, rounds_left):
    crew.call("advance", rounds_left)
    alone = Host(split(PROBLEM, PLAN, 1)[0])
    alone.advance(40)
    np.testing.assert_array_equal(join(crew.blocks, crew.call("save"))["agent.0.w"], alone.states[0]["w"])


@pytest.mark.parametrize(
    ("fault", "words"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "stopped answering")]
)
def test_a_lost_actor_is_named_and_alone_replaced(crew, fault, words):
    crew.call("advance", 15)
    memory, before = join(crew.blocks, crew.call("save")), pids(crew)
    os.kill(before[1], fault)
    began = time.monotonic()
    with pytest.raises(HostLost, match=rf"^Actor 1 \(agent 1\) {words}"):
        crew.call("advance", 25)
    assert time.monotonic() - began < 15
    crew.recover(15, memory)
    assert [old == new for old, new in zip(before, pids(crew))] == [True, False, True]
    assert_ends_undisturbed(crew, 25)
    wait_until(lambda: not psutil.pid_exists(before[1]), 15)


def test_neither_a_held_gil_nor_a_pause_of_everything_is_a_loss(crew):
    inside(crew, 1, lambda actor: ctypes.PyDLL(None).sleep(6))  # PyDLL keeps the GIL
    crew.call("advance", 10)
    group = os.getpgid(pids(crew)[0])
    os.killpg(group, signal.SIGSTOP)
    time.sleep(3)  # the heartbeats time out meanwhile
    os.killpg(group, signal.SIGCONT)
    inside(crew, 1, lambda actor: time.sleep(4))
    assert_ends_undisturbed(crew, 30)


def test_frames_lost_after_their_sender_is_done_lead_to_recovery(crew):
    def lose_frames_then_the_connection(actor):
        def send(peers, frame):
            for link in psutil.Process().net_connections("unix"):
                with socket.socket(fileno=os.dup(link.fd)) as end, suppress(OSError):
                    if f"ipc://{end.getpeername()}" == actor.post.peers[1].last_endpoint.decode():
                        end.shutdown(socket.SHUT_RDWR)

        actor.post.send = send

    before = pids(crew)
    inside(crew, 0, lose_frames_then_the_connection)
    with pytest.raises(HostLost, match=r"Actor 0 \(agent 0\) lost its connection to Actor 1"):
        crew.call("advance", 1)
    crew.recover(0, None)
    assert pids(crew) == before
    assert_ends_undisturbed(crew, 40)


@pytest.mark.usefixtures("shared_ray")
def test_an_actor_that_freezes_before_it_reports_is_replaced(tmp_path, monkeypatch):
    class FreezesOnce(roster.HostActor):
        def __init__(self):
            with suppress(FileExistsError):
                (tmp_path / "frozen").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGSTOP)

    monkeypatch.setattr(roster, "HostActor", FreezesOnce)
    monkeypatch.setattr(roster, "START_SECONDS", 3)
    with actors(PROBLEM, PLAN, 1, an.Ray()) as crew:
        assert crew.restarts_at_start >= 1
        assert_ends_undisturbed(crew, 40)
