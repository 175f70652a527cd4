"""The command line. It only parses, calls the front door and prints."""

import atexit
import gc
import json
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TextIO

from cyclopts import App, CycloptsError, Parameter

import adaptnet as an
from adaptnet.errors import InputError, RunError, require
from adaptnet.folders import claimed, new_folder
from adaptnet.starter import write_starter

if TYPE_CHECKING:
    from adaptnet.book.catalogue import Catalogue
    from adaptnet.book.report import Reproduction
    from adaptnet.description import Description
    from adaptnet.orchestrator.placement import Placement
    from adaptnet.sweeps.study import Study

app = App(
    name="adaptnet",
    help="Simulate learning over networks, and set the measured MSD beside the theory.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
)

Out = Annotated[Path | None, Parameter(help="A new or empty folder for the results.")]
Overrides = Annotated[
    list[str] | None, Parameter(name="--set", help="Override a setting: KEY=VALUE.", json_list=False)
]
AsJson = Annotated[bool, Parameter(name="--json", help="Print the summary as JSON, and nothing else.")]
Thorough = Annotated[bool, Parameter(help="On a large network, take longer for finer predictions.")]
NoTheory = Annotated[bool, Parameter(help="Simulate only, as with theory = false.")]
ExperimentFile = Annotated[Path, Parameter(help="The experiment, a TOML file.")]


@Parameter(name="*", group="Placement")
@dataclass(frozen=True, kw_only=True)
class Where:
    actors: Annotated[str | None, Parameter(help='How many Ray actors share the agents, or "per-agent".')] = (
        None
    )
    local: Annotated[bool, Parameter(help="Run in this process, without Ray.")] = False
    window: Annotated[
        int | None, Parameter(help="Rounds granted at a time; 1 is a barrier at every round.")
    ] = None
    address: Annotated[str | None, Parameter(help="HOST:PORT of an existing Ray cluster to run on.")] = None

    @property
    def is_chosen(self) -> bool:
        return bool(self.actors or self.local or self.address)

    def placement(self, prefer_local: bool = False) -> "Placement":
        if self.local and self.address:
            raise InputError(f"--local runs without Ray, but --address is {self.address}. Keep one of them.")
        if self.local and self.actors:
            raise InputError(f"--local runs without actors, but --actors is {self.actors}. Keep one of them.")
        if self.local or (prefer_local and not self.is_chosen):
            return an.Local(self.window)
        actors: Any = int(self.actors) if self.actors and self.actors.isdecimal() else self.actors
        return an.Ray(actors, self.window, self.address)


ANYWHERE = Where()
_json_stream: ContextVar[TextIO] = ContextVar("json_stream")


@app.command
def init(
    file: Annotated[Path, Parameter(help="Default: experiment.toml.")] = Path("experiment.toml"), /
) -> None:
    """Write a commented starter experiment. Never overwrites."""
    write_starter(file)
    print(f"Wrote {file}. Run it with: {shlex.join(['adaptnet', 'run', str(file)])}", file=sys.stderr)


@app.command
def run(
    experiment: ExperimentFile,
    /,
    *,
    no_theory: NoTheory = False,
    where: Where = ANYWHERE,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Simulate, compare with the theory, and write a run folder."""
    settings, on = _load(experiment, _with_theory(overrides, not no_theory)), where.placement()
    with _run_folder(out, experiment.stem) as folder, _telling_how_to_resume(folder):
        _show(an.run(settings, on, out=folder, progress=True), as_json)


@app.command
def theory(
    experiment: ExperimentFile,
    /,
    *,
    thorough: Thorough = False,
    out: Out = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Print the predictions alone. Starts no Ray."""
    result = an.predict(_load(experiment, overrides), thorough=thorough, progress=True)
    _show(result, as_json)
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
    description = an.describe(source, _changes(overrides))
    for file in description.summary["files"]:
        print(file["line"], file=sys.stderr)
    with _run_folder(out, source.stem) as folder:
        description.save(folder)
        _show(description, as_json)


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
    settings, on = _load(experiment, overrides), where.placement()
    with _run_folder(out, experiment.stem) as folder, claimed(folder), an.Live(settings, on) as live:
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
    settings = an.load_experiment(experiment, _changes(_with_theory(overrides, not no_theory)))
    on = where.placement(prefer_local=True)
    with _run_folder(out, experiment.stem) as folder, _shown_as_sweep(folder, as_json):
        an.sweep(settings, on=on, out=folder, theory_only=theory, progress=True)


@app.command
def resume(
    folder: Annotated[Path, Parameter(help="The folder of the run or the sweep.")],
    /,
    *,
    experiment: Annotated[
        Path | None, Parameter(help="Its experiment file, if the folder cannot find its files.")
    ] = None,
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
    with _shown_as_sweep(folder, as_json) if (folder / PLAN).exists() else _telling_how_to_resume(folder):
        if isinstance(result := an.resume(folder, on, settings, progress=True), an.Result):
            _show(result, as_json)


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
        _show(Catalogue(), as_json)
        return
    name, on = example_named(name), where.placement(prefer_local=True)
    with _run_folder(out, name) as folder:
        _show(an.reproduce(name, on, out=folder, overrides=_changes(overrides), progress=True), as_json)


@contextmanager
def _run_folder(out: Path | None, name: str) -> Iterator[Path]:
    folder = out or new_folder(name)
    is_ours = not (out and out.exists())
    try:
        yield folder
    finally:
        if is_ours:
            with suppress(OSError):
                folder.rmdir()  # if nothing came of the run
    print(f"Results are in {folder}", file=sys.stderr)


@contextmanager
def _telling_how_to_resume(folder: Path) -> Iterator[None]:
    from adaptnet.checkpoints.file import CHECKPOINT
    from adaptnet.sweeps.store import PLAN

    try:
        yield
    except (KeyboardInterrupt, RunError, MemoryError):
        for name, kept in {PLAN: "Finished points are kept", CHECKPOINT: "A checkpoint is kept"}.items():
            if (folder / name).exists():
                command = shlex.join(["adaptnet", "resume", str(folder)])
                print(f"{kept}. Continue with: {command}", file=sys.stderr)
        raise


@contextmanager
def _shown_as_sweep(folder: Path, as_json: bool) -> Iterator[None]:
    from adaptnet.sweeps.study import Study

    with _telling_how_to_resume(folder):
        yield
    _show(Study.read(folder), as_json)


def _changes(overrides: list[str] | None) -> dict[str, Any]:
    from adaptnet.settings.file import parse_override

    return dict(map(parse_override, overrides or []))


def _with_theory(overrides: list[str] | None, is_wanted: bool) -> list[str] | None:
    return overrides if is_wanted else [*(overrides or []), "theory=false"]


def _load(path: Path, overrides: list[str] | None) -> "an.Experiment":
    experiment = an.load_experiment(path, _changes(overrides))
    if experiment.sweep:
        print(f"Taking the base point of {path}. Use `adaptnet sweep` for its [sweep].", file=sys.stderr)
    return experiment


def _show(result: "an.Result | Description | Reproduction | Study | Catalogue", as_json: bool) -> None:
    from rich.console import Console

    if as_json:
        print(json.dumps(result.summary, indent=2, allow_nan=False), file=_json_stream.get())
    else:
        Console().print(result)


def _fail(status: int, message: object) -> NoReturn:
    print(f"adaptnet: {message}", file=sys.stderr)
    sys.exit(status)


def _follows_ctrl_c(error: BaseException | None) -> bool:
    """An import that is interrupted may raise something else."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _follows_ctrl_c(error.__context__))


def main(arguments: list[str] | None = None, on_loaded: Callable[[], None] = lambda: None) -> None:
    """`on_loaded` is called between the first imports and the first work."""
    if arguments is None:
        # The process is ours. Searching the libraries for garbage takes a fifth of a short run.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        if command.__module__ == __name__ and command is not init:
            import_module("adaptnet.public")
        on_loaded()
        _json_stream.set(sys.stdout)
        with redirect_stdout(
            sys.stderr if bound.kwargs.get("as_json") else sys.stdout
        ):  # a user's code may print
            command(*bound.args, **bound.kwargs)
    except (InputError, CycloptsError) as error:
        _fail(2, error)
    except RunError as error:
        _fail(1, error)
    except MemoryError:
        _fail(1, "The machine ran out of memory. Use fewer agents or trials, or a smaller dim.")
    except (KeyboardInterrupt, Exception) as error:
        if not _follows_ctrl_c(error):
            raise
        _fail(130, "Interrupted.")
