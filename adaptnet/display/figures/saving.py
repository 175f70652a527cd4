"""Figures as files that a journal accepts."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from adaptnet.errors import InputError, require
from adaptnet.io.folders import written_whole
from adaptnet.io.progress import tell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Formats = str | Iterable[str]
FORMATS = ("png", "svg", "pdf")


def checked_formats(formats: Formats) -> list[str]:
    """From a list, or from text such as "png,pdf"."""
    given = formats.split(",") if isinstance(formats, str) else formats
    names = [str(one).strip().lower() for one in given]
    require(set(names) <= set(FORMATS), "figures", formats, f"Choose among {', '.join(FORMATS)}.")
    return names


def save_figures(figures: "Iterable[tuple[str, Figure]]", folder: Path, formats: Formats) -> list[Path]:
    from matplotlib import rc_context

    from adaptnet.display.figures.fonts import letters_covered

    formats = checked_formats(formats)
    paths: list[Path] = []
    if not formats:
        return paths
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from None
    # Journals refuse the default Type 3 fonts, and outlines need no font at the reader's end.
    with rc_context({"pdf.fonttype": 42, "svg.fonttype": "path"}):
        for name, figure in figures:
            for format in formats:
                paths.append(folder / f"{name}.{format}")
                with written_whole(paths[-1]) as path, letters_covered(figure) as lacking:
                    figure.savefig(path, format=format)
            if lacking:
                some = "".join(sorted(lacking)[:8])
                tell(f"{name} shows boxes for {some}, since Matplotlib knows no font for them.", True)
    return paths
