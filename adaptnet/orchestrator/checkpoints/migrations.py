"""Carries a checkpoint of an older format on."""

from dataclasses import replace

import numpy as np

from adaptnet.experiment.plan import Plan, Recording
from adaptnet.experiment.problem import Problem
from adaptnet.orchestrator.snapshots import Snapshot


def from_format_1(snapshot: Snapshot, targets: np.ndarray, problem: Problem, plan: Plan) -> Snapshot:
    """It summed the errors over a window that the theory had fixed.

    The steady state is looked for in the rounds that are left, and the run keeps its length. If those are too
    few, or the errors so far were measured from another point, the rounds are run again.
    """
    rounds = snapshot.recording.rounds
    quiet_from = problem.last_change
    recording = Recording.of(rounds, quiet_from, problem.cost.risk_spacing if plan.risks else 0)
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


def from_format_2(snapshot: Snapshot, plan: Plan) -> Snapshot:
    """It sampled the iterates only for an excess risk. The disagreement is measured from here on."""
    if plan.risks:
        return snapshot
    recording = snapshot.recording
    strides = max(1, Recording.of(recording.rounds).risk_stride // recording.stride)
    log = {name: values for name, values in snapshot.log.items() if name != "er"}
    return replace(snapshot, recording=replace(recording, risk_stride=strides * recording.stride), log=log)
