"""What can go wrong: what was asked for, what happened, or only the theory."""

import difflib
from collections.abc import Iterable

MOST_LISTED = 40


class InputError(ValueError):
    """A setting or a file cannot be used. The message names it, its value and the mend."""


class NoSuchAttribute(InputError, AttributeError):
    """A user's code asks for something that is not there."""

    @classmethod
    def of(cls, owner: str, name: str, known: Iterable[str]) -> NoSuchAttribute:
        return cls(f"{owner} has no {name!r}. {suggest(name, known)}")


class RunError(RuntimeError):
    """A valid run could not finish. The message names the part that failed."""


class HostLost(RunError):
    """An actor was killed, froze or was cut off. The run can go back to a saved round and carry on."""


class NoTheory(Exception):
    """The theory gives up, and says why and what to try."""

    def __init__(self, note: str, advice: str) -> None:
        super().__init__(note)
        self.note = note
        self.advice = advice


def suggest(word: str, known: Iterable[str]) -> str:
    """The mend for a word that is not among the known ones."""
    known = list(map(str, known))
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    more = f" and {len(known) - MOST_LISTED:,} more" if len(known) > MOST_LISTED else ""
    return f"{guess}Use one of: {', '.join(known[:MOST_LISTED])}{more}."


def require(holds: bool, setting: str, value: object, mend: str) -> None:
    if not holds:
        raise InputError(f"{setting} = {value!r}. {mend}")
