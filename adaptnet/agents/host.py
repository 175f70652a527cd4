"""A host runs a block of agents. One actor per agent, a few actors and a local run all use this loop."""

import copy
import time
from typing import NamedTuple, TypedDict

import numpy as np

from adaptnet.agents.block import Block
from adaptnet.agents.compiler.executor import Executor
from adaptnet.agents.environment import Environment
from adaptnet.agents.error_recorder import recorder_for
from adaptnet.agents.links.mixing import as_rows
from adaptnet.agents.links.waves import Waves
from adaptnet.agents.numeric_agent import NumericAgent
from adaptnet.agents.observer import Observations, Observer
from adaptnet.agents.state import Axis, HostState, Variable
from adaptnet.agents.strategies.buffers import BUFFERS
from adaptnet.agents.strategies.protocol import Array
from adaptnet.agents.transport.exchange import Exchange

NO_WAVES = np.empty((0, 0), int)


class Report(NamedTuple):
    """What a host measured in a window of rounds."""

    errors: np.ndarray  # (round, curve, trial): summed over its agents
    iterates: np.ndarray  # (agent, sample and strategy, dim and buffers, trial)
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
        self.agents = [NumericAgent(environment, program) for program in block.programs]
        self.recorder = recorder_for(block, block.cost.model_offset(environment.data))
        recursions = [copy.deepcopy(program.recursion) for program in block.programs]
        self.steps = [
            recursion.step if program.trace.obstacle else program.trace.step
            for recursion, program in zip(recursions, block.programs)
        ]
        initial = np.broadcast_to(block.initial[..., None], environment.shape)
        self.states = [one.init(agent, initial.copy()) for one, agent in zip(recursions, self.agents)]
        environment.is_starting = False
        environment.round = round
        self.seconds = 0.0
        if saved:
            self._restore(saved)
        for i, program in enumerate(block.programs):
            if not program.trace.obstacle:
                self.states[i] = program.trace.conformed(self.agents[i], self.states[i])
        self.compiled = block.compiled
        # In step, strategies share each round's data. On a schedule each has waves of its own.
        groups = [[i] for i in self.compiled] if environment.scheduled else [self.compiled]
        self.executors = [Executor(environment, self.recorder, group) for group in groups if group]
        self._hand_over()

    @property
    def round(self) -> int:
        return self.environment.round

    def follow(self, pieces: list[Waves]) -> None:
        """With a timeout, take each strategy's schedule for the next rounds."""
        assert self.environment.scheduled
        self.environment.scheduled.follow(pieces)

    def advance(self, rounds: int) -> np.ndarray:
        """Run these rounds. Returns the squared error, summed over agents, as (round, curve, trial)."""
        errors = self._no_errors(rounds)
        if self.environment.scheduled:
            self._play(errors)
            return errors
        others = [i for i in range(len(self.steps)) if i not in self.compiled]
        if not others or not rounds:
            self._run_compiled(errors)
            self.environment.round += rounds
            return errors
        for totals in errors:
            self._run_compiled(totals[None])
            self._run_in_numpy(others, totals)
            self.environment.round += 1
        return errors

    def advance_measuring(self, rounds: int, sampled: list[int], ends: list[int]) -> Report:
        """Advance. The iterates are sampled after each of the rounds in `sampled`, and a stretch ends after `ends`."""
        began = time.perf_counter()
        stop = self.round + rounds
        summed = self.recorder.summed
        errors = []
        agents, dim, trials = self.environment.shape
        shape = agents, dim + len(self.block.cost.buffers), trials
        iterates = np.empty((len(sampled), len(self.states), *shape), self.environment.dtype)
        stretches = np.empty((len(ends), *summed.shape))
        for pause in sorted({*sampled, *ends, stop}):
            errors.append(self.advance(pause - self.round))
            if pause in sampled:
                self._sample(iterates[sampled.index(pause)])
            if pause in ends:
                stretches[ends.index(pause)] = summed
                summed[:] = 0
        self.seconds += time.perf_counter() - began
        samples = iterates.reshape(-1, *shape)
        return Report(np.concatenate(errors), samples.swapaxes(0, 1), np.moveaxis(stretches, 2, 0))

    def advance_observing(self, rounds: int, agents: np.ndarray, trial: int) -> Observations:
        """Advance, and take notes on these agents in one trial. The steps run in NumPy, with the same bits."""
        observer = Observer(self.environment, agents, trial)
        for _ in range(rounds):
            observer.timeline.begin("compute")
            for i, agent in enumerate(observer.agents):
                for is_ending in self.environment.turns(i):
                    agent.begin_step(self.states[i], is_ending)
                    self._step_in_numpy(i, agent)
                    agent.end_step(self.states[i])
            observer.timeline.end()
            self.environment.round += 1
        self._hand_over()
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
        return HostState(variables, self.recorder.summed.swapaxes(0, 1), self.environment.saved_links())

    def _restore(self, saved: HostState) -> None:
        self.recorder.summed[:] = saved.summed_errors.swapaxes(0, 1)
        for state, agent, variables in zip(self.states, self.agents, saved.variables):
            for name, (axis, values) in variables.items():
                own = values[agent.entries] if axis is Axis.ENTRY else values
                state[name] = np.array(own, order="C")[()]  # a lone number becomes a scalar again
        if saved.links:
            self.environment.restore_links(saved.links)

    def _axis(self, strategy: int, name: str, value: Array) -> Axis:
        if np.ndim(value) == 0:
            return Axis.NONE
        return Axis.ENTRY if name in self.block.programs[strategy].schedule.link_variables else Axis.AGENT

    def _variable(self, strategy: int, name: str) -> Variable:
        value = np.asarray(self.states[strategy][name])
        axis = self._axis(strategy, name, value)
        if axis is not Axis.ENTRY:
            return Variable(axis, value)
        by_entry = np.zeros((len(self.block.entries), *value.shape[1:]), value.dtype)
        by_entry[self.agents[strategy].entries] = value
        return Variable(axis, by_entry)

    def _hand_over(self) -> None:
        """The executors hold the states of the compiled strategies."""
        for executor in self.executors:
            for i in executor.layouts:
                executor.take_over(i, self.states[i])
                self.states[i] = executor.state_of(i)

    def _run_compiled(self, errors: np.ndarray) -> None:
        rows = np.arange(len(errors))
        for executor in self.executors:
            self._execute(executor, np.column_stack([self.round + rows, rows]), NO_WAVES, errors)

    def _execute(self, executor: Executor, turns: np.ndarray, steps: np.ndarray, errors: np.ndarray) -> None:
        executor.run(turns, steps, errors)
        self.environment.forget_draw()
        for i in executor.layouts:
            self.states[i] = executor.state_of(i)

    def _play(self, errors: np.ndarray) -> None:
        """The waves of these rounds, one strategy after another."""
        environment = self.environment
        assert environment.scheduled
        executors = dict(zip(self.compiled, self.executors))
        for i, agent in enumerate(self.agents):
            environment.links = links = environment.scheduled.of(i)
            turns = links.waves.turns(self.round, len(errors))
            if i in executors:
                self._execute(executors[i], turns, links.waves.step, errors)
                continue
            for wave, row in turns.tolist():
                if wave >= 0:
                    environment.begin_wave(wave, links.waves.step[wave])
                    self._step_in_numpy(i, agent)
                if row >= 0:
                    self._record(i, errors[row])
        environment.round += len(errors)

    def _run_in_numpy(self, strategies: list[int], totals: np.ndarray) -> None:
        """One round."""
        environment = self.environment
        for i in strategies:
            if self.recorder.predicts:
                environment.draw(0)
                w = environment.as_iterates(self.states[i]["w"])
                self.recorder.record_prediction(i, environment.data.sample, w, totals)
            self._step_in_numpy(i, self.agents[i])
            self._record(i, totals)

    def _step_in_numpy(self, strategy: int, agent: NumericAgent) -> None:
        old = self.states[strategy]
        with np.errstate(all="ignore"):  # a strategy that blows up is a result
            new = self.steps[strategy](agent, **old)
        agent.end_round()
        self.states[strategy] = {
            name: self._held(strategy, name, old[name], value) for name, value in new.items()
        }

    def _record(self, strategy: int, totals: np.ndarray) -> None:
        self.recorder.record(strategy, self.environment.as_iterates(self.states[strategy]["w"]), totals)

    def _held(self, strategy: int, name: str, old: Array, new: Array) -> Array:
        """An agent that takes no part in a round keeps its old state."""
        axis = self._axis(strategy, name, new)
        if axis is Axis.NONE or not self.block.may_hold(axis is Axis.AGENT):
            return new
        after = np.array(new, np.result_type(new, float), order="C")
        before = np.array(np.broadcast_to(old, new.shape), after.dtype, order="C")
        parts = after.itemsize // 8
        self.environment.links.hold(strategy, self.environment.turn, as_rows(before), as_rows(after), parts)
        return after.astype(new.dtype, copy=False)

    def _sample(self, into: np.ndarray) -> None:
        """Each strategy's iterates and any buffers, as if the model had stood still."""
        for iterates, state in zip(into, self.states):
            np.concatenate([state[name] for name in ("w", BUFFERS) if name in state], axis=1, out=iterates)
        if len(self.recorder.offset):
            into -= self.recorder.offset

    def _no_errors(self, rounds: int) -> np.ndarray:
        return np.zeros((rounds, self.recorder.curves, len(self.block.trials)))
