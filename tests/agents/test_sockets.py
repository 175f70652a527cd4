from contextlib import ExitStack, closing

import pytest
import zmq
from processes import wait_until

from adaptnet.agents.sockets import Keys, Severed, SocketPost, Sockets, address_of, is_connected


@pytest.fixture
def run():
    with closing(Sockets(Keys(*zmq.curve_keypair()))) as sockets:
        yield sockets


def post_to(sockets, inbox):
    post = SocketPost(sockets, sockets.bind("127.0.0.1", 1024), sockets.bind("127.0.0.1", 1024))
    post.connect({7: address_of(inbox)})
    return post


@pytest.mark.parametrize("knows_the_public_key", [False, True])
def test_a_client_without_the_key_is_refused(run, knows_the_public_key):
    inbox = run.bind("127.0.0.1", 1024)
    post = post_to(run, inbox)
    with ExitStack() as stack:
        stranger = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.PUSH))
        stranger.linger = 0
        if knows_the_public_key:  # enough for CURVE alone
            stranger.curve_publickey, stranger.curve_secretkey = zmq.curve_keypair()
            stranger.curve_serverkey = run.keys.public
        stranger.connect(address_of(inbox))
        stranger.send(b"foreign")
        assert not inbox.poll(500)
    post.send([7], b"ours")
    assert inbox.poll(5000) and inbox.recv() == b"ours"


def test_an_oversized_frame_is_not_delivered_and_its_sender_is_told(run):
    inbox = run.bind("127.0.0.1", 1024)
    post = post_to(run, inbox)
    post.send([7], bytes(5000))
    wait_until(lambda: not is_connected(post.peers[7]), 5)
    assert not inbox.poll(100)
    for attempt in (post.receive, post.check, lambda: post.send([7], b"")):
        with pytest.raises(Severed, match="7"):
            attempt()
