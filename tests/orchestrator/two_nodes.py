"""Two Ray nodes in two network namespaces, joined by a veth pair and by nothing else.

test_cluster.py runs this in new namespaces. It is one node and the driver, and starts the other node.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import psutil
import ray
from cases import run_local, small
from ray._private.node import Node
from ray._private.parameter import RayParams

import adaptnet as an
from adaptnet.orchestrator.ray.actor_group import ActorGroup
from adaptnet.orchestrator.ray.embedded import no_outside_calls

HEAD, SECOND = "10.77.0.1", "10.77.0.2"
NAMES = {HEAD: "one", SECOND: "two"}
ADDRESS = f"{HEAD}:6379"


def ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def start_node(address, folder):
    folder = folder / NAMES[address]
    role = dict(gcs_server_port=6379) if address == HEAD else dict(gcs_address=ADDRESS)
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


def start_both(folder, here):
    """This process's node, at the address `here`, and the process of the other."""
    there = SECOND if here == HEAD else HEAD
    other = subprocess.Popen(
        ["unshare", "--net", sys.executable, __file__, folder, there],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        bufsize=0,
    )
    other.stdout.readline()  # its namespace exists
    ip(f"link add name {NAMES[here]} type veth peer name {NAMES[there]} netns {other.pid}")
    for address in (HEAD, SECOND):
        if address == here:
            node = start_node(here, folder)
        else:
            other.stdin.write(b"go\n")
            other.stdout.readline()
    # Ray looks for a driver's node among the processes, and on a real machine it would see only this one.
    patch("ray._private.services.find_node_ids", lambda: {node.node_id}).start()
    time.sleep(2)  # Ray keeps actors off a node until word of its resources has spread
    return node, other


def kill(node):
    for process in [psutil.Process(node.pid), *psutil.Process(node.pid).children(True)]:
        process.kill()


def refusal_of_too_many_actors():
    try:
        an.run(small(network=an.Network("ring", agents=100)), an.Ray("per-agent", address=ADDRESS))
    except an.InputError as error:
        return str(error)


def lose_the_head(folder, how):
    _, other = start_both(folder, HEAD if how == "loses-its-address" else SECOND)
    call, windows = ActorGroup.call, []

    def watched(hosts, method, *arguments):
        windows.append(time.monotonic())
        if len(windows) == 3:
            match how:
                case "is-killed":
                    kill(other)
                case "is-cut-off":
                    ip(f"link set dev {NAMES[SECOND]} down")
                case "loses-its-address":
                    ip(f"addr del {HEAD}/32 dev lo", f"addr del {HEAD}/30 dev {NAMES[HEAD]}")
        return call(hosts, method, *arguments)

    ActorGroup.call = watched
    try:
        an.run(small(rounds=1000), an.Ray(2, window=100, address=ADDRESS))
    except an.RunError as error:
        return {"error": str(error), "seconds": time.monotonic() - windows[2], "left": ray.is_initialized()}


def lose_the_second(folder):
    head, second = start_both(folder, HEAD)
    experiment, on = small(rounds=300), an.Ray(2, window=100, address=ADDRESS)
    seen, call = {"actors on the second": [], "all actors": []}, ActorGroup.call

    def watched(hosts, method, *arguments):
        if method == "advance_measuring":
            there = actors_on(second.pid)
            seen["actors on the second"].append(len(there))
            seen["all actors"].append(len(actors_on(os.getpid())))
            if len(seen["all actors"]) == 1:
                nodes = [hosts.pool.nodes[number] == head.node_id for number in range(2)]
                seen["stranger"] = greeting(hosts.pool.handles[nodes.index(False)])
            if len(seen["all actors"]) == 5:  # in the middle of the second run
                kill(second)
        return call(hosts, method, *arguments)

    seen["too large"] = [refusal_of_too_many_actors()]
    os.environ["RAY_ADDRESS"] = "http://127.0.0.1:8265"  # as for Ray's jobs
    mixed = an.run(experiment, an.Ray(4, address=ADDRESS))  # shared memory within a node, and sockets between
    ActorGroup.call = watched
    reference, results = run_local(experiment), [an.run(experiment, on, progress=True) for _ in range(2)]
    ActorGroup.call = call
    seen["too large"].append(refusal_of_too_many_actors())
    seen["same bits"] = [bool((one.data.w == reference.data.w).all()) for one in [mixed, *results]]
    seen["restarts"] = [one.summary["restarts"] for one in results]
    seen["auto"] = an.run(small(), an.Ray(1, address="auto")).summary["actors"]
    return seen


def greeting(actor_handle):
    """How an inbox of the other node takes a client with keys of its own."""
    import zmq
    from zmq.utils.monitor import recv_monitor_message

    ask = actor_handle.__ray_call__.remote
    address, key = ray.get(
        ask(lambda actor: (actor.transport.inbox.last_endpoint, actor.sockets.keys.public))
    )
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
    folder, role = Path(sys.argv[1]), sys.argv[2]
    if role in NAMES:
        print(flush=True)
        input()
        node = start_node(role, folder)
        print(flush=True)
        input()
    else:
        seen = lose_the_second(folder) if role == "second" else lose_the_head(folder, role)
        print(json.dumps(seen), flush=True)
        os._exit(0)  # the nodes end with the namespace of processes
