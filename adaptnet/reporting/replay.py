"""Steps a run's first trial again, and keeps what a replay shows. It never shows another run's numbers."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from adaptnet.analysis.dataset import graph_of
from adaptnet.api.result import RESULTS, Result
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.experiment.settings.user_code import Untrusted, trusting
from adaptnet.experiment.stored import restored
from adaptnet.live.run import Live
from adaptnet.live.views import Label
from adaptnet.orchestrator.placement import Local
from adaptnet.reporting.agent_rounds import ENTRIES, MOST_OUTSIDERS, Sender, agent_round, form_of
from adaptnet.reporting.replay_drawing import colouring, drawing, neighbourhood

MOST_FRAMES = 72
MOST_BYTES = 1_500_000
ROW_BYTES = 60
MOST_SECONDS = 5
MOST_PARAMETERS = 100_000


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
    if result.data.sizes["dim"] > MOST_PARAMETERS:
        raise NoReplay(f"It keeps whole messages, and this model has over {MOST_PARAMETERS:,} parameters.")
    graph = graph_of(result.data)
    shown = neighbourhood(graph)
    names = graph.names
    watched = graph.labels[shown].tolist()
    senders: dict[Label, Sender] = dict(zip(graph.labels.tolist(), names))
    senders |= {agent: i for i, agent in enumerate(watched)}
    has_target = "msd" in result.metrics
    with _reopened(result, experiment, watched) as live:
        frames, errors = [], []

        def keep_frame() -> None:
            views = map(live.views, live.strategies)
            frames.append([[agent_round(some.get(agent), senders) for agent in watched] for some in views])
            errors.append(
                [live.errors(one) if has_target else _disagreement(live, one) for one in live.strategies]
            )

        live.step()
        keep_frame()
        rounds = [1]
        for round in _advancing(
            live, frame_rounds(result.summary["rounds"], _affordable_frames(live.problem, shown))
        ):
            rounds.append(round)
            keep_frame()
        if live.round == result.summary["rounds"]:
            _require_same_end(live, result)
        problem = live.problem
    parts = ["Re ", "Im "] if problem.cost.dtype.kind == "c" else [""]
    entries = [f"{part}w[{j}]" for j in range(min(problem.cost.dim, ENTRIES + 1)) for part in parts]
    return {
        "strategies": live.strategies,
        "forms": list(map(form_of, problem.recursions.values())),
        "agents": [names[k] for k in shown],
        "liars": [senders[agent] for agent in graph.labels[~problem.is_honest].tolist()],
        "measure": "error" if has_target else "disagreement",
        "round_seconds": problem.round_seconds,
        "entries": entries[:ENTRIES],
        "has_more_entries": len(entries) > ENTRIES,
        "rounds": rounds,
        "agent_rounds": frames,
        **drawing(graph, shown, [names[k] for k in shown]),
        **colouring(np.array(errors), shown, problem.is_honest),
    }


def _affordable_frames(problem: Problem, shown: np.ndarray) -> int:
    """A step has a row for each message and a few more."""
    heard = np.diff(problem.A.indptr)[shown].clip(max=len(shown) + MOST_OUTSIDERS)
    exchanges = sum(max(1, len(problem.exchanges(label))) for label in problem.strategies)
    return int(np.clip(MOST_BYTES // (ROW_BYTES * exchanges * (heard + 5).sum()), 3, MOST_FRAMES))


def _disagreement(live: Live, strategy: str) -> np.ndarray:
    """For a model without a minimiser: each agent's squared distance from the honest agents' average."""
    w = live.w(strategy)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.sum(abs(w - w[live.problem.is_honest].mean(axis=0)) ** 2, axis=1)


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
