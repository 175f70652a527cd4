"""Makes the schedule of a run with a timeout, piece by piece. It follows from the seed, so it is never stored."""

from typing import Any

import numpy as np
from scipy import sparse

from adaptnet.agents.links.waves import BY_WAVE, Waves
from adaptnet.clock import events
from adaptnet.clock.events import Agents, Mailboxes, Rules, Slots, Tallies, World
from adaptnet.clock.inlets import Inlets, inlets_of
from adaptnet.clock.messages import Timetable, carriers_for, timetable_of
from adaptnet.clock.queue import queue_for
from adaptnet.errors import InputError
from adaptnet.experiment.activity import Activity
from adaptnet.experiment.problem import Problem

PIECE = 4_000_000  # entries in a piece of the schedule, unless one round has more
MOST_MARKS = 4096
MOST_SLOTS = 2**14  # for the messages of one sender
SAMPLE_WORK = 2e6  # inlets and agents, over the rounds that are played to learn the pace
FEWEST_ROUNDS = 100


class Scheduler:
    """For one strategy."""

    def __init__(self, problem: Problem, label: str) -> None:
        table = timetable_of(problem, label, in_nanoseconds=True)
        self.inlets = inlets_of(problem, label)
        self.world = _at_time_zero(table, _rules_of(problem, label, table, self.inlets))
        self.waves = self._empty_waves(rounds=0, rows=1)
        self.marks = np.zeros((2, 1))
        self.stride = 1  # between the marks

    @property
    def round(self) -> int:
        return int(self.world.progress[events.ROUND])

    @property
    def size(self) -> int:
        """Of a wave."""
        return len(self.inlets.receiver) + 4 * len(self.world.agents.step)

    @property
    def longest_piece(self) -> int:
        """In rounds."""
        return max(1, int(PIECE / self.size / self._waves_per_round))

    def advance(self, rounds: int) -> Waves:
        progress = self.world.progress
        last = self.waves
        self.waves = self._empty_waves(rounds, rows=int(1.2 * rounds * self._waves_per_round) + 4)
        for (
            name
        ) in BY_WAVE:  # a message that was sent as the last piece ended is kept in this one's first wave
            getattr(self.waves, name)[0] = getattr(last, name)[
                progress[events.WAVES] - progress[events.FIRST_WAVE]
            ]
        progress[events.FIRST_WAVE] = progress[events.WAVES]
        sent = np.empty(rounds)
        while not events.play(self.world, self.waves, sent):
            self._make_room()
        self._mark(sent)
        count = progress[events.WAVES] - progress[events.FIRST_WAVE]
        filled = {name: getattr(self.waves, name)[:count] for name in BY_WAVE}
        return self.waves._replace(depth=int(progress[events.DEPTH]), **filled)

    def skip_to(self, round: int) -> None:
        while self.round < round:
            self.advance(min(round - self.round, self.longest_piece))

    def activity(self) -> Activity:
        table, rules, tallies, agents = (
            self.world.table,
            self.world.rules,
            self.world.tallies,
            self.world.agents,
        )
        is_waiting = (agents.call != events.RESTING) & ~table.is_gradient[agents.call]
        waited = tallies.waited + is_waiting * (self.round * rules.round - agents.began)
        age = np.divide(tallies.ages, tallies.used, out=np.full(len(waited), np.nan), where=tallies.used > 0)
        ends = table.sender.astype(int), table.receiver.astype(int)
        messages, size, delivered = (
            sparse.csc_array((1.0 * counts, ends), shape=(len(waited), len(waited)))
            for counts in (tallies.sent, tallies.sent * table.size, tallies.delivered)
        )
        marks = np.column_stack([self.marks, [self.round, tallies.bytes[0]]])
        return Activity(
            self.round, 1.0 * tallies.steps, waited / 1e9, age / 1e9, messages, size, delivered, marks
        )

    @property
    def _waves_per_round(self) -> float:
        return max(1.0, self.world.progress[events.WAVES] / max(self.round, 1))

    def _empty_waves(self, rounds: int, rows: int) -> Waves:
        agents = len(self.world.agents.step)
        return Waves(
            first_round=self.round,
            calls=len(self.world.table.is_gradient),
            depth=0,
            inlet_starts=self.inlets.starts,
            ends=np.zeros(rounds, int),
            step=np.full((rows, agents), -1),
            reached=np.zeros((rows, agents), np.int16),
            keep=np.zeros((rows, len(self.inlets.starts), agents), np.int16),
            use=np.zeros((rows, len(self.inlets.receiver)), np.int16),
        )

    def _make_room(self) -> None:
        """Double whatever has run out."""
        progress, mailboxes, slots = self.world.progress, self.world.mailboxes, self.world.slots
        if progress[events.DEPTH] >= MOST_SLOTS:
            raise InputError(
                f"Over {MOST_SLOTS:,} messages of one agent are on their way at once. "
                "Raise clock.timeout or clock.compute, or lower clock.latency."
            )
        if progress[events.LONGEST_MAILBOX] == mailboxes.slots.shape[1]:
            mailboxes = mailboxes._replace(
                arrivals=_doubled(mailboxes.arrivals), slots=_doubled(mailboxes.slots)
            )
        if progress[events.DEPTH] == slots.users.shape[2]:
            slots = Slots(*map(_doubled, slots[:-1]), slots.in_use)  # type: ignore[call-arg]
        self.world = self.world._replace(mailboxes=mailboxes, slots=slots)
        rows = len(self.waves.step)
        if progress[events.WAVES] - progress[events.FIRST_WAVE] + 2 > rows:
            more = self._empty_waves(0, rows)
            longer: dict[str, Any] = {
                name: np.concatenate([getattr(self.waves, name), getattr(more, name)]) for name in BY_WAVE
            }
            self.waves = self.waves._replace(**longer)

    def _mark(self, sent: np.ndarray) -> None:
        """Thinned as the rounds go on, in the same way however they are cut into pieces."""
        while self.round > MOST_MARKS * self.stride:
            self.stride *= 2
        marks = np.column_stack([self.marks, [self.round - np.arange(len(sent))[::-1], sent]])
        self.marks = marks[:, marks[0] % self.stride == 0]


def expected_activity(problem: Problem, label: str) -> Activity:
    """Over enough rounds to show the pace, past the last event."""
    scheduler = Scheduler(problem, label)
    rounds = max(int(SAMPLE_WORK / scheduler.size), 2 * problem.last_change + FEWEST_ROUNDS)
    scheduler.skip_to(min(rounds, problem.horizon))
    return scheduler.activity()


def _doubled(array: np.ndarray) -> np.ndarray:
    return np.concatenate([array, np.zeros_like(array)], axis=-1)


def _rules_of(problem: Problem, label: str, table: Timetable, inlets: Inlets) -> Rules:
    assert problem.round_seconds
    links = problem.links_of(label)
    agents = problem.agents
    l, k = table.sender.astype(int), table.receiver.astype(int)
    calls = np.arange(len(table.is_gradient))
    exchange = np.cumsum(~table.is_gradient) - 1
    gradients = calls[table.is_gradient]

    def keys(exchange: np.ndarray, l: np.ndarray, k: np.ndarray) -> np.ndarray:
        return (exchange * agents + k) * agents + l

    of_message = np.resize(exchange, len(table.starts)).repeat(table.starts[:, -1] - table.starts[:, 0])
    distinct, mailbox = np.unique(keys(of_message, l, k), return_inverse=True)
    of_inlet = np.arange(len(inlets.starts)).repeat(inlets.starts[:, -1] - inlets.starts[:, 0])
    is_link = (inlets.sender != inlets.receiver) & (inlets.weight != 0)
    return Rules(
        round=float(round(problem.round_seconds * 1e9)),
        timeout=np.inf if links.timeout is None else float(round(links.timeout * 1e9)),
        rank=((calls[:, None] - gradients) % len(calls)).min(axis=1),
        exchange=exchange,
        presence=np.ones(agents) if links.participation is None else links.participation,
        drop=links.drop.at(l, k),
        renewal=links.renewal(l, k),
        failure=links.failure.at(l, k),
        mailbox=mailbox.astype(np.uint32),
        inlet_starts=inlets.starts,
        inbound=np.where(is_link, distinct.searchsorted(keys(of_inlet, inlets.sender, inlets.receiver)), -1),
        senders=inlets.sender.astype(np.uint32),
    )


def _at_time_zero(table: Timetable, rules: Rules) -> World:
    agents = len(table.compute)
    messages = len(table.link)
    mailboxes = int(rules.mailbox.max(initial=0)) + 1
    slots = len(rules.inlet_starts), agents, 4
    return World(
        table,
        rules,
        carriers_for(table),
        queue_for(agents),
        Agents(
            step=np.zeros(agents, int),
            call=np.full(agents, events.RESTING),
            round=np.zeros(agents, int),
            wave=np.zeros(agents, int),
            began=np.zeros(agents),
            missing=np.zeros(agents, int),
            latest=np.zeros(agents),
        ),
        Mailboxes(
            arrivals=np.zeros((mailboxes, 4)),
            slots=np.zeros((mailboxes, 4), np.int16),
            length=np.zeros(mailboxes, np.int32),
            is_awaited=np.zeros(mailboxes, bool),
            busy_until=np.zeros(mailboxes),
            is_down=np.zeros(mailboxes, bool),
        ),
        Slots(
            users=np.zeros(slots, np.int32),
            kept=np.zeros(slots, int),
            free=np.zeros(slots, int),
            sent=np.zeros(slots),
            in_use=np.zeros(rules.inbound.shape[1], np.int16),
        ),
        Tallies(
            steps=np.zeros(agents, int),
            waited=np.zeros(agents),
            used=np.zeros(agents, int),
            ages=np.zeros(agents),
            sent=np.zeros(messages, int),
            delivered=np.zeros(messages, int),
            bytes=np.zeros(1),
        ),
        progress=np.zeros(6, int),
    )
