"""A projection, not a measurement: a cluster's rounds per second, from what one frame and one update cost here."""

import math
import time

import zmq

import adaptnet as an
from adaptnet.agents.transport.frames import header
from adaptnet.agents.transport.sockets import Keys, Sockets, address_of
from adaptnet.machine import cores
from benchmarks.measure import Row, section, updates_per_second
from benchmarks.targets import large

AGENTS, NODES, ACTORS_PER_NODE, ROW_BYTES = 10**7, 100, 8, 80
LATENCY, BANDWIDTH = 100e-6, 10e9 / 8  # assumed: of a link, and of a node


def frame_seconds(size, count):
    """The processor time to send and receive one frame, encrypted, over TCP on loopback."""
    sockets = Sockets(Keys(*zmq.curve_keypair()))
    inbox = sockets.bind("127.0.0.1", 2 * size + 2048)
    inbox.rcvtimeo = 10_000
    outbox, values = sockets.connect(address_of(inbox)), bytes(size)
    outbox.poll(10_000, zmq.POLLOUT)
    start = time.process_time()
    for round in range(count):
        outbox.send(header((0, round, 0), 0) + values)
        inbox.recv()
    took = time.process_time() - start
    sockets.close()
    return took / count


@section
def projection():
    actors = NODES * ACTORS_PER_NODE
    own = AGENTS // actors
    update = cores() / (1e6 * updates_per_second(large(cores() * own, 1000), an.Local()))
    frame, byte = frame_seconds(ROW_BYTES, 5000), frame_seconds(10**6, 200) / 10**6
    yield Row("measured: one update, on one core", "ns", 1e9 * update)
    yield Row("measured: one small frame", "µs", 1e6 * frame)
    yield Row("measured: one more byte", "ns", 1e9 * byte)
    # A square patch of a torus hears its four borders. A random graph of degree 6 hears nearly everyone.
    for graph, peers, rows in [
        ("torus", 4, 4 * math.sqrt(own)),
        ("random graph of degree 6", actors - 1, 6 * own),
    ]:
        sent = rows * ROW_BYTES
        round = own * update + peers * frame + sent * byte + LATENCY + ACTORS_PER_NODE * sent / BANDWIDTH
        yield Row(f"projected: {graph}", "rounds/s", 1 / round)
