"""Two ends of real rings, in two threads."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptnet.agents.transport.exchange import FrameExchange, Route
from adaptnet.agents.transport.frames import HEADER_BYTES, Aborted
from adaptnet.agents.transport.shared_memory import SharedMemory, SharedMemoryTransport

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has it")
NOBODY = np.empty((0, 3), int)
SENDING = Route([(np.array([2, 0]), np.array([1]))], NOBODY)
RECEIVING = Route([], np.array([[0, 0, 2]]))


def one_way(watch=lambda: None):
    """From host 0 to host 1, for two rows of up to five numbers."""
    first, second = SharedMemory(2, {}), SharedMemory(2, {0: HEADER_BYTES + 80})
    first.connect({1: second.places[0]})
    sockets = SimpleNamespace(watch=watch)
    return [
        FrameExchange(i, SharedMemoryTransport(one, sockets, False)) for i, one in enumerate((first, second))
    ]


@settings(max_examples=20)
@given(st.lists(st.integers(1, 5), max_size=50))
def test_a_sender_that_runs_ahead_overwrites_nothing(widths):
    sender, receiver = one_way()
    messages = [np.random.default_rng(round).random((3, width)) for round, width in enumerate(widths)]
    with closing(sender.transport.memory), closing(receiver.transport.memory), ThreadPoolExecutor(1) as pool:
        for round, message in enumerate(messages):
            pool.submit(sender.send_and_receive, SENDING, round, message, message[:0])
        time.sleep(0.01)
        for round, message in enumerate(messages):
            receiver.send_and_receive(RECEIVING, round, message, rows := np.empty_like(message[:2]))
            np.testing.assert_array_equal(rows, message[[2, 0]])


@pytest.mark.parametrize("end", [0, 1])
def test_a_wait_sleeps_and_an_abort_ends_it(end):
    looks = []

    def watch():
        looks.append(time.thread_time())
        if len(looks) == 4:
            raise Aborted

    exchange, rows = one_way(watch)[end], np.zeros((3, 1))
    with pytest.raises(Aborted):
        for round in range(3):  # the third frame finds no free slot
            exchange.send_and_receive([SENDING, RECEIVING][end], round, rows, rows[:2].copy())
    assert looks[3] - looks[1] < 0.05  # of the processor's time, in 0.4 s


def test_a_frame_that_does_not_fit_is_not_written():
    sender, _ = one_way()
    with pytest.raises(ValueError, match="larger"):
        sender.send_and_receive(SENDING, 0, np.zeros((3, 6)), np.zeros((0, 6)))
