"""A Ray that is not ours: how to join it, how much memory it has, and which node gets which actor."""

import logging
import os
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil
import ray

from adaptnet.errors import InputError, RunError
from adaptnet.orchestrator.ray.embedded import (
    embedded_ray,
    forget_subscriptions,
    no_outside_calls,
    private_folder,
)

CONNECT_SECONDS = 3


class HeadLost(RunError):
    """No actor can be started or ended any more."""


def ray_for(address: str | None, workers: int) -> AbstractContextManager[None]:
    """The cluster at this address; without one, the Ray that is initialised, or else our own."""
    return joined_ray(address) if address else embedded_ray(workers)


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    preset = os.environ.get("RAY_ADDRESS")
    if address == "auto" and preset and "://" not in preset:  # a URL is for Ray's jobs, or for its client
        address = preset
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if private_folder() or (address != "auto" and _endpoint(address) != _endpoint(current)):
            raise InputError(
                f"address = {address!r}, but this process is already connected to the Ray at {current}. "
                "Leave the address out, or call ray.shutdown() first."
            )
        yield
        return
    _require_reachable(address)
    try:
        # One attempt is enough, since the port has just answered.
        with no_outside_calls(), patch.dict(os.environ, RAY_gcs_server_port_wait_time_s="1"):
            os.environ.pop("RAY_ADDRESS", None)  # or it would replace even an address that was given
            ray.init(address=address, log_to_driver=False, logging_level=logging.CRITICAL)
    except (ConnectionError, RuntimeError) as error:
        ray.shutdown()
        raise InputError(f"address = {address!r}: cannot join that Ray cluster. {error}") from None
    head = ray.get_runtime_context().gcs_address
    try:
        yield
    finally:
        if not _answers(*_endpoint(head)):
            forget_subscriptions()
        ray.shutdown()


def _require_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address != "auto" and not _answers(*_endpoint(address)):
        raise InputError(
            f"address = {address!r}: nothing answers there. Give the HOST:PORT of a Ray head node."
        )
    if not any(process.info["name"] == "raylet" for process in psutil.process_iter(["name"])):
        raise InputError(
            f"address = {address!r}: no Ray node runs on this machine. Run adaptnet on one of the cluster's nodes."
        )


def _endpoint(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port:
            return socket.getaddrinfo(parts.hostname, None)[0][4][0], parts.port  # type: ignore[return-value]
    except (ValueError, OSError) as error:
        raise InputError(f"address = {address!r}: {error}. Give the HOST:PORT of a Ray head node.") from None
    raise InputError(f'address = {address!r}: give the HOST:PORT of a Ray head node, or "auto".')


def _answers(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError:
        return False
    return True


def require_head() -> None:
    """Without its head node, Ray's own calls block, and after a minute it ends this process."""
    address = ray.get_runtime_context().gcs_address
    if not any(_answers(*_endpoint(address)) for _ in range(2)):
        raise HeadLost(f"Ray's head node at {address} no longer answers. Start the cluster again.")


def _working_nodes() -> list[dict[str, Any]]:
    """A node without CPUs, such as many a head node, gets actors only if all are like that."""
    require_head()
    # Ray lists a lost node as alive for many seconds, so try to connect as well.
    nodes = [n for n in ray.nodes() if n["Alive"] and _answers(n["NodeManagerAddress"], n["NodeManagerPort"])]
    if not nodes:
        raise RunError("No node of the Ray cluster answers.")
    return [node for node in nodes if node["Resources"].get("CPU")] or nodes


def capacity() -> tuple[int, int]:
    """The bytes of memory and the cores that the cluster offers."""
    offers = [node["Resources"] for node in _working_nodes()]
    return int(sum(one.get("memory", 0) for one in offers)), int(sum(one.get("CPU", 1) for one in offers))


def spread(count: int, taken: list[str]) -> list[str]:
    """Nodes for `count` more actors, beside those already `taken`, in proportion to the nodes' cores."""
    if private_folder() or not count:
        return [ray.get_runtime_context().get_node_id()] * count
    cores = {node["NodeID"]: node["Resources"].get("CPU", 1) for node in _working_nodes()}
    load = Counter(taken)
    chosen = []
    for _ in range(count):
        node = min(cores, key=lambda node: (load[node] + 0.5) / cores[node])
        chosen.append(node)
        load[node] += 1
    return sorted(chosen)  # actors with near numbers tend to be neighbours
