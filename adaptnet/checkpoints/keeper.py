"""Keeps a run's folder ready to be resumed, from before the theory until the results are safe."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from adaptnet.checkpoints.curves import CURVES, write_curves
from adaptnet.checkpoints.file import CHECKPOINT, Checkpoint, write_checkpoint
from adaptnet.checkpoints.fingerprint import fingerprint
from adaptnet.checkpoints.settings import portable
from adaptnet.folders import remove
from adaptnet.measurement import Plan, Snapshot
from adaptnet.orchestrator.placement import Placement
from adaptnet.problem import Problem

PLAN_NUMBERS = ("rounds", "targets", "steady_from")


@dataclass
class Keeper:
    folder: Path
    problem: Problem
    checkpoint: Checkpoint

    @classmethod
    def begin(cls, folder: Path, problem: Problem, on: Placement) -> "Keeper":
        checkpoint = Checkpoint(portable(problem.experiment), fingerprint(problem), on)
        write_checkpoint(folder, checkpoint)
        return cls(folder, problem, checkpoint)

    def settle(self, plan: Plan) -> Plan:
        """The plan that the run began with: another machine's theory may differ in the last bits."""
        numbers: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in self.checkpoint.plan.items()
        }
        self.plan = replace(plan, **numbers)
        return self.plan

    def keep(self, snapshot: Snapshot) -> None:
        numbers = {name: np.asarray(getattr(self.plan, name)) for name in PLAN_NUMBERS}
        self.checkpoint = replace(self.checkpoint, plan=numbers, snapshot=snapshot)
        write_checkpoint(self.folder, self.checkpoint)
        write_curves(self.folder, self.problem, self.plan, snapshot)

    def clear(self) -> None:
        for name in (CURVES, CHECKPOINT):
            remove(self.folder / name)

    @contextmanager
    def cleared_if_fruitless(self) -> Iterator[None]:
        """A run that fails with nothing to show leaves its folder empty, and so free for the next try."""
        try:
            yield
        except Exception:
            if not self.checkpoint.snapshot.round:
                self.clear()
            raise
