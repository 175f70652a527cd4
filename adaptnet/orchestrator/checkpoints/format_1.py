"""Carries a checkpoint of format 1 on. It summed the errors over a window that the theory had fixed."""

from dataclasses import replace

import numpy as np

from adaptnet.experiment.plan import Plan, Recording
from adaptnet.experiment.problem import Problem
from adaptnet.orchestrator.snapshots import Snapshot


def migrated(snapshot: Snapshot, targets: np.ndarray, problem: Problem, plan: Plan) -> Snapshot:
    """The steady state is looked for in the rounds that are left, and the run keeps its length.

    If those are too few, or the errors so far were measured from another point, the rounds are run again.
    """
    rounds = snapshot.recording.rounds
    quiet_from = problem.last_change
    recording = Recording.of(rounds, quiet_from, problem.cost.risk_spacing if plan.risks else None)
    log = {name: snapshot.log[name] for name in ("msd", "spread", "er")}
    shift = np.sum(abs(plan.targets[: len(targets)] - targets) ** 2, axis=2).mean(axis=1)
    has_moved = (shift > 0.05 * log["msd"][:, -1:].T).any()  # an estimated minimiser may differ a little
    if has_moved or 4 * (rounds - snapshot.round) < rounds - quiet_from or len(log["er"]) != len(plan.risks):
        return Snapshot(recording, restarts=snapshot.restarts)
    assert snapshot.state
    state = replace(
        snapshot.state, summed_errors=np.zeros((problem.agents, len(plan.targets), problem.trials))
    )
    recording = replace(recording, quiet_from=max(quiet_from, snapshot.round))
    return replace(snapshot, recording=recording, state=state, log=log)
