"""Steps a run's first trial again, and keeps what a replay shows. It never shows another run's numbers."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, colors
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist

from adaptnet.analysis.dataset import graph_of
from adaptnet.api.result import RESULTS, Result
from adaptnet.display.figures.layout import layout
from adaptnet.display.figures.style import decibels
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.settings.user_code import Untrusted, trusting
from adaptnet.experiment.stored import restored
from adaptnet.experiment.summary import has_msd
from adaptnet.live.run import Live
from adaptnet.orchestrator.placement import Local
from adaptnet.reporting.agent_rounds import ENTRIES, agent_round, numbers
from adaptnet.topology.graph import Graph

MOST_SHOWN = 40  # agents
MOST_FRAMES = 72
MOST_BYTES = 1_500_000
MOST_SECONDS = 5
BINS = 30
CLOSEST = 0.04  # of the drawing's width; agents any nearer hide each other, and are laid out afresh


class NoReplay(Exception):
    """Says why, for the page."""


def stored_experiment(result: Result, folder: Path, trust: bool) -> Experiment:
    """Code that it names runs only if the folder is trusted."""
    attributes = result.data.attrs
    try:
        with trusting(trust):
            return restored(json.loads(attributes["experiment"]), folder / RESULTS, attributes.get("folder"))
    except Untrusted as name:
        raise NoReplay(
            f"Making one would run the Python code of {name}. If you trust it, use adaptnet report --trust."
        ) from None
    except Exception as error:  # a user's file may by now raise anything
        raise NoReplay(str(error)) from None


def record(result: Result, experiment: Experiment) -> dict[str, Any]:
    if result.summary.get("round_seconds"):
        raise NoReplay("It shows rounds that all agents share, and with a timeout each goes at its own pace.")
    if not has_msd(result.summary):
        raise NoReplay("It colours the agents by their distance from a minimiser, and this model has none.")
    graph = graph_of(result.data)
    shown = neighbourhood(graph)
    with _reopened(result, experiment, graph.labels[shown].tolist()) as live:
        index = {live.agents[k]: i for i, k in enumerate(shown)}
        frames, errors = [], []

        def keep_frame() -> None:
            frames.append(
                [[agent_round(live, agent, label, index) for agent in index] for label in live.strategies]
            )
            errors.append([live.errors(label) for label in live.strategies])

        live.step()
        keep_frame()
        rounds = [1]
        count = int(np.clip(MOST_BYTES // len(json.dumps(frames)), 3, MOST_FRAMES))
        for round in _advancing(live, frame_rounds(result.summary["rounds"], count)):
            rounds.append(round)
            keep_frame()
        if live.round == result.summary["rounds"]:
            _require_same_end(live, result)
        cost = live.problem.cost
    parts = ["Re ", "Im "] if np.issubdtype(cost.dtype, np.complexfloating) else [""]
    entries = [f"{part}w[{j}]" for j in range(cost.dim) for part in parts]
    return {
        "strategies": live.strategies,
        "agents": list(map(str, index)),
        "entries": entries[:ENTRIES],
        "has_more_entries": len(entries) > ENTRIES,
        "rounds": rounds,
        "agent_rounds": frames,
        **_drawing(graph, shown),
        **_colouring(np.array(errors), shown),
    }


def neighbourhood(graph: Graph) -> np.ndarray:
    """All the agents, or those nearest to the first one of the largest component."""
    if graph.agents <= MOST_SHOWN:
        return np.arange(graph.agents)
    _, part = graph.components(strong=False)
    first = np.argmax(part == np.bincount(part).argmax())
    return np.sort(csgraph.breadth_first_order(graph.links, first, directed=False)[0][:MOST_SHOWN])


def frame_rounds(last: int, count: int) -> list[int]:
    """The first rounds one by one, and then ever further apart."""
    if last <= count:
        return list(range(1, last + 1))
    single = max(1, count // 4)
    return sorted(
        {*range(1, single), *np.geomspace(single, last, count - single + 1).round().astype(int).tolist()}
    )


def _reopened(result: Result, experiment: Experiment, watch: list[Any]) -> Live:
    if "fingerprint" not in result.data.attrs:
        raise NoReplay("These results hold no fingerprint to check a replay against.")
    try:
        live = Live(experiment.model_copy(update={"trials": 1}), Local(), watch=watch)
    except Exception as error:  # a user's file may by now raise anything
        raise NoReplay(f"The experiment cannot be rebuilt: {error}") from None
    stored = json.loads(result.data.attrs["fingerprint"])
    if changed := replace(live.problem, experiment=experiment).differences(stored):
        live.close()
        raise NoReplay(
            f"The experiment is no longer the one that was run. It differs in {', '.join(changed[:6])}."
        )
    return live


def _require_same_end(live: Live, result: Result) -> None:
    """The fingerprint sees neither a change to adaptnet itself nor one to code typed at a prompt."""
    ends = np.array([live.w(label) for label in live.strategies])
    if not np.array_equal(ends, result.data.w.values[:, 0], equal_nan=True):
        raise NoReplay("Stepping the run again led to other iterates, so its code has changed since.")


def _advancing(live: Live, rounds: list[int]) -> Iterator[int]:
    """Stops at each of these rounds, until the time is up."""
    deadline = time.monotonic() + MOST_SECONDS
    for round in rounds[1:]:
        while live.round < round:
            live.skip(min(round - live.round, 10 + live.round // 4))
            if time.monotonic() > deadline:
                yield live.round
                return
        yield round


def _drawing(graph: Graph, shown: np.ndarray) -> dict[str, Any]:
    positions = None if graph.positions is None else graph.positions[shown]
    if positions is not None and (pdist(positions) < CLOSEST * np.ptp(positions, axis=0).max()).any():
        positions = None
    part = Graph(graph.links[shown][:, shown], graph.labels[shown], graph.directed, positions)
    places = layout(part) * [1, -1]  # a page's y runs downwards
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    return {
        "places": (places / (abs(places).max() or 1)).round(3).tolist(),
        "links": np.column_stack(part.with_direction(False).links.nonzero()).tolist(),
    }


def _colouring(errors: np.ndarray, shown: np.ndarray) -> dict[str, Any]:
    """From squared errors (frame, strategy, agent). The scale ignores whatever blows up."""
    levels = decibels(errors)
    start = levels[0][np.isfinite(levels[0])]
    finite = levels[np.isfinite(levels)]
    high = np.ceil(start.max()) if start.size else 0
    low = min(np.floor(np.percentile(finite, 1)) if finite.size else 0, high - 10)
    clipped = np.nan_to_num(levels, nan=high).clip(low, high)
    with np.errstate(over="ignore"):
        means = decibels(errors.mean(axis=2))
    return {
        "scale": [float(low), float(high)],
        "colours": [colors.to_hex(colour) for colour in colormaps["viridis"](np.linspace(0, 1, BINS))],
        "levels": [[numbers(row[shown], 4) for row in frame] for frame in levels],
        "means": [numbers(frame, 4) for frame in means],
        "histograms": [
            [np.histogram(row, BINS, (low, high))[0].tolist() for row in frame] for frame in clipped
        ],
    }
