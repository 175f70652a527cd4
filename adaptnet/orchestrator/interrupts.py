"""Holds Ctrl-C back for a moment, so that a run can reach the end of its window and be saved."""

import _thread
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

GRACE_SECONDS = 2.0


class CtrlC:
    """The first press is only noted. A second one, or the end of the grace, interrupts as usual."""

    def __init__(self) -> None:
        self.is_pressed = False
        self.grace = threading.Timer(
            GRACE_SECONDS, _thread.interrupt_main
        )  # every wait for hosts is in short steps

    def press(self, *_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.is_pressed = True
        self.grace.start()


@contextmanager
def held_ctrl_c(wanted: bool) -> Iterator[CtrlC]:
    """A press that was held back is raised when the block ends, however it ends."""
    ctrl_c = CtrlC()
    is_main = threading.current_thread() is threading.main_thread()
    is_held = wanted and is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_held:
        signal.signal(signal.SIGINT, ctrl_c.press)
    try:
        yield ctrl_c
    finally:
        if is_held:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        ctrl_c.grace.cancel()
        if ctrl_c.is_pressed:
            raise KeyboardInterrupt
