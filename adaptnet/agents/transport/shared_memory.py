"""Frames between the processes of one Linux machine, through memory that both map.

Each link is a ring of two slots, with POSIX semaphores that count the full ones and the free ones. A host that
must wait sleeps on those. The memory is a file with no name, which goes with the last process that holds it.
"""

import ctypes
import mmap
import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from adaptnet.agents.transport.frames import Frame
from adaptnet.agents.transport.sockets import IDLE_MS, Disconnected, SocketTransport

SLOTS = 2  # over a two-way link, a sender never leads by more
LINE = 64  # bytes of a cache line. Each semaphore has one, and so have the lengths of the frames


class Place(NamedTuple):
    """Where a sender finds its ring."""

    path: str
    offset: int
    slot_bytes: int


def is_available() -> bool:
    return hasattr(os, "memfd_create")


def ring_bytes(slot_bytes: int) -> int:
    pages = -(-(3 * LINE + SLOTS * slot_bytes) // mmap.ALLOCATIONGRANULARITY)
    return pages * mmap.ALLOCATIONGRANULARITY


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


class Ring:
    """One end of a link. `on_idle` is called now and then during a wait, and may end it by raising."""

    def __init__(self, place: Place, on_idle: Callable[[], None]) -> None:
        with Path(place.path).open("r+b") as file:
            memory = memoryview(mmap.mmap(file.fileno(), ring_bytes(place.slot_bytes), offset=place.offset))
        self.full = ctypes.byref(ctypes.c_char.from_buffer(memory))
        self.free = ctypes.byref(ctypes.c_char.from_buffer(memory, LINE))
        self.lengths = memory[2 * LINE : 3 * LINE].cast("Q")
        self.slots = [memory[3 * LINE + i * place.slot_bytes :][: place.slot_bytes] for i in range(SLOTS)]
        self.slot = 0
        self.on_idle = on_idle
        self.try_to_take = _libc().sem_trywait
        self.give = _libc().sem_post

    def clear(self) -> None:
        """Once, before either end uses it."""
        _libc().sem_init(self.full, 1, 0)
        _libc().sem_init(self.free, 1, SLOTS)

    def put(self, frame: Frame) -> None:
        if self.try_to_take(self.free):
            self._wait_for(self.free)
        self.slot = slot = (self.slot + 1) % SLOTS
        self.lengths[slot] = length = len(frame)
        self.slots[slot][:length] = frame
        self.give(self.full)

    def get(self) -> bytes:
        if self.try_to_take(self.full):
            self._wait_for(self.full)
        self.slot = slot = (self.slot + 1) % SLOTS
        frame = self.slots[slot][: self.lengths[slot]].tobytes()
        self.give(self.free)
        return frame

    def _wait_for(self, semaphore: object) -> None:
        while _libc().sem_timedwait(semaphore, _idle_deadline()):
            self.on_idle()


Timespec = ctypes.c_long * 2


def _idle_deadline() -> ctypes.Array[ctypes.c_long]:
    return Timespec(*divmod(time.time_ns() + IDLE_MS * 10**6, 10**9))


class SharedMemoryTransport:
    """Rings to and from the peers on this machine. Frames to and from the others go by `sockets`."""

    def __init__(self, sockets: SocketTransport, frame_bytes: dict[int, int]) -> None:
        """`frame_bytes` are the most that each near peer sends at once."""
        self.sockets = sockets
        self.file = os.memfd_create("adaptnet-frames")
        self.places: dict[int, Place] = {}
        offset = 0
        for peer, size in frame_bytes.items():
            self.places[peer] = Place(f"/proc/{os.getpid()}/fd/{self.file}", offset, size)
            offset += ring_bytes(size)
        os.ftruncate(self.file, offset)
        self.incoming = {peer: Ring(place, sockets.watch) for peer, place in self.places.items()}
        self.outgoing: dict[int, Ring] = {}
        for ring in self.incoming.values():
            ring.clear()

    def connect(self, places: dict[int, Place]) -> None:
        for peer, place in places.items():
            try:
                self.outgoing[peer] = Ring(place, self.sockets.watch)
            except OSError:
                raise Disconnected(peer) from None

    def send(self, peers: list[int], frame: bytearray) -> None:
        for peer in peers:
            if ring := self.outgoing.get(peer):
                ring.put(frame)
            else:
                self.sockets.send([peer], frame)

    def receive(self, sender: int) -> Frame:
        ring = self.incoming.get(sender)
        return ring.get() if ring else self.sockets.receive(sender)

    def close(self) -> None:
        self.incoming.clear()
        self.outgoing.clear()
        os.close(self.file)
