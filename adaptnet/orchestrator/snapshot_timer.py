"""Snapshots are taken as often as a small share of the run's time pays for."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

SHARE = 0.03  # of the time; the promise is 5%, and one snapshot may cost more than the last
LEAST_SECONDS = 1.0  # between two snapshots, however cheap
BYTES_PER_SECOND = 100e6  # a cautious guess, until the first has been timed


class SnapshotTimer:
    def __init__(self, size: int) -> None:
        """`size` is roughly that of a snapshot, in bytes."""
        self.began = self.last = time.perf_counter()
        self.cost = size / BYTES_PER_SECOND
        self.spent = 0.0

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.began

    @property
    def is_due(self) -> bool:
        is_affordable = self.spent + self.cost <= SHARE * self.elapsed
        return is_affordable and time.perf_counter() - self.last >= LEAST_SECONDS

    @contextmanager
    def timing(self) -> Iterator[None]:
        before = time.perf_counter()
        yield
        self.last = time.perf_counter()
        self.cost = self.last - before
        self.spent += self.cost
