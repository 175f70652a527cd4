import itertools

import msgpack
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from adaptnet.agents.transport.frames import Expected, Mailbox, header


def pack(tag, sender, values):
    return header(tag, sender) + values


TAGS = [(0, round, exchange) for round in range(3) for exchange in range(2)]
FRAMES = [pack(tag, sender, bytes([*tag, sender] * 2)) for tag in TAGS for sender in (4, 2)]
SOURCES = np.array([(2, 0, 1), (4, 1, 2)])  # one row each, of one number


def mailbox_of(frames):
    return Mailbox(
        iter(frames).__next__,
        Expected({(2, 8), (4, 8)}, exchanges=2, horizon=3),
    )


def assert_delivers(frames):
    mailbox = mailbox_of(frames)
    for tag in TAGS:
        mailbox.collect(tag, SOURCES, rows := np.empty((2, 1)))
        assert rows.tobytes() == bytes([*tag, 2] * 2 + [*tag, 4] * 2)
    assert not mailbox.waiting


@given(st.permutations(FRAMES + FRAMES[:3]))
def test_frames_come_out_in_order_however_they_arrive(frames):
    assert_delivers(frames)


def with_header(header):
    packed = msgpack.packb(header)[:31]
    return bytes([len(packed)]) + packed.ljust(31, b"\0") + b"8 wrong!"


anything = st.recursive(
    st.none() | st.booleans() | st.integers(0, 5) | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=6,
)
wrong_length = st.binary(max_size=40).filter(lambda values: len(values) != 8)
junk = st.one_of(
    st.binary(max_size=40),
    anything.map(with_header),
    st.tuples(st.just(0), anything, anything, st.sampled_from([None, 2.0, "2", [2]])).map(with_header),
    st.builds(lambda frame, end: frame[:end], st.sampled_from(FRAMES), st.integers(0, 39)),
    st.builds(pack, st.sampled_from(TAGS), st.sampled_from([2, 4]), wrong_length),
    st.builds(pack, st.sampled_from(TAGS), st.sampled_from([0, 3, 2**63]), st.just(b"8 wrong!")),
    st.builds(pack, st.tuples(st.integers(1, 9), st.just(0), st.just(0)), st.just(2), st.just(b"8 wrong!")),
)


@given(st.lists(junk, min_size=1, max_size=30).flatmap(lambda bad: st.permutations(bad + FRAMES)))
def test_wrong_frames_change_nothing(frames):
    assert_delivers(frames)


def test_a_flood_leaves_no_more_than_honest_peers_could_send():
    flood = itertools.product(range(2), range(-2, 40), range(-2, 9), range(6), [b"", b"1234", b"12345678"])
    mailbox = mailbox_of([pack(one[:3], *one[3:]) for one in flood if one[:3] != TAGS[0]] + FRAMES[:2])
    mailbox.collect(TAGS[0], SOURCES, np.empty((2, 1)))
    assert sum(map(len, mailbox.waiting.values())) == len(FRAMES) - 2
