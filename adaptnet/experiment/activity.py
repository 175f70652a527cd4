"""What agents with a timeout have done, in one trial."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Activity(NamedTuple):
    rounds: int
    steps: np.ndarray  # (agent,), like the next two
    waited: np.ndarray  # seconds
    age: np.ndarray  # the mean seconds from the sending of a message to its use; NaN if it used none
    messages: sparse.csc_array  # [sender, receiver], like the next two
    bytes: sparse.csc_array
    delivered: sparse.csc_array
    marks: np.ndarray  # some rounds from 0 to the last, and the bytes that were sent by then, as (2, count)

    def over(self, rounds: int) -> Activity:
        """As many rounds at the same pace."""
        factor = rounds / self.rounds
        totals = ("steps", "waited", "messages", "bytes", "delivered")
        return self._replace(rounds=rounds, **{name: factor * getattr(self, name) for name in totals})

    def bytes_by(self, rounds: np.ndarray) -> np.ndarray:
        """Past the last mark, at the pace of the later half."""
        marks, sent = self.marks
        pace = (sent[-1] - np.interp(marks[-1] / 2, marks, sent)) / (marks[-1] / 2)
        return np.interp(rounds, marks, sent) + pace * np.maximum(rounds - marks[-1], 0)
