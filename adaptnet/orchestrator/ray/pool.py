"""Keeps a number of actors at work: starts them, waits for their answers, and notices which are lost.

An actor's time is counted in waits that ran their course, never read from a clock. So it passes more slowly
on an overloaded machine, and not at all while the driver is suspended.
"""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import ray
import zmq
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from adaptnet.agents.transport.sockets import Disconnected, Keys, Sockets
from adaptnet.errors import HostLost, RunError
from adaptnet.orchestrator.ray.cluster import HeadLost, require_head, spread
from adaptnet.orchestrator.ray.heartbeat import Heartbeat
from adaptnet.orchestrator.ray.host_actor import HostActor
from adaptnet.orchestrator.ray.warm_pool import idle

TICK_SECONDS = 0.25
HEAD_SECONDS = 2.0  # between two looks at the head node
START_SECONDS = 20.0  # for the next new actor to report. It doubles each time that it runs out

Calls = dict[int, Any]  # by the actor's number


class ActorPool:
    def __init__(self, count: int, folder: str | None, describe: Callable[[int], str]) -> None:
        """Actors meet in a private `folder`, or if there is none, over TCP with new keys."""
        self.count = count
        self.folder = folder
        self.describe = describe
        self.sockets = Sockets(None if folder else Keys(*zmq.curve_keypair()))
        self.handles: dict[int, Any] = {}
        self.heartbeats: dict[int, Heartbeat] = {}
        self.nodes: dict[int, str] = {}
        self.head_seen = time.monotonic()
        self.epoch = 0
        self.start_seconds = START_SECONDS

    def fill(self) -> None:
        """Begin a new epoch with every actor idle, and a new one in the place of each that was lost."""
        self._free_survivors()
        self.epoch += 1
        vacant = [number for number in range(self.count) if number not in self.handles]
        for number, node in zip(vacant, spread(len(vacant), [self.nodes[one] for one in self.handles])):
            self.handles[number] = idle.pop() if idle else new_actor(node)
            self.nodes[number] = node
        new = [number for number in self.handles if number not in self.heartbeats]
        calls = {
            number: self.handles[number].join_run.remote(self.folder, self.sockets.keys) for number in new
        }
        for number, address in self.gather(calls).items():
            self.heartbeats[number] = Heartbeat(self.sockets, address)

    def gather(self, calls: Calls, check_links: bool = False) -> dict[int, Any]:
        """The answers to these calls. The first failure ends the wait, since others may wait for ever."""
        answers: dict[int, Any] = {}
        checks: Calls = {}
        waiting = dict(calls)
        stalled = 0.0
        while waiting:
            ready = _wait(waiting)
            stalled = 0.0 if ready else stalled + TICK_SECONDS
            self._watch_head()
            answers |= self._results({number: waiting.pop(number) for number in ready})
            if not waiting:
                break
            if frozen := self._frozen():
                raise self._lose(frozen, "stopped answering: it is frozen, or its node is cut off")
            late = [one for one in waiting if one not in self.heartbeats]
            if late and stalled > self.start_seconds:
                self.start_seconds *= 2
                raise self._lose(late, f"did not start within {stalled:.0f} s")
            if check_links and not ready:  # a host that is done cannot know that its last frames were lost
                self._results({number: checks.pop(number) for number in _wait(checks, 0)})
                checks |= {one: self.handles[one].check.remote() for one in answers if one not in checks}
        return {number: answers[number] for number in calls}

    def keep_warm(self) -> None:
        """Leave the actors waiting for another run."""
        for handle in self.handles.values():
            handle.leave_run.remote()
        idle.extend(self.handles.values())
        self.handles.clear()
        for heartbeat in self.heartbeats.values():
            heartbeat.close()

    def close(self) -> None:
        with closing(self.sockets), suppress(HeadLost):  # then the nodes end their actors themselves
            self._kill(list(self.handles))

    def _results(self, done: Calls) -> dict[int, Any]:
        """What these finished calls returned."""
        try:
            return dict(zip(done, ray.get(list(done.values()))))
        except RayError:
            failures = {number: failure for number, call in done.items() if (failure := _failure(call))}
        for number, failure in failures.items():
            if isinstance(failure, RayTaskError) and not isinstance(failure.cause, Disconnected):
                raise RunError(f"{self.describe(number)} raised an error:\n{failure.cause}")
        # A dead actor's neighbours may notice before Ray does, so ask everyone before blaming a connection.
        dead = [one for one, error in failures.items() if not isinstance(error, RayTaskError)]
        dead = dead or self._free_survivors()
        if dead:
            raise self._lose(dead, "died: it was killed, ran out of memory, or lost its node")
        number, failure = failures.popitem()
        peer = self.describe(failure.cause.args[0])
        raise HostLost(f"{self.describe(number)} lost its connection to {peer}.")

    def _free_survivors(self) -> list[int]:
        """Abort whatever the hosts are waiting for. Kills and returns those that turn out to be lost."""
        waiting = {number: self.handles[number].answer.remote() for number in self.heartbeats}
        lost = []
        while waiting:
            for number in waiting:
                self.heartbeats[number].abort(self.epoch)
            dead = [number for number in _wait(waiting) if _failure(waiting.pop(number))]
            self._watch_head()
            newly_lost = sorted({*dead, *self._frozen()})
            self._kill(newly_lost)
            lost += newly_lost
            waiting = {number: call for number, call in waiting.items() if number not in newly_lost}
        return lost

    def _watch_head(self) -> None:
        if time.monotonic() > self.head_seen + HEAD_SECONDS:
            require_head()
            self.head_seen = time.monotonic()

    def _frozen(self) -> list[int]:
        return [
            number for number, heartbeat in self.heartbeats.items() if heartbeat.has_stopped(TICK_SECONDS)
        ]

    def _lose(self, numbers: list[int], how: str) -> HostLost:
        self._kill(numbers)
        first, *others = numbers
        more = f" So did {len(others):,} more." if others else ""
        return HostLost(f"{self.describe(first)} {how}.{more}")

    def _kill(self, numbers: list[int]) -> None:
        if numbers:
            require_head()
        for number in numbers:
            if number in self.handles:
                ray.kill(self.handles.pop(number))  # if it is frozen, its node's raylet kills the process
            if number in self.heartbeats:
                self.heartbeats.pop(number).close()


def new_actor(node: str) -> Any:
    # An actor that asked for a CPU would wait for ever once the cores were taken.
    remote = ray.remote(num_cpus=0, enable_task_events=False)(HostActor)
    # Given only a soft wish, Ray puts an actor that asks for nothing on a random node.
    return remote.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote()


def _wait(calls: Calls, seconds: float = TICK_SECONDS) -> list[int]:
    """Whose calls have finished, as soon as all have or the time is up."""
    if not calls:
        return []
    ready = set(ray.wait(list(calls.values()), num_returns=len(calls), timeout=seconds)[0])
    return [number for number, call in calls.items() if call in ready]


def _failure(call: Any) -> Any:
    try:
        ray.get(call)
    except RayError as failure:
        return failure
    return None
