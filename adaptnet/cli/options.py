"""The options that several commands share, and what they mean."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import adaptnet as an
from adaptnet.errors import InputError

if TYPE_CHECKING:
    from adaptnet.orchestrator.placement import Placement

Out = Annotated[Path | None, Parameter(help="A new or empty folder for the results.")]
Overrides = Annotated[
    list[str] | None, Parameter(name="--set", help="Override a setting: KEY=VALUE.", json_list=False)
]
AsJson = Annotated[bool, Parameter(name="--json", help="Print the summary as JSON, and nothing else.")]
Details = Annotated[bool, Parameter(help="Print every table: rates, stability, traffic and more.")]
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
    transport: Annotated[
        Literal["auto", "zeromq"] | None,
        Parameter(help="How actors pass frames. Default: auto, which uses shared memory within a machine."),
    ] = None

    @property
    def is_chosen(self) -> bool:
        return bool(self.actors or self.local or self.address or self.transport)

    def placement(self, prefer_local: bool = False) -> "Placement":
        if self.local and self.address:
            raise InputError(f"--local runs without Ray, but --address is {self.address}. Keep one of them.")
        if self.local and self.actors:
            raise InputError(f"--local runs without actors, but --actors is {self.actors}. Keep one of them.")
        if self.local and self.transport:
            raise InputError(
                f"--local runs without actors, but --transport is {self.transport}. Keep one of them."
            )
        if self.local or (prefer_local and not self.is_chosen):
            return an.Local(self.window)
        actors: Any = int(self.actors) if self.actors and self.actors.isdecimal() else self.actors
        return an.Ray(actors, self.window, self.address, self.transport or "auto")


ANYWHERE = Where()


def parsed_overrides(overrides: list[str] | None) -> dict[str, Any]:
    from adaptnet.experiment.file import parse_override

    return dict(map(parse_override, overrides or []))


def with_theory(overrides: list[str] | None, is_wanted: bool) -> list[str] | None:
    return overrides if is_wanted else [*(overrides or []), "theory=false"]


def base_experiment(path: Path, overrides: list[str] | None) -> an.Experiment:
    experiment = an.load_experiment(path, parsed_overrides(overrides))
    if experiment.sweep:
        print(f"Taking the base point of {path}. Use `adaptnet sweep` for its [sweep].", file=sys.stderr)
    return experiment
