"""What every reader is given."""

from dataclasses import dataclass
from pathlib import Path

LAYOUTS = ("edges", "adjacency", "adjacency-list", "positions")  # what a table or an array may hold


@dataclass(frozen=True)
class Request:
    """The file, and the settings of [network] that decide how to read it."""

    path: Path
    directed: bool | None = None
    format: str | None = None
    radius: float | None = None
    variable: str | None = None
    ends: tuple[str | int, str | int] | None = None
    header: bool | None = None
    weight: str | int | bool | None = None
    separator: str | None = None
    sheet: str | None = None
    wants_matrix: bool = False  # whether it is given as the combination matrix

    @property
    def layout(self) -> str | None:
        """What the settings say that a table or an array holds."""
        if self.format in LAYOUTS:
            return self.format
        if self.ends:
            return "edges"
        return "positions" if self.radius else "adjacency" if self.wants_matrix else None
