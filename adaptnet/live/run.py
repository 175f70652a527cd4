"""Steps a run one round at a time, on any placement."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from adaptnet.agents.observer import Span
from adaptnet.analysis.reference import references_for, targets_of
from adaptnet.api.step_size import with_best_steps
from adaptnet.errors import InputError, RunError, require, suggest
from adaptnet.experiment.plan import Plan, Recording
from adaptnet.experiment.problem import resolve
from adaptnet.experiment.settings.experiment import MOST_ROUNDS, Experiment
from adaptnet.experiment.settings.per_link import positions
from adaptnet.io.folders import write_json
from adaptnet.io.spreadsheet import write_csv
from adaptnet.live.views import AgentView, Label, view_of
from adaptnet.orchestrator.hosts import Restarts, host_group
from adaptnet.orchestrator.placement import Placement, Ray, count_actors, usable
from adaptnet.orchestrator.schedules import Schedules

if TYPE_CHECKING:
    import pandas as pd

MOST_WATCHED = 1000  # agents, by default
MOST_MESSAGES = 100_000  # the trace and the timeline each keep this many of their latest entries
MOST_NUMBERS = 30_000_000  # in the trace's values, which shortens it for a large model


class Message(NamedTuple):
    round: int
    strategy: str
    exchange: int
    sender: Label
    receiver: Label
    bytes: int
    delivered: bool
    values: Any
    name: str  # of the exchange


class Live:
    """A run that waits between rounds. Use it in a `with` block, or call `close`.

    It has the bits of `adaptnet.run`. It follows the agents in `watch`, by default the first thousand, through
    one `trial`.
    """

    def __init__(
        self,
        experiment: Experiment,
        on: Placement | None = None,
        *,
        trial: int = 0,
        watch: Iterable[Label] | None = None,
    ) -> None:
        self.problem = problem = resolve(with_best_steps(experiment))
        problem.require_trial(trial)
        self.trial = trial
        self.round = 0
        self.agents: list[Label] = problem.graph.labels.tolist()
        self.strategies = list(problem.strategies)
        self._watched = positions(
            self.agents[:MOST_WATCHED] if watch is None else list(watch), problem.graph, "watch"
        )
        self._views: dict[tuple[str, str], AgentView] = {}
        self._messages: deque[Message] = deque(
            maxlen=min(MOST_MESSAGES, 1 + MOST_NUMBERS // problem.cost.dim)
        )
        self._schedules = Schedules(problem, 0)
        self._spans: deque[tuple[int, Span]] = deque(maxlen=MOST_MESSAGES)
        on = usable(on or Ray())
        self.actors = count_actors(problem, on)
        self._window = on.window
        plan = Plan(Recording.of(MOST_ROUNDS), targets_of(problem, references_for(problem)))
        with ExitStack() as starting:
            self._hosts = starting.enter_context(host_group(problem, plan, self.actors, on))
            Restarts().until_done(lambda: self._hosts.start(0, None))
            self._stack = starting.pop_all()
        self._is_open = True

    def step(self, rounds: int = 1) -> Self:
        """Advance, and add these rounds' messages to the trace."""
        longest = min(self._window or 2000, max(1, 2000 // max(1, len(self._watched))))
        for count in self._windows(rounds, longest):
            by_host = self._call("advance_observing", count, self._watched, self.trial)
            self._spans.extend((host, span) for host, seen in enumerate(by_host) for span in seen.spans)
            notes = [one for seen in by_host for one in seen.notes]
            for one in sorted(notes, key=lambda one: (one.round, one.strategy, one.agent)):
                self._keep(view_of(self.problem, one))
        return self

    def skip(self, rounds: int) -> Self:
        """Advance at full speed, tracing only the last round."""
        for count in self._windows(rounds, longest=self._window or 1000, spare=1):
            self._call("advance_measuring", count, [], [])
        return self.step(min(rounds, 1))

    def agent(self, agent: Label, strategy: str | None = None) -> AgentView:
        """The last step that an agent ended, as it saw it. Print it."""
        (position,) = positions([agent], self.problem.graph, "agent")
        key = self._strategy(strategy), str(self.agents[position])
        if key not in self._views:
            mend = (
                "Call step() first." if position in self._watched else f"Open the run with watch=[{agent!r}]."
            )
            raise InputError(f"Agent {agent!r} has not been seen in a round. {mend}")
        return self._views[key]

    def views(self, strategy: str | None = None) -> dict[Label, AgentView]:
        """Those of the watched agents that ended a step in the last round: all, unless there is a timeout."""
        label = self._strategy(strategy)
        return {
            one.agent: one for one in self._views.values() if (one.strategy, one.round) == (label, self.round)
        }

    def w(self, strategy: str | None = None) -> np.ndarray:
        """Every agent's iterate in the watched trial, as (agent, dim)."""
        return self._gather("iterates", strategy)

    def errors(self, strategy: str | None = None) -> np.ndarray:
        """Every agent's squared distance from w* in the watched trial."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.sum(abs(self._gather("errors", strategy)) ** 2, axis=1)

    @property
    def messages(self) -> "pd.DataFrame":
        """The latest 100,000 messages to the watched agents, with their values as they arrived."""
        import pandas as pd

        return pd.DataFrame(list(self._messages), columns=Message._fields)

    @property
    def coverage(self) -> str:
        """What the trace holds, in words, since it is bounded."""
        latest = "the latest " if len(self._messages) == self._messages.maxlen else ""
        return (
            f"The trace holds {latest}{len(self._messages):,} messages of trial {self.trial}, "
            f"to {len(self._watched):,} of the {len(self.agents):,} agents."
        )

    def save_messages(self, path: str | Path) -> Path:
        """`messages` as CSV. The values are a list in one cell, which is empty if the message did not arrive."""
        rows = (one._replace(values=one.values.tolist()) if one.delivered else one for one in self._messages)
        write_csv(Path(path), chain([Message._fields], rows))
        return Path(path)

    def save_timeline(self, path: str | Path) -> Path:
        """What each host really did in the traced rounds, in the Chrome trace format that Perfetto opens."""
        origin = min((span.start for _, span in self._spans), default=0)
        events = []
        for host, block in enumerate(self._hosts.blocks):
            first, *others = (self.agents[k] for k in block.agents)
            more = f" and {len(others):,} more" if others else ""
            name = f"{'actor' if self.actors else 'thread'} {host}: agent {first}{more}"
            events.append(dict(name="process_name", ph="M", pid=host, tid=0, args={"name": name}))
        for host, span in self._spans:
            times = dict(ts=1e6 * (span.start - origin), dur=1e6 * (span.stop - span.start))
            events.append(dict(name=span.activity, ph="X", pid=host, tid=0, args=self._about(span), **times))
        write_json(Path(path), {"traceEvents": events, "displayTimeUnit": "ms"}, indent=None)
        return Path(path)

    def close(self) -> None:
        """The trace and the last views stay readable."""
        self._is_open = False
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._is_open = False
        self._stack.__exit__(*error)

    def __repr__(self) -> str:
        state = "" if self._is_open else ", closed"
        return f"<Live run of {len(self.agents):,} agents, after round {self.round:,}{state}>"

    def _about(self, span: Span) -> dict[str, Any]:
        about: dict[str, Any] = {"round": span.round + 1}
        if span.exchange:
            strategy, slot = span.exchange
            label = self.strategies[strategy]
            about |= {"strategy": label, "exchange": self.problem.exchange_name(label, slot)}
        return about

    def _keep(self, view: AgentView) -> None:
        self._views[view.strategy, str(view.agent)] = view
        for slot, exchange in enumerate(view.exchanges):
            for sender, size in exchange.bytes.items():
                value = exchange.inbox.get(sender)
                where = view.round, view.strategy, slot, sender, view.agent
                self._messages.append(Message(*where, size, value is not None, value, exchange.name))

    def _windows(self, rounds: int, longest: int, spare: int = 0) -> Iterable[int]:
        require(
            isinstance(rounds, int | np.integer) and rounds >= 0, "rounds", rounds, "Give a whole number."
        )
        stop = self.round + int(rounds) - spare
        while self.round < stop:
            count = min(longest, self._schedules.longest_window, stop - self.round)
            with self._calling():
                self._schedules.hand_out(self._hosts, count)
            yield count
            self.round += count

    def _call(self, method: str, *arguments: Any) -> list[Any]:
        with self._calling():
            return self._hosts.call(method, *arguments)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        if not self._is_open:
            raise RunError("This live run is closed. Open another.")
        try:
            yield
        except BaseException as error:  # the hosts are now at different rounds
            self.__exit__(type(error), error, error.__traceback__)
            raise

    def _gather(self, method: str, strategy: str | None) -> np.ndarray:
        parts = self._call(method, self.strategies.index(self._strategy(strategy)), self.trial)
        whole = np.empty((len(self.agents), self.problem.cost.dim), self.problem.cost.dtype)
        for block, part in zip(self._hosts.blocks, parts):
            if part is not None:
                whole[block.agents] = part
        return whole

    def _strategy(self, strategy: str | None) -> str:
        require(
            strategy in (None, *self.strategies),
            "strategy",
            strategy,
            suggest(str(strategy), self.strategies),
        )
        return strategy or self.strategies[0]
