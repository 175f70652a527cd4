"""Real faults, met by the group of actors itself. The rollback loop above it has its own tests."""

import ctypes
import os
import signal
import socket
import sys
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
from adaptnet.experiment.plan import Plan, Recording
from adaptnet.experiment.problem import resolve
from adaptnet.orchestrator.hosts import Restarts
from adaptnet.orchestrator.partition.blocks import split
from adaptnet.orchestrator.ray import pool
from adaptnet.orchestrator.ray.actor_group import actor_group
from adaptnet.orchestrator.snapshots import join

PLAN = Plan(Recording.of(40), np.zeros((1, 1, 3)))
CHAIN = an.Network(edges=[[0, 1], [1, 2], [2, 0]], directed=True)
PROBLEM = resolve(small(network=CHAIN, strategies=["atc"]))


@pytest.fixture(scope="module", params=["auto", "zeromq"])
def group(shared_ray, request):
    with actor_group(PROBLEM, PLAN, 3, None, request.param) as hosts:
        yield hosts


@pytest.fixture
def hosts(group):
    group.start(0, None)
    return group


def inside(hosts, number, function):
    return hosts.pool.handles[number].__ray_call__.remote(function)


def pids(hosts):
    return ray.get([inside(hosts, number, lambda actor: os.getpid()) for number in range(3)])


def assert_ends_undisturbed(hosts, rounds_left):
    hosts.call("advance", rounds_left)
    alone = Host(split(PROBLEM, PLAN, 1)[0])
    alone.advance(40)
    np.testing.assert_array_equal(join(hosts.blocks, hosts.call("save")).w[0], alone.states[0]["w"])


@pytest.mark.parametrize(
    ("fault", "words"), [(signal.SIGKILL, "died"), (signal.SIGSTOP, "stopped answering")]
)
def test_a_lost_actor_is_named_and_alone_replaced(hosts, fault, words):
    hosts.call("advance", 15)
    state, before = join(hosts.blocks, hosts.call("save")), pids(hosts)
    os.kill(before[1], fault)
    began = time.monotonic()
    with pytest.raises(HostLost, match=rf"^Actor 1 \(agent 1\) {words}"):
        hosts.call("advance", 25)
    assert time.monotonic() - began < 15
    hosts.start(15, state)
    assert [old == new for old, new in zip(before, pids(hosts))] == [True, False, True]
    assert_ends_undisturbed(hosts, 25)
    wait_until(lambda: not psutil.pid_exists(before[1]), 15)


@pytest.mark.parametrize("group", ["auto"], indirect=True)
def test_neither_a_held_gil_nor_a_pause_of_everything_is_a_loss(hosts):
    inside(hosts, 1, lambda actor: ctypes.PyDLL(None).sleep(6))  # PyDLL keeps the GIL
    hosts.call("advance", 10)
    group = os.getpgid(pids(hosts)[0])
    os.killpg(group, signal.SIGSTOP)
    time.sleep(3)  # the heartbeats time out meanwhile
    os.killpg(group, signal.SIGCONT)
    inside(hosts, 1, lambda actor: time.sleep(4))
    assert_ends_undisturbed(hosts, 30)


@pytest.mark.parametrize("group", ["zeromq"], indirect=True)
def test_frames_lost_after_their_sender_is_done_lead_to_recovery(hosts):
    def lose_frames_then_the_connection(actor):
        def send(peers, frame):
            for link in psutil.Process().net_connections("unix"):
                with socket.socket(fileno=os.dup(link.fd)) as end, suppress(OSError):
                    if f"ipc://{end.getpeername()}" == actor.transport.peers[1].last_endpoint.decode():
                        end.shutdown(socket.SHUT_RDWR)

        actor.transport.send = send

    before = pids(hosts)
    inside(hosts, 0, lose_frames_then_the_connection)
    with pytest.raises(HostLost, match=r"Actor 0 \(agent 0\) lost its connection to Actor 1"):
        hosts.call("advance", 1)
    hosts.start(0, None)
    assert pids(hosts) == before
    assert_ends_undisturbed(hosts, 40)


@pytest.mark.usefixtures("shared_ray")
def test_an_actor_that_freezes_before_it_reports_is_replaced(tmp_path, monkeypatch):
    class FreezesOnce(pool.HostActor):
        def __init__(self):
            with suppress(FileExistsError):
                (tmp_path / "frozen").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGSTOP)

    monkeypatch.setattr(pool, "HostActor", FreezesOnce)
    monkeypatch.setattr(pool, "START_SECONDS", 3)
    with actor_group(PROBLEM, PLAN, 1, None) as hosts:
        restarts = Restarts()
        restarts.until_done(lambda: hosts.start(0, None))
        assert restarts.count >= 1
        assert_ends_undisturbed(hosts, 40)


def test_on_linux_frames_pass_through_shared_memory_unless_sockets_are_asked_for(hosts, request):
    is_shared = sys.platform == "linux" and request.node.callspec.params["group"] == "auto"
    kind = ray.get(inside(hosts, 0, lambda actor: type(actor.host.environment.exchange.transport).__name__))
    assert kind == ("SharedMemoryTransport" if is_shared else "SocketTransport")
