"""Keeps the embedded Ray and its actors up between runs, so that the next one starts at once.

That happens by itself in a notebook, and elsewhere inside `with keep_actors():`.
"""

import atexit
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

idle: list[Any] = []  # handles of actors that serve no run
_ray = ExitStack()
_wanted = _running = False


@contextmanager
def keep_actors() -> Iterator[None]:
    """Within the block, a run's actors wait for the next run."""
    global _wanted
    was_wanted = _wanted
    _wanted = True
    try:
        yield
    finally:
        _wanted = was_wanted
        if not was_wanted:
            release_actors()


def release_actors() -> None:
    """End the actors that are waiting, and their Ray. This also happens when Python exits."""
    global _running
    idle.clear()
    _running = False
    _ray.close()


def keep_ray_up(workers: int) -> bool:
    """Start the Ray that stays, if one is wanted. Returns whether actors may wait in it."""
    global _running
    import ray

    from adaptnet.orchestrator.ray.embedded import embedded_ray

    if _running and not ray.is_initialized():  # the user has shut it down
        release_actors()
    if (_wanted or "ipykernel" in sys.modules) and not ray.is_initialized():
        _ray.enter_context(embedded_ray(workers))
        atexit.unregister(release_actors)
        atexit.register(release_actors)  # after Ray's own hook, so that it runs before it
        _running = True
    return _running
