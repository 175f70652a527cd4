"""What every reader is given, and how it reports a file that its library refuses."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    path: Path
    directed: bool | None
    format: str | None
    radius: float | None
    variable: str | None

    @property
    def layout(self) -> str | None:
        """What the settings say that a table or an array holds."""
        if self.format in ("edges", "adjacency", "positions"):
            return self.format
        return "positions" if self.radius else None


@contextmanager
def parsing(name: str) -> Iterator[None]:
    """Libraries meet a damaged file with any kind of exception, and warn of parts that play no role here."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (UnicodeDecodeError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise ValueError(
            f"it is not valid {name} ({error}). Export it again, or set network.format if it is something else"
        ) from None
