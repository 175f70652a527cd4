"""Adds up what the hosts report, window by window."""

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.measurement import Plan, Snapshot
from adaptnet.orchestrator.memory import join_array
from adaptnet.problem import Problem


class Logbook:
    def __init__(self, problem: Problem, plan: Plan, start: Snapshot) -> None:
        self.plan, self.agents, self.trials, self.done = plan, problem.agents, problem.trials, start.round
        self.msd, self.spread = np.full((2, len(problem.strategies), len(plan.recorded)), np.nan)
        self.er = np.full((len(plan.risks), len(plan.risk_rounds)), np.nan)
        self.steady_er = np.zeros((len(plan.risks), self.agents, self.trials))
        for name, values in start.log.items():
            getattr(self, name)[:, : values.shape[1]] = values

    def save(self) -> dict[str, np.ndarray]:
        """A copy of what has been filled in."""
        recorded, sampled = self.done // self.plan.stride, self.done // self.plan.risk_stride
        filled = dict(msd=recorded, spread=recorded, er=sampled, steady_er=self.agents)
        return {name: getattr(self, name)[:, :count].copy() for name, count in filled.items()}

    def add(self, blocks: list[Block], reports: list[tuple[np.ndarray, np.ndarray]]) -> None:
        """One window: each host's squared errors (round, strategy, trial), and its sampled iterates."""
        errors, iterates = zip(*reports)
        with np.errstate(over="ignore", invalid="ignore"):
            self._add_errors(blocks, errors)
            if iterates[0].size:
                self._add_risks(join_array(blocks, iterates).swapaxes(0, 1))
        self.done += len(errors[0])

    def _add_errors(self, blocks: list[Block], parts: tuple[np.ndarray, ...]) -> None:
        errors, stride = np.zeros((*parts[0].shape[:2], self.trials)), self.plan.stride
        for block, part in zip(blocks, parts):
            errors[..., block.trials.start : block.trials.stop] += part
        recorded = errors[(-self.done - 1) % stride :: stride]
        columns = slice(self.done // stride, self.done // stride + len(recorded))
        self.msd[:, columns] = recorded.mean(-1).T / self.agents
        self.spread[:, columns] = recorded.std(-1).T / self.agents

    def _add_risks(self, iterates: np.ndarray) -> None:
        plan = self.plan
        samples = iterates.reshape(-1, len(plan.risks), *iterates.shape[1:])
        for column, sample in enumerate(samples, self.done // plan.risk_stride):
            for row, (strategy, risk) in enumerate(plan.risks.items()):
                values = risk(sample[row])
                self.er[row, column] = values.mean()
                steady_samples = (
                    plan.rounds // plan.risk_stride - plan.steady_from[strategy] // plan.risk_stride
                )
                if (column + 1) * plan.risk_stride > plan.steady_from[strategy]:
                    self.steady_er[row] += values / steady_samples
