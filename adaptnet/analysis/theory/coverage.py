"""What the theory does not cover, in words for its user."""

import numpy as np

from adaptnet.agents.costs.modes import Modes
from adaptnet.agents.tracing.linearity import nonlinearity, tells_arrival
from adaptnet.agents.tracing.tracer import trace_of
from adaptnet.analysis.theory.linearising import treats_entries_alike
from adaptnet.budget import spend_on
from adaptnet.errors import NoTheory
from adaptnet.experiment.problem import Problem

MOST_NAMED = 3  # rows
COMPARE = "The measurement stands on its own. For a prediction to set beside it, "


def require_curvature(modes: Modes) -> None:
    spend_on(modes.risk, 5)
    values = np.linalg.eigvalsh(modes.risk)
    if not (values.min(axis=(0, 2)) > 1e-13 * values.max(axis=(0, 2))).all():
        raise NoTheory("The cost is not strongly convex.", COMPARE + "add a small ridge term.")


def require_covered(problem: Problem, label: str) -> None:
    if problem.links_of(label).bits and problem.cost.motion:
        note = "No theory covers quantisation of a model that moves, since the levels move with it."
        raise NoTheory(note, COMPARE + "run without one of the two.")
    if fault := _fault_of_step(problem, label):
        raise NoTheory(
            f"No theory covers a step that {fault}.", COMPARE + 'add a linear strategy, such as "atc".'
        )


def sees_losses(problem: Problem, label: str) -> bool:
    """Whether the step looks at which messages arrived, and some may not. Dense systems take them all as arriving."""
    return bool(problem.links_of(label)) and any(map(tells_arrival, problem.traces[label].nodes))


def _fault_of_step(problem: Problem, label: str) -> str | None:
    trace = problem.traces[label]
    if problem.setups[label].decay and trace.uses("round"):  # that change with the round is covered
        trace = trace_of(problem.recursions[label], problem.agents, problem.cost.dim, problem.cost.dtype)
    if fault := nonlinearity(trace):
        return fault
    if not treats_entries_alike(problem.recursions[label], problem.cost.dim, problem.cost.dtype):
        return "is not linear, changes with the round, or tells agents or entries apart"
    return None


def overshooting_rows(problem: Problem) -> str:
    """Names the rows on which one step lands further from a fit than it began, if there are any."""
    dataset = problem.dataset
    overshoots = problem.cost.overshoots(problem.mu)
    if not (dataset and overshoots):
        return ""
    named = [
        f"{factor:.3g} on row {dataset.row_number(row):,} (by its {dataset.names[feature]!r})"
        for factor, row, feature in overshoots[:MOST_NAMED]
    ]
    others = len(overshoots) - MOST_NAMED
    more = f", and by less on {others:,} more" if others > 0 else ""
    return f" One step multiplies the error by {', '.join(named)}{more}. Rows count from 1, below any header."
