"""Adds up what the hosts report, window by window."""

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.host import Report
from adaptnet.experiment.measurement import Curves, Sums
from adaptnet.experiment.plan import PARTS, PER_PART, STRETCHES, Plan
from adaptnet.experiment.problem import Problem
from adaptnet.orchestrator.snapshots import Snapshot, join_array

SUMS = ("msd_by_trial", "msd_by_agent", "er_by_trial", "er_by_agent")


class CurveLog:
    """Its arrays are (curve or risk, time, ...). The sums have the same bits on every placement."""

    def __init__(self, problem: Problem, plan: Plan, start: Snapshot) -> None:
        self.risks = plan.risks
        self.agents = problem.agents
        self.trials = problem.trials
        self.recording = start.recording
        self.done = start.round
        self.count = len(plan.targets)
        self._lay_out(start.log)

    def _lay_out(self, filled: dict[str, np.ndarray]) -> None:
        recording = self.recording
        curves = self.count
        risks = len(self.risks)
        self.arrays = {
            "msd": np.full((curves, len(recording.recorded)), np.nan),
            "spread": np.full((curves, len(recording.recorded)), np.nan),
            "er": np.full((risks, len(recording.risk_rounds)), np.nan),
            "msd_by_trial": np.zeros((curves, STRETCHES, self.trials)),
            "msd_by_agent": np.zeros((curves, PARTS, self.agents)),
            "er_by_trial": np.zeros((risks, STRETCHES, self.trials)),
            "er_by_agent": np.zeros((risks, PARTS, self.agents)),
            "er_counts": np.zeros((1, STRETCHES)),
        }
        for name, values in filled.items():
            self.arrays[name][: len(values), : values.shape[1]] = values

    def save(self) -> dict[str, np.ndarray]:
        """A copy of what has been filled in."""
        recorded = self.done // self.recording.stride
        sampled = self.done // self.recording.risk_stride
        filled = dict(msd=recorded, spread=recorded, er=sampled)
        return {name: values[:, : filled.get(name)].copy() for name, values in self.arrays.items()}

    def double(self) -> None:
        """Make room for a run with twice the quiet rounds, once this one is done."""
        old = self.recording
        new = self.recording.doubled()
        filled = self.save()
        thinning = new.stride // old.stride
        risk_thinning = new.risk_stride // old.risk_stride
        for name, every in dict(msd=thinning, spread=thinning, er=risk_thinning).items():
            filled[name] = filled[name][:, every - 1 :: every]
        with np.errstate(over="ignore", invalid="ignore"):
            for name in (*SUMS, "er_counts"):
                filled[name] = filled[name][:, 0::2] + filled[name][:, 1::2]
        self.recording = new
        self._lay_out(filled)

    def curves(self) -> Curves:
        arrays = self.arrays
        counts = np.diff(self.recording.stretch_ends, prepend=0)
        msd_sums = [Sums(*pair, counts) for pair in zip(arrays["msd_by_trial"], arrays["msd_by_agent"])]
        er_sums = [
            Sums(*pair, arrays["er_counts"][0]) for pair in zip(arrays["er_by_trial"], arrays["er_by_agent"])
        ]
        er = dict(zip(self.risks, arrays["er"]))
        return Curves(
            self.recording, arrays["msd"], arrays["spread"], msd_sums, er, dict(zip(self.risks, er_sums))
        )

    def ends_within(self, rounds: int) -> list[int]:
        """Those of the next rounds with which a stretch ends."""
        ends = self.recording.stretch_ends.tolist()
        return sorted({end for end in ends if self.done < end <= self.done + rounds})

    def add(self, blocks: list[Block], reports: list[Report]) -> None:
        """One window."""
        errors, iterates, stretches = zip(*reports)
        rounds = len(errors[0])
        with np.errstate(over="ignore", invalid="ignore"):
            self._add_errors(blocks, errors)
            if iterates[0].size:
                self._add_risks(join_array(blocks, iterates).swapaxes(0, 1))
            if ends := self.ends_within(rounds):
                self._add_sums("msd", ends, np.moveaxis(join_array(blocks, stretches), 0, 2))
        self.done += rounds

    def _add_errors(self, blocks: list[Block], parts: tuple[np.ndarray, ...]) -> None:
        errors = np.zeros((*parts[0].shape[:2], self.trials))
        stride = self.recording.stride
        for block, part in zip(blocks, parts):
            errors[..., block.trials.start : block.trials.stop] += part
        recorded = errors[(-self.done - 1) % stride :: stride]
        columns = slice(self.done // stride, self.done // stride + len(recorded))
        self.arrays["msd"][:, columns] = recorded.mean(-1).T / self.agents
        self.arrays["spread"][:, columns] = recorded.std(-1).T / self.agents

    def _add_risks(self, iterates: np.ndarray) -> None:
        stride = self.recording.risk_stride
        samples = iterates.reshape(-1, len(self.risks), *iterates.shape[1:])
        values = np.array([[risk(w) for risk, w in zip(self.risks.values(), sample)] for sample in samples])
        columns = self.done // stride + np.arange(len(samples))
        self.arrays["er"][:, columns] = values.mean(axis=(2, 3)).T
        stretches = self._add_sums("er", (columns + 1) * stride, values)
        np.add.at(self.arrays["er_counts"][0], stretches, 1)

    def _add_sums(self, metric: str, rounds: list[int] | np.ndarray, values: np.ndarray) -> np.ndarray:
        """Add values (round, curve, agent, trial) to the stretches that hold these rounds, and give those."""
        stretches = np.searchsorted(self.recording.stretch_ends, rounds)
        values = np.ascontiguousarray(values)
        for stretch, by_trial, by_agent in zip(stretches, values.mean(2), values.mean(3)):
            self.arrays[f"{metric}_by_trial"][:, stretch] += by_trial
            self.arrays[f"{metric}_by_agent"][:, stretch // PER_PART] += by_agent
        return stretches
