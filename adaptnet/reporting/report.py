"""Writes a report. What draws and fills the page is slow to import, so it waits for a call."""

from pathlib import Path

from adaptnet.api.result import Result, load_result
from adaptnet.display.figures.saving import Formats, checked_formats, save_figures
from adaptnet.errors import InputError, require
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.io.folders import new_folder, written_whole
from adaptnet.sweeps.store import PLAN

REPORT = "report.html"


def report(
    source: str | Path | Result,
    experiment: Experiment | None = None,
    *,
    out: str | Path | None = None,
    figures: Formats = (),
    replay: bool = True,
    trust: bool = False,
    progress: bool = False,
) -> Path:
    """Write one page that works offline, for a Result or the folder of a run, a prediction or a sweep.

    It goes to the file `out`: by default `report.html` in the folder, or for a Result in a new one under
    `runs/`. `figures`, such as "svg,pdf", also writes the figures beside it.

    The `replay` steps the run again. If that takes Python code that the folder names, it is left out unless you
    `trust` the folder, or give the `experiment` yourself. With `progress`, standard error says so too.
    """
    from adaptnet.reporting.pages import run_page, sweep_page
    from adaptnet.reporting.sweep import read_sweep

    formats = checked_formats(figures)
    if not isinstance(source, str | Path | Result):
        raise InputError(
            f"Cannot report on a {type(source).__name__}. Give a Result, or a folder of results."
        )
    if not isinstance(experiment, Experiment | None):
        raise InputError(f"experiment = {experiment!r}: give the adaptnet.Experiment that was run.")
    if out is not None:
        is_page = Path(out).suffix in (".html", ".htm") and Path(out).parent.is_dir()
        require(is_page, "out", str(out), "Give a file that ends in .html, in a folder that exists.")
    path = Path(out or Path(new_folder("report") if isinstance(source, Result) else source, REPORT))

    if not isinstance(source, Result) and Path(source, PLAN).exists():
        sweep, settings = read_sweep(Path(source))
        page = sweep_page(sweep, settings, Path(source).resolve().name)
        save_figures(sweep.figures(), path.parent, formats)
    else:
        result = source if isinstance(source, Result) else load_result(source)
        folder = None if isinstance(source, Result) else Path(source)
        page = run_page(result, experiment or result.experiment, folder, replay, trust, progress)
        result.save_figures(path.parent, formats)
    with written_whole(path) as partial:
        partial.write_text(page, encoding="utf-8")
    return path
