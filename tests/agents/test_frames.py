import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptnet.agents.frames import ABORT, Aborted, Mailbox, pack

TAGS = [(0, round, exchange) for round in range(3) for exchange in range(2)]
FRAMES = [pack(tag, sender, bytes([*tag, sender])) for tag in TAGS for sender in (4, 2)]


@given(st.permutations(FRAMES + FRAMES[:3]))
def test_frames_come_out_in_order_however_they_arrive(frames):
    mailbox = Mailbox(iter(frames).__next__)
    for tag in TAGS:
        assert mailbox.collect(tag, [2, 4]) == bytes([*tag, 2, *tag, 4])
    assert not mailbox.waiting


def test_an_abort_frees_a_waiting_host_but_an_old_one_does_not():
    frames = [
        pack((0, 0, 0), ABORT),
        pack((0, 5, 0), 1, b"old"),
        pack((1, 5, 0), 1, b"new"),
        pack((1, 0, 0), ABORT),
    ]
    mailbox = Mailbox(iter(frames).__next__)
    assert mailbox.collect((1, 5, 0), [1]) == b"new"
    with pytest.raises(Aborted):
        mailbox.collect((1, 6, 0), [1])
