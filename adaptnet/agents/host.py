"""A host runs a block of agents. One actor per agent, a few actors and a local run all use this loop."""

import copy
import time
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.compiler import tape
from adaptnet.agents.compiler.executor import Executor
from adaptnet.agents.environment import Environment
from adaptnet.agents.error_recorder import recorder_for
from adaptnet.agents.links.mixing import as_rows
from adaptnet.agents.numeric_agent import NumericAgent
from adaptnet.agents.observer import Observations, Observer
from adaptnet.agents.state import Axis, HostState, Variable
from adaptnet.agents.strategies.protocol import Array, State
from adaptnet.agents.transport.exchange import Exchange


class Report(NamedTuple):
    """What a host measured in a window of rounds."""

    errors: np.ndarray  # (round, curve, trial): summed over its agents
    iterates: np.ndarray  # (agent, sample, dim, trial)
    stretches: np.ndarray  # (agent, stretch, curve, trial): the errors summed over each stretch that ended


class Workload(TypedDict):
    """What the machine really did. Unlike the results, this depends on the placement."""

    compute_seconds: float
    wait_seconds: float
    wire_bytes: int


class Host:
    """Holds the state of its agents as arrays (agent, dim, trial), and advances it."""

    def __init__(
        self, block: Block, exchange: Exchange | None = None, round: int = 0, saved: HostState | None = None
    ) -> None:
        """Start at round 0, or carry on after `round` rounds from what was saved then."""
        self.block = block
        self.environment = environment = Environment(block, exchange)
        self.strategies = [copy.deepcopy(program.strategy) for program in block.programs]
        self.agents = [NumericAgent(environment, program.channels) for program in block.programs]
        offset = block.cost.model_offset(environment.data)
        self.recorder = recorder_for(
            block.targets, len(block.programs), len(block.agents), len(block.trials), offset
        )
        self.states = [
            strategy.init(agent, np.zeros(environment.shape, environment.dtype))
            for strategy, agent in zip(self.strategies, self.agents)
        ]
        environment.is_starting = False
        environment.round = round
        self.seconds = 0.0
        if saved:
            self._restore(saved)
        self.executor = self._compiled()

    @property
    def round(self) -> int:
        return self.environment.round

    def advance(self, rounds: int) -> np.ndarray:
        """Run these rounds. Returns the squared error, summed over agents, as (round, curve, trial)."""
        environment = self.environment
        errors = self._no_errors(rounds)
        if self.executor:
            self.executor.run(self.round, errors, environment.exchange_rows if environment.exchange else None)
            self.states = self.executor.states
            environment.skip(rounds)
        else:
            self._advance_as_written(self.agents, errors)
        return errors

    def advance_measuring(self, rounds: int, every: int, strategies: list[int], ends: list[int]) -> Report:
        """Advance, and sample these strategies' iterates after every `every`-th round of the run.

        A stretch ends after each of the rounds in `ends`.
        """
        began = time.perf_counter()
        stop = self.round + rounds
        sampled = range(self.round + every - self.round % every, stop + 1, every) if strategies else []
        summed = self.recorder.summed
        errors, iterates = [], []
        stretches = np.empty((len(ends), *summed.shape))
        for pause in sorted({*sampled, *ends, stop}):
            errors.append(self.advance(pause - self.round))
            if pause in sampled:
                iterates += [self._without_drift(i) for i in strategies]
            if pause in ends:
                stretches[ends.index(pause)] = summed
                summed[:] = 0
        self.seconds += time.perf_counter() - began
        samples = np.array(iterates, self.environment.dtype).reshape(-1, *self.environment.shape)
        return Report(np.concatenate(errors), samples.swapaxes(0, 1), np.moveaxis(stretches, 2, 0))

    def advance_observing(self, rounds: int, agents: np.ndarray, trial: int) -> Observations:
        """Advance, and take notes on these agents in one trial. The steps run as written, with the same bits."""
        observer = Observer(self.environment, agents, trial)
        for _ in range(rounds):
            observer.begin_round(self.states)
            self._advance_as_written(observer.agents, self._no_errors(1))
            observer.end_round(self.states)
        if self.executor:
            self.states = self.executor.take_over(self.states)
        return observer.observations

    def iterates(self, strategy: int, trial: int) -> np.ndarray | None:
        """(agent, dim), if this host runs that trial."""
        if trial not in self.block.trials:
            return None
        return self.states[strategy]["w"][..., trial - self.block.trials.start].copy()

    def errors(self, strategy: int, trial: int) -> np.ndarray | None:
        """The same, less their targets."""
        if (w := self.iterates(strategy, trial)) is None:
            return None
        errors = w - self.block.targets[strategy]
        offset = self.recorder.offset
        return errors - offset[:, trial - self.block.trials.start] if len(offset) else errors

    def workload(self) -> Workload:
        exchange = self.environment.exchange
        waited = exchange.seconds if exchange else 0.0
        sent = exchange.bytes if exchange else 0
        return Workload(compute_seconds=self.seconds - waited, wait_seconds=waited, wire_bytes=sent)

    def save(self) -> HostState:
        variables = [{name: self._variable(i, name) for name in state} for i, state in enumerate(self.states)]
        impaired = self.environment.impaired
        links = impaired.saved(self.environment.shape, self.environment.dtype) if impaired else None
        return HostState(variables, self.recorder.summed.swapaxes(0, 1), links)

    def _restore(self, saved: HostState) -> None:
        self.recorder.summed[:] = saved.summed_errors.swapaxes(0, 1)
        for state, agent, variables in zip(self.states, self.agents, saved.variables):
            for name, (axis, values) in variables.items():
                own = values[agent.entries] if axis is Axis.ENTRY else values
                state[name] = np.array(own, order="C")[()]  # a lone number becomes a scalar again
        if saved.links and self.environment.impaired:
            self.environment.impaired.restore(saved.links, self.block.heard)

    def _axis(self, strategy: int, name: str, value: Array) -> Axis:
        if np.ndim(value) == 0:
            return Axis.NONE
        return Axis.ENTRY if name in self.block.programs[strategy].link_variables else Axis.AGENT

    def _variable(self, strategy: int, name: str) -> Variable:
        value = np.asarray(self.states[strategy][name])
        axis = self._axis(strategy, name, value)
        if axis is not Axis.ENTRY:
            return Variable(axis, value)
        by_entry = np.zeros((len(self.block.entries), *value.shape[1:]), value.dtype)
        by_entry[self.agents[strategy].entries] = value
        return Variable(axis, by_entry)

    def _compiled(self) -> Executor | None:
        """None if anything must run as written."""
        block, environment = self.block, self.environment
        _, decay_power = block.mu_decay
        if decay_power or not block.cost.is_compiled:
            return None
        channels = [program.channels for program in block.programs]
        recorded = tape.record(self.strategies, channels, self.states, environment.mu, block.has_absences)
        if not recorded:
            return None
        return Executor(recorded, self.states, environment.data, environment.links, self.recorder)

    def _advance_as_written(self, agents: Sequence[NumericAgent], errors: np.ndarray) -> None:
        environment = self.environment
        has_absences = self.block.has_absences
        with np.errstate(over="ignore", invalid="ignore"):  # a strategy that blows up is a result
            for totals in errors:
                for i, (strategy, agent, old) in enumerate(zip(self.strategies, agents, self.states)):
                    new = strategy.step(agent, **old)
                    agent.end_round()
                    self.states[i] = self._with_absent_held(i, old, new) if has_absences else new
                    self.recorder.record(i, environment.conform(self.states[i]["w"]), totals)
                environment.round += 1

    def _with_absent_held(self, strategy: int, old: State, new: State) -> State:
        """An agent that takes no part in a round keeps its old state."""
        environment = self.environment
        held = dict(new)
        for name, value in new.items():
            if self._axis(strategy, name, value) is Axis.AGENT:
                before = environment.conform(np.broadcast_to(old[name], value.shape), whole=False).copy()
                after = environment.conform(value, whole=False).copy()
                environment.links.hold(strategy, self.round, as_rows(before), as_rows(after))
                held[name] = after.real if np.isrealobj(value) else after
        return held

    def _without_drift(self, strategy: int) -> np.ndarray:
        """A copy of the iterates, as if the model had stood still."""
        w = self.states[strategy]["w"]
        return w - self.recorder.offset if len(self.recorder.offset) else w.copy()

    def _no_errors(self, rounds: int) -> np.ndarray:
        return np.zeros((rounds, len(self.block.targets), len(self.block.trials)))
