"""`adaptnet.design`: the choices, a simulation that checks them, and the folder that holds both."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import tomlkit
from rich.console import Group
from scipy.sparse import csr_array

from adaptnet.api.result import Result
from adaptnet.api.run import run
from adaptnet.api.step_size import with_best_steps
from adaptnet.designing.choices import Choice, Designer, Measure, for_its_first_strategy
from adaptnet.designing.links import links_in
from adaptnet.display.figures.saving import save_figures
from adaptnet.display.tables.design import render
from adaptnet.display.text import plain_text
from adaptnet.errors import InputError, require
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.stored import portable
from adaptnet.experiment.summary import number
from adaptnet.io.folders import claimed, write_json, written_whole
from adaptnet.io.progress import tell, tell_readings
from adaptnet.orchestrator.placement import Local
from adaptnet.topology.graph import Graph

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_AGENTS = 450  # as for the exact curve
MOST_NEW_LINKS = 100


@dataclass(frozen=True, repr=False, eq=False)
class Design:
    """The designed `experiment`, the `summary` of its choices, and the `check`, which is a run of it."""

    experiment: Experiment
    summary: dict[str, Any]
    check: Result
    graph: Graph  # the links that it uses
    new_links: np.ndarray  # (link, 2), by position

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the links that the design uses, with the new ones marked."""
        from adaptnet.display.figures.network import draw_network
        from adaptnet.display.figures.style import new_axes

        ax = ax or new_axes()
        draw_network(self.graph, ax, new_links=self.new_links)
        return ax

    def write(self, folder: Path) -> None:
        from adaptnet.display.figures.legends import figure_of
        from adaptnet.display.figures.network import network_figure

        with written_whole(folder / "experiment.toml") as path:
            path.write_text(tomlkit.dumps(portable(self.experiment)), encoding="utf-8")
        write_json(folder / "design.json", self.summary)
        figures = {
            "network": network_figure(self.graph, self.new_links),
            "learning-curves": figure_of(self.check.plot),
        }
        save_figures(figures.items(), folder, "png")

    def __rich__(self) -> Group:
        return render(self.summary)

    def __repr__(self) -> str:
        return plain_text(self.__rich__())


def design(
    experiment: Experiment,
    add_links: int = 0,
    minimise: Measure = "rounds",
    out: str | Path | None = None,
    progress: bool = False,
) -> Design:
    """Choose the step size, the weights and up to `add_links` new links that reach `target_db` soonest.

    It designs for the experiment's first strategy, to `minimise` "rounds", "seconds" or "bytes". `out` is a new or
    empty folder, which receives the design as `experiment.toml`.
    """
    is_count = type(add_links) is int and 0 <= add_links <= MOST_NEW_LINKS
    require(is_count, "add_links", add_links, f"Give a whole number from 0 to {MOST_NEW_LINKS}.")
    require(minimise in get_args(Measure), "minimise", minimise, "Use rounds, seconds or bytes.")
    if experiment.target_db is None:
        raise InputError("design needs a level to reach. Set target_db, such as to -40.")
    if minimise == "seconds" and not experiment.clock:
        raise InputError("Minimising seconds needs a clock. Add a [clock] section, or minimise rounds.")
    designer = Designer(with_best_steps(for_its_first_strategy(experiment)), minimise, add_links)
    _require_designable(designer.problem)
    if designer.model.initial <= designer.model.target:
        raise InputError(f"The agents start below target_db = {experiment.target_db:g}. Set a lower level.")
    _ = designer.search  # which refuses the rest, before a folder is taken
    tell_readings(designer.problem.files, progress)
    with nullcontext() if out is None else claimed(out) as folder:
        tell(f"Designing for {next(iter(designer.problem.strategies))}.", progress)
        found = _checked(designer, list(designer.choices()), progress)
        if folder:
            found.write(folder)
    return found


def _require_designable(problem: Problem) -> None:
    (label,) = problem.strategies
    if not 2 <= problem.agents <= MOST_AGENTS:
        raise InputError(f"design takes 2 to {MOST_AGENTS} agents, and the network has {problem.agents:,}.")
    if problem.links.has_timeout or problem.links.attack:
        raise InputError("design needs a steady state from the theory. Remove clock.timeout and [attack].")
    if len(problem.phases) > 1 or problem.links.gossip:
        raise InputError(
            'design needs a fixed network, and this one varies with the round. Use mu = "best" in a run.'
        )
    if not any(
        matrix is problem.A or _equal(matrix, problem.A) for matrix in problem.weights[label][0].values()
    ):
        raise InputError(f'{label} does not combine with the network\'s weights. Use mu = "best" in a run.')


def _equal(A: Any, B: Any) -> bool:
    return not (A != B).nnz


def _checked(designer: Designer, choices: list[Choice], progress: bool) -> Design:
    best = choices[-1]
    experiment = best.problem.experiment.model_copy(
        update={"mu": best.tried.mu if len(choices) > 1 else designer.experiment.mu}
    )
    check = run(experiment.model_copy(update={"rounds": "auto"}), Local(), progress=progress)
    (outcome,) = check.summary["strategies"].values()
    given = designer.problem.graph
    used = links_in(best.problem.A.toarray())
    is_new = used & (given.links.toarray() == 0)
    new_links = np.argwhere(is_new if given.directed else np.triu(is_new | is_new.T))
    summary = {
        "strategy": next(iter(best.problem.strategies)),
        "target_db": experiment.target_db,
        "minimise": designer.measure,
        "reaches_target": best.tried.rounds is not None,
        "choices": [
            {"choice": one.name, "mu": one.tried.mu, "msd": number(one.tried.level), **one.costs}
            for one in choices
        ],
        "new_links": given.labels[new_links].tolist(),
        "unused_links": int(((given.links.toarray() > 0) & ~used).sum()) // (1 if given.directed else 2),
        "check": {
            "verdict": outcome["verdict"],
            "msd": outcome["msd"]["measured"],
            **{unit: dict(outcome)[f"{unit}_to_target"]["measured"] for unit in get_args(Measure)},  # type: ignore[index]
        },
    }
    graph = replace(given, links=csr_array(1.0 * used))
    return Design(experiment, summary, check, graph, new_links)
