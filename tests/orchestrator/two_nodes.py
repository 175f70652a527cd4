"""Two Ray nodes in two network namespaces, joined by a veth pair and by nothing else.

test_cluster.py runs this in new namespaces. It is the head node and the driver, and starts the second node.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
from ray._private.node import Node
from ray._private.parameter import RayParams

from adaptnet.orchestrator.embedded import no_outside_calls

HEAD, SECOND = "10.77.0.1", "10.77.0.2"
ADDRESS = f"{HEAD}:6379"


def ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def start_node(address, folder, **role):
    ip("link set lo up", f"addr add {address}/30 dev {folder.name}", f"link set dev {folder.name} up")
    ip(f"addr add {address}/32 dev lo")  # the pair vanishes with either namespace, and the address must not
    settings = dict(num_cpus=1, num_gpus=0, resources={"TPU": 0}, memory=2**31, object_store_memory=2**27)
    parameters = RayParams(
        node_ip_address=address, temp_dir=str(folder), include_dashboard=False, **settings, **role
    )
    with no_outside_calls():
        return Node(parameters, head=address == HEAD)


def actors_on(node):
    found = [
        one for one in psutil.Process(node).children(recursive=True) if one.status() != psutil.STATUS_ZOMBIE
    ]
    return [process for process in found if process.name().startswith("ray::HostActor")]


def drive(folder):
    from cases import run_local, small

    import adaptnet as an
    from adaptnet.orchestrator.actors import Actors

    second = subprocess.Popen(
        ["unshare", "--net", sys.executable, __file__, folder, "second"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        bufsize=0,
    )
    second.stdout.readline()  # its namespace exists
    ip(f"link add name one type veth peer name two netns {second.pid}")
    head = start_node(HEAD, folder / "one", gcs_server_port=6379)
    second.stdin.write(b"go\n")
    second.stdout.readline()

    time.sleep(2)  # Ray keeps actors off a node until word of its resources has spread
    experiment, on = small(rounds=300), an.Ray(2, window=100, address=ADDRESS)
    seen, call = {"actors on the second": [], "all actors": []}, Actors.call

    def watched(crew, method, *arguments):
        if method == "advance_watching":
            there = actors_on(second.pid)
            seen["actors on the second"].append(len(there))
            seen["all actors"].append(len(actors_on(os.getpid())))
            if len(seen["all actors"]) == 1:
                nodes = [crew.roster.nodes[number] == head.node_id for number in range(2)]
                seen["stranger"] = greeting(crew.roster.handles[nodes.index(False)])
            if len(seen["all actors"]) == 5:  # in the middle of the second run
                for process in [psutil.Process(second.pid), *psutil.Process(second.pid).children(True)]:
                    process.kill()
        return call(crew, method, *arguments)

    try:
        an.run(small(network=an.Network("ring", agents=100)), an.Ray("per-agent", address=ADDRESS))
    except an.InputError as error:
        seen["too large"] = str(error)
    Actors.call = watched
    reference, results = run_local(experiment), [an.run(experiment, on, progress=True) for _ in range(2)]
    seen["same bits"] = [bool((one.data.w == reference.data.w).all()) for one in results]
    seen["restarts"] = [one.summary["restarts"] for one in results]
    print(json.dumps(seen), flush=True)


def greeting(actor_handle):
    """How an inbox of the other node takes a client with keys of its own."""
    import ray
    import zmq
    from zmq.utils.monitor import recv_monitor_message

    ask = actor_handle.__ray_call__.remote
    address, key = ray.get(ask(lambda actor: (actor.post.inbox.last_endpoint, actor.sockets.keys.public)))
    assert SECOND in address.decode(), address
    context = zmq.Context()
    stranger = context.socket(zmq.PUSH)
    stranger.curve_publickey, stranger.curve_secretkey = zmq.curve_keypair()
    stranger.curve_serverkey = key
    monitor = stranger.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_HANDSHAKE_FAILED_AUTH)
    stranger.connect(address.decode())
    event = recv_monitor_message(monitor)["event"].name
    context.destroy(linger=0)
    return event


if __name__ == "__main__":
    if sys.argv[2:]:
        print(flush=True)
        input()
        node = start_node(SECOND, Path(sys.argv[1], "two"), gcs_address=ADDRESS)
        print(flush=True)
        input()
    else:
        drive(Path(sys.argv[1]))
        os._exit(0)  # the nodes end with the namespace of processes
