import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from cases import small
from processes import HAS_OLDER_RAY, launched

import adaptnet as an

# With process ids of its own, whatever the script leaves is killed as it ends.
ISOLATED = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]


def on_two_nodes(fault):
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("needs unshare and ip, from util-linux and iproute2")
    trial = subprocess.run([*ISOLATED, "ip", "link", "add", "type", "veth"], capture_output=True, text=True)
    if trial.returncode:
        pytest.skip(f"network namespaces with a veth pair are not allowed here: {trial.stderr.strip()}")
    here = Path(__file__).parent
    env = dict(
        PYTHONPATH=os.pathsep.join([str(here.parent), str(here.parents[1])]),
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_USAGE_STATS_ENABLED="0",
    )
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        launched(*ISOLATED, sys.executable, here / "two_nodes.py", folder, fault, env=env) as script,
    ):
        output, errors = script.communicate(timeout=180)
    assert script.returncode == 0, errors
    return json.loads(output.splitlines()[-1]), errors


@pytest.mark.parametrize("fault", ["is-killed", "is-cut-off", "loses-its-address"])
def test_a_lost_head_node_ends_the_run_before_ray_ends_the_process(fault):
    seen, errors = on_two_nodes(fault)
    assert "head node at 10.77.0.1:6379 no longer answers" in seen["error"], errors
    assert seen["seconds"] < 45 and not seen["left"]


def test_two_nodes_give_the_local_bits_and_survive_the_loss_of_one():
    seen, errors = on_two_nodes("second")
    assert seen["same bits"] == [True] * 3
    assert seen["restarts"] == [0, 1] or (HAS_OLDER_RAY and seen["restarts"] == [0, 2]), errors
    assert seen["stranger"] == "HANDSHAKE_FAILED_AUTH"
    assert seen["actors on the second"][:5] == [1] * 5
    assert (seen["actors on the second"][-1], seen["all actors"][-1]) == (0, 2)
    both, one = seen["too large"]
    assert "4.0 GiB is free" in both and "2.0 GiB is free" in one
    assert seen["auto"] == 1


def test_an_address_where_nothing_answers_fails_at_once():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and does not listen
        began = time.monotonic()
        with pytest.raises(an.InputError, match="nothing answers there"):
            an.run(small(), an.Ray(address=f"127.0.0.1:{ours.getsockname()[1]}"))
    assert time.monotonic() - began < 15


@pytest.mark.parametrize("address", ["", 6379, "head", "ray://head:10001", "head:port"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(an.InputError, match="HOST:PORT"):
        an.run(small(), an.Ray(address=address))
