"""Steps actors that a user wrote, and notices if they stall."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import ray
from ray.exceptions import RayError

from adaptnet.errors import RunError

START_SECONDS = 60
STALL_SECONDS = 3
LAG_SECONDS = 0.05  # before each step of the first actor


class Stalled(RunError):
    def __init__(self, round: int, actors: list[int]) -> None:
        super().__init__()
        self.round = round
        self.actors = actors


def stepped(kind: Any, arguments: Sequence[tuple], rounds: int, barrier: bool) -> list[list[Any]]:
    """What `step(round)` returns, by round and actor. The first actor is slow, so the others run ahead if they can."""
    remote = ray.remote(kind) if isinstance(kind, type) else kind
    with ExitStack() as cleanup:
        actors = [remote.options(num_cpus=0).remote(*given) for given in arguments]
        for actor in actors:
            cleanup.callback(ray.kill, actor)
        try:
            ray.get([actor.__ray_ready__.remote() for actor in actors], timeout=START_SECONDS)
            windows = [range(i, i + 1) for i in range(rounds)] if barrier else [range(rounds)]
            return [answers for window in windows for answers in _window(actors, window)]
        except RayError as error:
            raise RunError(str(error).strip().splitlines()[-1]) from None


def _window(actors: list[Any], rounds: range) -> list[list[Any]]:
    slow, *others = actors
    calls = [[actor.step.remote(round) for actor in others] for round in rounds]
    for round, row in zip(rounds, calls):
        ray.wait(row, num_returns=len(row) - 1, timeout=1)  # all but its neighbour need nothing from it
        time.sleep(LAG_SECONDS)
        row.insert(0, slow.step.remote(round))
        _, stuck = ray.wait(row, num_returns=len(row), timeout=STALL_SECONDS)
        ray.get([call for call in row if call not in stuck])  # an error explains a stall
        if stuck:
            raise Stalled(round, [k for k, call in enumerate(row) if call in stuck])
    return [ray.get(row) for row in calls]
