"""Frames between the processes of one Linux machine, through memory that both map.

Each link is a ring of two slots, with POSIX semaphores that count the full ones and the free ones. A host that
must wait sleeps on those. The memory is a file with no name, which goes with the last process that holds it.
"""

import ctypes
import mmap
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adaptnet.agents.kernels.addresses import call_at
from adaptnet.agents.kernels.jit import array_at, inlined, kernel
from adaptnet.agents.kernels.rows import copy
from adaptnet.agents.transport.frames import HEADER_BYTES, Tag, Transport
from adaptnet.agents.transport.sockets import IDLE_MS, Disconnected, SocketTransport

CLOSE_ON_EXEC = 1  # MFD_CLOEXEC
SLOTS = 2  # over a two-way link, a sender never leads by more
FULL, FREE, FRAMES = 0, 64, 128  # where each lies in a ring
ADDRESS, SLOT_BYTES, SLOT = range(3)  # the columns of a table of rings. A peer without one has the address 0
WAIT, POST, DEADLINE = range(3)  # in `system`: two functions of the C library, and then a timespec


class Place(NamedTuple):
    """Where a sender finds its ring."""

    path: str
    offset: int
    slot_bytes: int


def is_available() -> bool:
    return sys.platform == "linux"


def _file_in_memory() -> int:
    """Some builds of Python lack `os.memfd_create`, and in a container /dev/shm is too small."""
    file = ctypes.CDLL(None, use_errno=True).memfd_create(b"adaptnet-frames", CLOSE_ON_EXEC)
    if file < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return file


def ring_bytes(slot_bytes: int) -> int:
    pages = -(-(FRAMES + SLOTS * slot_bytes) // mmap.ALLOCATIONGRANULARITY)
    return pages * mmap.ALLOCATIONGRANULARITY


class SharedMemory:
    """One host's rings in one epoch: those that it reads, which it owns, and those that it writes."""

    def __init__(self, hosts: int, frame_bytes: dict[int, int]) -> None:
        """`frame_bytes` are the most that each near peer sends at once."""
        self.file = _file_in_memory()
        self.maps: list[np.ndarray] = []
        self.places: dict[int, Place] = {}
        offset = 0
        for peer, size in frame_bytes.items():
            self.places[peer] = Place(f"/proc/{os.getpid()}/fd/{self.file}", offset, size)
            offset += ring_bytes(size)
        os.ftruncate(self.file, offset)
        self.incoming, self.outgoing = np.zeros((2, hosts, 3), int)
        for peer, place in self.places.items():
            self.incoming[peer] = ring = self._map(place)
            for semaphore, count in [(FULL, 0), (FREE, SLOTS)]:
                ctypes.CDLL(None).sem_init(ctypes.c_void_p(ring[ADDRESS] + semaphore), True, count)

    def connect(self, places: dict[int, Place]) -> None:
        for peer, place in places.items():
            try:
                self.outgoing[peer] = self._map(place)
            except FileNotFoundError:
                raise Disconnected(peer) from None

    def _map(self, place: Place) -> tuple[int, int, int]:
        with Path(place.path).open("r+b") as file:
            memory = mmap.mmap(file.fileno(), ring_bytes(place.slot_bytes), offset=place.offset)
        self.maps.append(np.frombuffer(memory, np.uint8))
        return self.maps[-1].ctypes.data, place.slot_bytes, 0

    def close(self) -> None:
        self.incoming[:] = self.outgoing[:] = 0
        self.maps.clear()
        os.close(self.file)


class SharedMemoryTransport(Transport):
    """Frames to and from the peers that have no ring go by `sockets`."""

    def __init__(self, memory: SharedMemory, sockets: SocketTransport, has_far_peers: bool) -> None:
        self.memory = memory
        self.sockets = sockets
        self.has_far_peers = has_far_peers
        libc = ctypes.CDLL(None)
        functions = [ctypes.cast(one, ctypes.c_void_p).value for one in (libc.sem_timedwait, libc.sem_post)]
        self.system = np.array([*functions, 0, 0])
        load_kernels()

    def send(self, peers: np.ndarray, frame: np.ndarray) -> None:
        rings = self.memory.outgoing
        if self.has_far_peers:
            self.sockets.send(peers[rings[peers, ADDRESS] == 0], frame)
        while (stuck := _put(self.system, rings, peers, frame)) >= 0:
            peers = peers[stuck:]
            self._watch()

    def collect(self, tag: Tag, sources: np.ndarray, into: np.ndarray) -> None:
        """A ring keeps its order and serves one sender in one epoch, so its frames need no sorting out."""
        rings = self.memory.incoming
        if self.has_far_peers:
            self.sockets.collect(tag, sources[rings[sources[:, 0], ADDRESS] == 0], into)
        while (stuck := _get(self.system, rings, sources, into)) >= 0:
            sources = sources[stuck:]
            self._watch()

    def _watch(self) -> None:
        """Whenever a wait has met the deadline."""
        self.sockets.watch()
        self.system[DEADLINE:] = divmod(time.time_ns() + IDLE_MS * 10**6, 10**9)


def load_kernels() -> None:
    nobody, no_rings = np.empty(0, int), np.empty((0, 3), int)
    _put(nobody, no_rings, nobody, np.empty(0, np.uint8))
    _get(nobody, no_rings, no_rings, np.empty((0, 0)))


# Each gives the place of the peer at which the deadline passed, or -1 when it is done.


@kernel
def _put(system: np.ndarray, rings: np.ndarray, peers: np.ndarray, frame: np.ndarray) -> int:
    for i in range(len(peers)):
        ring = rings[peers[i]]
        if not ring[ADDRESS]:
            continue
        if not _take(system, ring[ADDRESS] + FREE):
            return i
        copy(frame, array_at(_next_slot(ring, len(frame)), frame.shape, np.uint8))
        call_at(system[POST], (ring[ADDRESS] + FULL,))
    return -1


@kernel
def _get(system: np.ndarray, rings: np.ndarray, sources: np.ndarray, into: np.ndarray) -> int:
    for i in range(len(sources)):
        ring = rings[sources[i, 0]]
        if not ring[ADDRESS]:
            continue
        if not _take(system, ring[ADDRESS] + FULL):
            return i
        count = (sources[i, 2] - sources[i, 1]) * into.shape[1]
        values = array_at(_next_slot(ring, HEADER_BYTES + 8 * count) + HEADER_BYTES, (count,), np.float64)
        copy(values, array_at(into[sources[i, 1]].ctypes.data, (count,), np.float64))
        call_at(system[POST], (ring[ADDRESS] + FREE,))
    return -1


@inlined
def _take(system: np.ndarray, semaphore: int) -> bool:
    return call_at(system[WAIT], (semaphore, np.intp(system[DEADLINE:].ctypes.data))) == 0


@inlined
def _next_slot(ring: np.ndarray, frame_bytes: int) -> int:
    if frame_bytes > ring[SLOT_BYTES]:
        raise ValueError("a frame is larger than any that was planned")
    ring[SLOT] = (ring[SLOT] + 1) % SLOTS
    return int(ring[ADDRESS] + FRAMES + ring[SLOT] * ring[SLOT_BYTES])
