"""Keeps a run's folder ready to be resumed, from before the theory until the results are safe."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from adaptnet.errors import RunError
from adaptnet.experiment.plan import Plan
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.stored import portable
from adaptnet.io.folders import remove
from adaptnet.orchestrator.checkpoints.file import CHECKPOINT, Checkpoint, write_checkpoint
from adaptnet.orchestrator.checkpoints.migrations import from_format_1, from_format_2
from adaptnet.orchestrator.checkpoints.partial_curves import PARTIAL, write_curves
from adaptnet.orchestrator.placement import Placement
from adaptnet.orchestrator.snapshots import Snapshot


@dataclass
class Checkpointer:
    folder: Path
    problem: Problem
    checkpoint: Checkpoint

    @classmethod
    def begin(cls, folder: Path, problem: Problem, on: Placement) -> Checkpointer:
        checkpoint = Checkpoint(portable(problem.experiment), problem.fingerprint, on, str(folder.resolve()))
        write_checkpoint(folder, checkpoint)
        return cls(folder, problem, checkpoint)

    def resumed(self, plan: Plan) -> tuple[Plan, Snapshot]:
        """The plan that the run began with, and where it stands. Another machine may differ in the last bits."""
        targets, snapshot = self.checkpoint.targets, self.checkpoint.snapshot
        if targets is None or snapshot is None:
            self.targets = plan.targets
            return plan, Snapshot(plan.recording)
        if self.checkpoint.format_version == 1:
            snapshot = from_format_1(snapshot, targets, self.problem, plan)
            targets = plan.targets
        if self.checkpoint.format_version <= 2:
            snapshot = from_format_2(snapshot, plan)
        self.targets = targets
        return Plan(snapshot.recording, targets, plan.risks), snapshot

    def keep(self, snapshot: Snapshot) -> None:
        self.checkpoint = replace(self.checkpoint, targets=self.targets, snapshot=snapshot)
        write_checkpoint(self.folder, self.checkpoint)
        with suppress(
            RunError
        ):  # on Windows, someone who is reading the curves keeps them from being replaced
            write_curves(self.folder, self.problem, snapshot)

    def clear(self) -> None:
        for name in (PARTIAL, CHECKPOINT):
            remove(self.folder / name)

    @contextmanager
    def cleared_on_early_failure(self) -> Iterator[None]:
        """A run that fails with nothing to show leaves its folder empty, and so free for the next try."""
        try:
            yield
        except Exception:
            if not self.checkpoint.snapshot:
                self.clear()
            raise
