"""Adds up what the hosts report, window by window."""

from bisect import bisect_right

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.host import Report
from adaptnet.agents.kernels.rows import squared_gaps
from adaptnet.experiment.measurement import Curves, Sums
from adaptnet.experiment.plan import PARTS, PER_PART, STRETCHES, Plan
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.scoring import CURVES
from adaptnet.orchestrator.snapshots import Snapshot, join_array

SAMPLED = ("er", "disagreement")  # from the iterates, now and then
SUMS = [f"{metric}_by_{axis}" for metric in ("msd", *SAMPLED) for axis in ("trial", "agent")]
COUNTS = [f"{metric}_counts" for metric in SAMPLED]


def disagreement(w: np.ndarray) -> np.ndarray:
    """Each agent's squared distance from the network's average, from (agent, dim, trial) to (agent, trial)."""
    x = np.ascontiguousarray(w).view(float)
    squares = np.empty((len(x), x.shape[2]))
    squared_gaps(x, np.empty(x.shape[1:]), squares)
    return squares if np.isrealobj(w) else squares[:, 0::2] + squares[:, 1::2]


class CurveLog:
    """Its arrays are (curve or risk, time, ...). The sums have the same bits on every placement."""

    def __init__(self, problem: Problem, plan: Plan, start: Snapshot) -> None:
        self.risks = plan.risks
        self.honest = slice(None) if problem.is_honest.all() else problem.is_honest
        self.agents = int(problem.is_honest.sum())
        self.trials = problem.trials
        self.dim = problem.cost.dim
        self.scorer = problem.scorer if problem.has_score_curves else None
        self.recording = start.recording
        self.period = len(problem.phases)
        self.done = start.round
        self.count = len(plan.targets)
        self.strategies = len(problem.strategies)
        self.predictions = self.strategies if problem.cost.is_in_order else 0  # their errors follow the MSDs
        self._lay_out(start.log)
        disagreement(np.zeros((1, 1, 1)))  # loads its kernel

    def _lay_out(self, filled: dict[str, np.ndarray]) -> None:
        recording = self.recording
        self.sampled = recording.sampled_rounds(self.period).tolist()
        curves = (self.count + self.predictions, len(recording.recorded))
        self.arrays = {"msd": np.full(curves, np.nan), "spread": np.full(curves, np.nan)}
        for metric, count in dict(msd=self.count, er=len(self.risks), disagreement=self.strategies).items():
            self.arrays[f"{metric}_by_trial"] = np.zeros((count, STRETCHES, self.trials))
            self.arrays[f"{metric}_by_agent"] = np.zeros((count, PARTS, self.agents))
            if metric in SAMPLED:
                self.arrays[metric] = np.full((count, len(recording.risk_rounds)), np.nan)
                self.arrays[f"{metric}_counts"] = np.zeros((1, STRETCHES))
        scored = self.strategies if self.scorer else 0
        self.arrays["scores"] = np.full((scored, len(recording.risk_rounds), len(CURVES)), np.nan)
        for name, values in filled.items():
            self.arrays[name][: len(values), : values.shape[1]] = values

    def save(self) -> dict[str, np.ndarray]:
        """A copy of what has been filled in."""
        recorded = self.done // self.recording.stride
        filled = dict(msd=recorded, spread=recorded) | dict.fromkeys(
            (*SAMPLED, "scores"), self._samples_taken
        )
        return {name: values[:, : filled.get(name)].copy() for name, values in self.arrays.items()}

    def double(self) -> None:
        """Make room for a run with twice the quiet rounds, once this one is done."""
        old = self.recording
        new = self.recording.doubled()
        filled = self.save()
        thinning = new.stride // old.stride
        risk_thinning = new.risk_stride // old.risk_stride
        for name, every in (
            dict(msd=thinning, spread=thinning) | dict.fromkeys((*SAMPLED, "scores"), risk_thinning)
        ).items():
            filled[name] = filled[name][:, every - 1 :: every]
        with np.errstate(over="ignore", invalid="ignore"):
            for name in (*SUMS, *COUNTS):
                filled[name] = filled[name][:, 0::2] + filled[name][:, 1::2]
        self.recording = new
        self._lay_out(filled)

    def curves(self) -> Curves:
        arrays = self.arrays

        def sums(metric: str, counts: np.ndarray) -> list[Sums]:
            return [
                Sums(*pair, counts)
                for pair in zip(arrays[f"{metric}_by_trial"], arrays[f"{metric}_by_agent"])
            ]

        return Curves(
            self.recording,
            msd=arrays["msd"][: self.count],
            msd_spread=arrays["spread"][: self.count],
            msd_sums=sums("msd", np.diff(self.recording.stretch_ends, prepend=0)),
            er=dict(zip(self.risks, arrays["er"])),
            er_sums=dict(zip(self.risks, sums("er", arrays["er_counts"][0]))),
            disagreement=arrays["disagreement"],
            disagreement_sums=sums("disagreement", arrays["disagreement_counts"][0]),
            prediction_error=arrays["msd"][self.count :],
            scores=arrays["scores"],
        )

    def sampled_within(self, rounds: int) -> list[int]:
        """Those of the next rounds after which the iterates are sampled."""
        return [round for round in self.sampled[self._samples_taken :] if round <= self.done + rounds]

    @property
    def _samples_taken(self) -> int:
        return bisect_right(self.sampled, self.done)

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
                self._add_samples(join_array(blocks, iterates))
            if ends := self.ends_within(rounds):
                self._add_sums("msd", ends, np.moveaxis(join_array(blocks, stretches)[self.honest], 0, 2))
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

    def _add_samples(self, iterates: np.ndarray) -> None:
        """From (agent, sample and strategy, dim and buffers, trial)."""
        samples = iterates.swapaxes(0, 1).reshape(-1, self.strategies, len(iterates), *iterates.shape[2:])
        for column, sample in enumerate(samples if self.scorer else (), self._samples_taken):
            assert self.scorer
            self.arrays["scores"][:, column] = [
                self.scorer.on_the_way(models[self.honest]) for models in sample
            ]
        samples = samples[:, :, :, : self.dim]
        if self.risks:
            self._add_sampled(
                "er", [[risk(sample[i])[self.honest] for i, risk in self.risks.items()] for sample in samples]
            )
        self._add_sampled(
            "disagreement", [list(map(disagreement, sample[:, self.honest])) for sample in samples]
        )

    def _add_sampled(self, metric: str, by_sample: list[list[np.ndarray]]) -> None:
        stride = self.recording.risk_stride
        values = np.array(by_sample)
        columns = self._samples_taken + np.arange(len(values))
        self.arrays[metric][:, columns] = values.mean(axis=(2, 3)).T
        stretches = self._add_sums(metric, (columns + 1) * stride, values)
        np.add.at(self.arrays[f"{metric}_counts"][0], stretches, 1)

    def _add_sums(self, metric: str, rounds: list[int] | np.ndarray, values: np.ndarray) -> np.ndarray:
        """Add values (round, curve, agent, trial) to the stretches that hold these rounds, and give those."""
        stretches = np.searchsorted(self.recording.stretch_ends, rounds)
        values = np.ascontiguousarray(values)
        by_agents = values.mean(3) if self.trials > 1 else values[..., 0]  # NumPy is slow over short rows
        for stretch, by_trial, by_agent in zip(stretches, values.mean(2), by_agents):
            self.arrays[f"{metric}_by_trial"][:, stretch] += by_trial
            self.arrays[f"{metric}_by_agent"][:, stretch // PER_PART] += by_agent
        return stretches
