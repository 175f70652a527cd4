"""Carries a checkpoint of format 1 on. It summed the errors over a window that the theory had fixed."""

from dataclasses import replace

import numpy as np

from adaptnet.measurement import Plan, Recording, Snapshot
from adaptnet.problem import Problem


def migrated(snapshot: Snapshot, targets: np.ndarray, problem: Problem, plan: Plan) -> Snapshot:
    """The steady state is looked for in the rounds that are left, and the run keeps its length.

    If those are too few, or the errors so far were measured from another point, the rounds are run again.
    """
    rounds, quiet_from = snapshot.recording.rounds, problem.last_change
    recording = Recording.of(rounds, quiet_from, problem.cost.risk_spacing if plan.risks else None)
    log = {name: snapshot.log[name] for name in ("msd", "spread", "er")}
    shift = np.sum(abs(plan.targets[: len(targets)] - targets) ** 2, axis=2).mean(axis=1)
    has_moved = (shift > 0.05 * log["msd"][:, -1:].T).any()  # an estimated minimiser may differ a little
    if has_moved or 4 * (rounds - snapshot.round) < rounds - quiet_from or len(log["er"]) != len(plan.risks):
        return Snapshot(recording, restarts=snapshot.restarts)
    memory = {name: values for name, values in snapshot.memory.items() if name != "agent.steady"}
    memory["agent.summed"] = np.zeros((problem.agents, len(plan.targets), problem.trials))
    recording = replace(recording, quiet_from=max(quiet_from, snapshot.round))
    return replace(snapshot, recording=recording, memory=memory, log=log)
