"""The commands. Whatever is slow to import waits until a command needs it, so that --help is quick."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import adaptnet as an
from adaptnet.cli.options import (
    ANYWHERE,
    AsJson,
    Details,
    ExperimentFile,
    NoTheory,
    Out,
    Overrides,
    Thorough,
    Where,
    base_experiment,
    parsed_overrides,
    with_theory,
)
from adaptnet.cli.output import command_line, run_folder, show, shown_as_sweep, telling_how_to_resume
from adaptnet.cli.starter import write_starter
from adaptnet.errors import InputError, require
from adaptnet.io.folders import claimed

app = App(
    name="adaptnet",
    help="Simulate learning over networks, and set the measured error beside the theory.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
)


@app.command
def init(
    file: Annotated[Path, Parameter(help="Default: experiment.toml.")] = Path("experiment.toml"), /
) -> None:
    """Write a commented starter experiment. Never overwrites."""
    write_starter(file)
    print(f"Wrote {file}. Run it with: {command_line('run', file)}", file=sys.stderr)


@app.command
def run(
    experiment: ExperimentFile,
    /,
    *,
    no_theory: NoTheory = False,
    details: Details = False,
    where: Where = ANYWHERE,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Simulate, compare with the theory, and write a run folder."""
    settings = base_experiment(experiment, with_theory(overrides, not no_theory))
    on = where.placement()
    with run_folder(out, experiment.stem) as folder, telling_how_to_resume(folder):
        show(an.run(settings, on, out=folder, progress=True), as_json, details)


@app.command
def theory(
    experiment: ExperimentFile,
    /,
    *,
    thorough: Thorough = False,
    details: Details = False,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Print the predictions alone. Starts no Ray."""
    result = an.predict(base_experiment(experiment, overrides), thorough=thorough, progress=True)
    show(result, as_json, details)
    if out:
        print(f"Predictions for each agent are in {result.save(out)}", file=sys.stderr)


@app.command
def graph(
    source: Annotated[Path, Parameter(help="An experiment (.toml) or a graph file.")],
    /,
    *,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Describe and draw the network, connected or not."""
    description = an.describe(source, parsed_overrides(overrides))
    for file in description.summary["files"]:
        print(file["line"], file=sys.stderr)
    with run_folder(out, source.stem) as folder:
        description.save(folder)
        show(description, as_json)


@app.command
def trace(
    experiment: ExperimentFile,
    /,
    *,
    rounds: Annotated[int, Parameter(help="How many rounds to trace. Default: 10.")] = 10,
    where: Where = ANYWHERE,
    out: Out = None,
    overrides: Overrides = None,
) -> None:
    """Write the first rounds' messages as a table, and a timeline that Perfetto opens."""
    require(rounds >= 1, "--rounds", rounds, "Give 1 or more.")
    settings = base_experiment(experiment, overrides)
    on = where.placement()
    with run_folder(out, experiment.stem) as folder, claimed(folder), an.Live(settings, on) as live:
        for file in live.problem.files:
            print(file["line"], file=sys.stderr)
        live.step(rounds)
        live.save_messages(folder / "messages.csv")
        live.save_timeline(folder / "timeline.json")
        print(live.coverage, file=sys.stderr)


@app.command
def sweep(
    experiment: ExperimentFile,
    /,
    *,
    theory: Annotated[bool, Parameter(help="The predictions alone.")] = False,
    no_theory: NoTheory = False,
    where: Where = ANYWHERE,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run every point of the file's [sweep], in this process unless --actors is given."""
    if theory and no_theory:
        raise InputError("--theory and --no-theory leave nothing to do. Keep one of them.")
    settings = an.load_experiment(experiment, parsed_overrides(with_theory(overrides, not no_theory)))
    on = where.placement(prefer_local=True)
    with run_folder(out, experiment.stem) as folder, shown_as_sweep(folder, as_json):
        an.sweep(settings, on=on, out=folder, theory_only=theory, progress=True)


@app.command
def design(
    experiment: ExperimentFile,
    /,
    *,
    add_links: Annotated[int, Parameter(help="How many links it may add. Default: none.")] = 0,
    minimise: Annotated[
        Literal["rounds", "seconds", "bytes"], Parameter(help="What counts. Default: rounds.")
    ] = "rounds",
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Choose the step size, the weights and new links that reach target_db soonest, and write the experiment."""
    settings = base_experiment(experiment, overrides)
    with run_folder(out, experiment.stem) as folder:
        show(an.design(settings, add_links, minimise, out=folder, progress=True), as_json)


@app.command
def resume(
    folder: Annotated[Path, Parameter(help="The folder of the run or the sweep.")],
    /,
    *,
    experiment: Annotated[
        Path | None, Parameter(help="Its experiment file, if the folder cannot find its files.")
    ] = None,
    details: Details = False,
    where: Where = ANYWHERE,
    as_json: AsJson = False,
) -> None:
    """Continue an interrupted run where it ran, or a sweep in this process, unless told otherwise."""
    from adaptnet.resuming import default_placement
    from adaptnet.sweeps.store import PLAN

    on = where.placement() if where.is_chosen else None
    if where.window is not None and not on:
        on = replace(default_placement(folder), window=where.window)
    settings = an.load_experiment(experiment) if experiment else None
    with shown_as_sweep(folder, as_json) if (folder / PLAN).exists() else telling_how_to_resume(folder):
        result = an.resume(folder, on, settings, progress=True)
        if isinstance(result, an.Result):
            show(result, as_json, details)


@app.command
def report(
    folder: Annotated[Path, Parameter(help="The folder of a run, a prediction or a sweep.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The page's file, if not report.html in the folder.")] = None,
    figures: Annotated[str | None, Parameter(help="Also write the figures as any of png,svg,pdf.")] = None,
    no_replay: Annotated[bool, Parameter(help="Leave out the replay.")] = False,
    trust: Annotated[
        bool, Parameter(help="For the replay, run the Python code that the folder names.")
    ] = False,
) -> None:
    """Write one HTML page that works offline, with the verdict, the figures and a replay."""
    page = an.report(folder, out=out, figures=figures or (), replay=not no_replay, trust=trust, progress=True)
    print(f"The report is {page}", file=sys.stderr)


@app.command
def reproduce(
    name: Annotated[str | None, Parameter(help="Such as example-11.4, figure-11.8 or 11.4.")] = None,
    /,
    *,
    where: Where = ANYWHERE,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Rerun one of the book's examples, in this process unless --actors is given. Lists them without a name."""
    from adaptnet.book.catalogue import Catalogue, example_named

    if name is None:
        show(Catalogue(), as_json)
        return
    name = example_named(name)
    on = where.placement(prefer_local=True)
    with run_folder(out, name) as folder:
        show(
            an.reproduce(name, on, out=folder, overrides=parsed_overrides(overrides), progress=True), as_json
        )
