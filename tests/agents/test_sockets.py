import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
import zmq
from processes import launched, wait_until

from adaptnet.agents.transport.frames import Aborted, Expected, abort_frame
from adaptnet.agents.transport.sockets import (
    Disconnected,
    Keys,
    Sockets,
    SocketTransport,
    address_of,
    is_connected,
)

PEER = np.array([7])
NOTHING = Expected(set(), exchanges=0)


@pytest.fixture
def run():
    with closing(Sockets(Keys(*zmq.curve_keypair()))) as sockets:
        yield sockets


def transport_to(sockets, inbox):
    transport = SocketTransport(sockets, *(sockets.bind("127.0.0.1", 1024) for _ in range(2)), 1, NOTHING)
    transport.connect({7: address_of(inbox)})
    return transport


@pytest.mark.parametrize("knows_the_public_key", [False, True])
def test_a_client_without_the_key_is_refused(run, knows_the_public_key):
    inbox = run.bind("127.0.0.1", 1024)
    transport = transport_to(run, inbox)
    with ExitStack() as stack:
        stranger = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.PUSH))
        stranger.linger = 0
        if knows_the_public_key:  # enough for CURVE alone
            stranger.curve_publickey, stranger.curve_secretkey = zmq.curve_keypair()
            stranger.curve_serverkey = run.keys.public
        stranger.connect(address_of(inbox))
        stranger.send(b"foreign")
        assert not inbox.poll(500)
    transport.send(PEER, np.frombuffer(b"ours", np.uint8))
    assert inbox.poll(5000) and inbox.recv() == b"ours"


def test_an_oversized_frame_is_not_delivered_and_its_sender_is_told(run):
    inbox = run.bind("127.0.0.1", 1024)
    transport = transport_to(run, inbox)
    transport.send(PEER, np.zeros(5000, np.uint8))
    wait_until(lambda: not is_connected(transport.peers[7]), 5)
    assert not inbox.poll(100)
    for attempt in (transport.receive, transport.check, lambda: transport.send(PEER, np.zeros(0, np.uint8))):
        with pytest.raises(Disconnected, match="7"):
            attempt()


def test_a_heartbeat_is_not_taken_for_a_frame(run):
    """With keys, the first heartbeat makes a socket look readable although it holds no frame."""
    inbox, control = run.bind("127.0.0.1", 1024), run.bind("127.0.0.1", 1024)
    transport = SocketTransport(run, inbox, control, 1, NOTHING)
    driver, peer = run.connect(address_of(control), heartbeat_ivl=10), run.connect(address_of(inbox))
    assert is_connected(driver, 5000) and is_connected(peer, 5000)
    late = threading.Timer(0.7, peer.send, [b"late"])
    late.start()
    assert transport.receive() == b"late"
    late.join()


def test_an_abort_frees_a_waiting_host_but_an_old_one_does_not(run):
    inbox, control = run.bind("127.0.0.1", 1024), run.bind("127.0.0.1", 1024)
    transport = SocketTransport(run, inbox, control, 1, NOTHING)
    driver = run.connect(address_of(control))
    assert is_connected(driver, 5000)
    driver.send(abort_frame(0))
    assert control.poll(5000)
    transport.watch()
    driver.send(abort_frame(1))
    with pytest.raises(Aborted):
        transport.receive()


def test_hundreds_of_peers_may_connect_while_a_host_is_busy():
    """A suspended process accepts nothing, so every connection waits in its backlog."""
    script = "from adaptnet.agents.transport.sockets import *; import sys; "
    script += "inbox = Sockets(None).bind(sys.argv[1], 1024); print(address_of(inbox), flush=True); input()"
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        launched(sys.executable, "-c", script, folder) as host,
        closing(Sockets(None)) as sockets,
    ):
        address = host.stdout.readline().strip()
        host.send_signal(signal.SIGSTOP)
        peers = [sockets.connect(address, reconnect_ivl=-1) for _ in range(120)]
        time.sleep(0.5)
        host.send_signal(signal.SIGCONT)
        assert all(is_connected(peer, 5000) for peer in peers)
