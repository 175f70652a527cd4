"""Reruns one of the book's examples."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adaptnet.book.report import Reproduction
from adaptnet.errors import InputError
from adaptnet.io.folders import claim_folder
from adaptnet.orchestrator.placement import Local, Placement


def reproduce(
    name: str,
    on: Placement | None = None,
    *,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Reproduction:
    """Rerun an example, such as "example-11.4" or "figure-11.8", and check the book's claims against the run.

    It runs in this process unless `on` says otherwise. `overrides` replace settings by dotted path, in each
    of the example's experiments. `out` is a new or empty folder for the figures, tables and experiment files.
    """
    from adaptnet.book.catalogue import EXAMPLES, example_named
    from adaptnet.book.runner import ExampleRunner  # these bring in matplotlib

    name = example_named(name)
    overrides = dict(overrides or {})
    if fixed := sorted(overrides.keys() & {"strategies", "cost", "cost.kind"}):
        raise InputError(
            f"The claims of {name} rest on its {fixed[0]}. Copy its file and use `adaptnet run`."
        )
    folder = None if out is None else claim_folder(out)
    report = Reproduction(name, EXAMPLES[name].title, overrides)
    EXAMPLES[name].perform(ExampleRunner(report, on or Local(), progress))
    if folder:
        report.write(folder)
    return report
