"""Plays the events of agents that go at their own pace, and notes in which wave each takes effect.

An event ends an agent's call and begins its next. A message is kept in a slot of its sender's, from the first wave in
which the sender can work it out until the last in which a receiver needs it. Times are whole nanoseconds.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from adaptnet.agents.kernels.draws import BURST, FAILURE, LOSS, PRESENCE, words_for
from adaptnet.agents.kernels.jit import inlined, kernel
from adaptnet.agents.links.waves import Waves
from adaptnet.clock.messages import Carriers, Timetable, gradient_time, is_marked, transmit
from adaptnet.clock.queue import Queue, first_agent, move

RESTING = -1  # in place of a call
# In `progress`. Waves are counted from the start: those before this piece, those before this round, and all so far.
ROUND, FIRST_WAVE, EARLIER_WAVES, WAVES, LONGEST_MAILBOX, DEPTH = range(6)


class Rules(NamedTuple):
    round: float
    timeout: float
    rank: np.ndarray  # (call,): how many exchanges in a row it ends. At one instant, earlier ones come first
    exchange: np.ndarray  # (call,): its number among the exchanges
    presence: np.ndarray  # (agent,): a chance, like the next three
    drop: np.ndarray  # (message,)
    renewal: np.ndarray  # that a link draws its state anew, in place of keeping the last
    failure: np.ndarray
    mailbox: np.ndarray  # (message,): one for each exchange, sender and receiver
    inlet_starts: np.ndarray  # (exchange, agent + 1)
    inbound: np.ndarray  # (phase, inlet): the mailbox that it empties, or -1
    senders: np.ndarray  # (phase, inlet)


class Agents(NamedTuple):
    """Arrays (agent,)."""

    step: np.ndarray  # its own count, with the steps that it sat out
    call: np.ndarray
    round: np.ndarray  # in which this step began
    wave: np.ndarray  # the first in which it can work out all that it has reached
    began: np.ndarray  # when this exchange did
    missing: np.ndarray  # the neighbours from whom nothing new is on its way
    latest: np.ndarray  # when the last of the others is heard


class Mailboxes(NamedTuple):
    """Arrays (mailbox, ...)."""

    arrivals: np.ndarray  # (mailbox, place): of the unused messages, the oldest first
    slots: np.ndarray
    length: np.ndarray
    is_awaited: np.ndarray
    busy_until: np.ndarray  # when its last message is through
    is_down: np.ndarray


class Slots(NamedTuple):
    """Arrays (exchange, sender, slot), but for the last."""

    users: np.ndarray  # the mailboxes and the inlets that hold it
    kept: np.ndarray  # the wave that fills it
    free: np.ndarray  # the first wave that may fill it again
    sent: np.ndarray  # when
    in_use: np.ndarray  # (inlet,): as in Waves.use, for its agent's present step


class Tallies(NamedTuple):
    steps: np.ndarray  # (agent,), like the next three
    waited: np.ndarray
    used: np.ndarray
    ages: np.ndarray  # summed over the messages that it used
    sent: np.ndarray  # (message,), like the next
    delivered: np.ndarray
    bytes: np.ndarray  # [all so far]


class World(NamedTuple):
    table: Timetable
    rules: Rules
    carriers: Carriers
    queue: Queue
    agents: Agents
    mailboxes: Mailboxes
    slots: Slots
    tallies: Tallies
    progress: np.ndarray


@kernel
def play(world: World, waves: Waves, bytes_by_round: np.ndarray) -> bool:
    """Up to the last round of `waves`, or until some array is full: an event may need one more place in each."""
    progress = world.progress
    while progress[ROUND] < waves.first_round + len(waves.ends):
        while world.queue.times[0] <= (progress[ROUND] + 1) * world.rules.round:
            if (
                progress[WAVES] - progress[FIRST_WAVE] + 2 > len(waves.step)
                or progress[LONGEST_MAILBOX] == world.mailboxes.slots.shape[1]
                or progress[DEPTH] == world.slots.users.shape[2]
            ):
                return False
            _handle(world, waves, first_agent(world.queue), world.queue.times[0], progress[EARLIER_WAVES])
        waves.ends[progress[ROUND] - waves.first_round] = progress[WAVES] - progress[FIRST_WAVE]
        bytes_by_round[progress[ROUND] - waves.first_round] = world.tallies.bytes[0]
        progress[EARLIER_WAVES] = progress[WAVES]
        progress[ROUND] += 1
    return True


@inlined
def _handle(world: World, waves: Waves, k: int, now: float, earliest_wave: int) -> None:
    table, agents = world.table, world.agents
    agents.wave[k] = max(agents.wave[k], earliest_wave)
    call = agents.call[k]
    if call != RESTING and not table.is_gradient[call]:
        _receive(world, k, call, now)
    call += 1
    if call == len(table.is_gradient):
        _finish_step(world, waves, k)
        call = 0
    until = 0.0 if call else _rests_until(world, k, now)
    if until:
        agents.call[k] = RESTING
        move(world.queue, k, until, 0)
        return
    agents.call[k] = call
    if table.is_gradient[call]:
        move(world.queue, k, now + gradient_time(table, k, 0, agents.step[k]), 0)
    else:
        _send(world, waves, k, call, now)
        _await(world, k, call, now)


@inlined
def _rests_until(world: World, k: int, now: float) -> float:
    """Zero if it begins a step now."""
    table, rules, agents = world.table, world.rules, world.agents
    agents.round[k] = round = int(now // rules.round)
    for event in range(len(table.events)):
        if table.absent[event, k] and table.events[event, 0] <= round < table.events[event, 1]:
            return table.events[event, 1] * rules.round
    if rules.presence[k] == 1 or _happens(rules.presence[k], table.seed, k, 0, agents.step[k], PRESENCE):
        return 0.0
    agents.step[k] += 1
    return now + table.compute[k] * table.is_gradient.sum()


@inlined
def _happens(chance: float, seed: int, owner: int, other: int, round: int, stream: int) -> bool:
    return chance > 0 and words_for(seed, owner, other, 0, round, stream, 0)[0] < chance * 2**32


@inlined
def _send(world: World, waves: Waves, l: int, call: int, now: float) -> None:
    table, rules, carriers, tallies = world.table, world.rules, world.carriers, world.tallies
    exchange = rules.exchange[call]
    step, round = world.agents.step[l], world.agents.round[l]
    row = step % len(rules.inbound) * len(table.is_gradient) + call
    messages = range(uint64(table.starts[row, l]), uint64(table.starts[row, l + 1]))
    for m in messages:  # a link that still carries the last one is left out, or its queue could grow for ever
        is_busy = world.mailboxes.busy_until[rules.mailbox[m]] > now
        carriers.is_sent[m] = not (is_busy or is_marked(table.events, table.cut, m, round))
    transmit(table, carriers, row, l, now)
    slot = _free_slot(world, exchange, l)
    for m in messages:
        if carriers.is_sent[m]:
            world.mailboxes.busy_until[rules.mailbox[m]] = carriers.through[m]
            tallies.sent[m] += 1
            tallies.bytes[0] += table.size[m]
            if not _is_lost(world, m, exchange, step, round):
                tallies.delivered[m] += 1
                _post(world, m, exchange, slot, now)
    if world.slots.users[exchange, l, slot]:
        wave = world.agents.wave[l]
        world.slots.kept[exchange, l, slot] = wave
        world.slots.free[exchange, l, slot] = wave + 1
        world.slots.sent[exchange, l, slot] = now
        world.progress[DEPTH] = max(world.progress[DEPTH], slot + 1)
        waves.keep[_take_part(world, waves, l, call), exchange, l] = slot + 1


@inlined
def _free_slot(world: World, exchange: int, l: int) -> int:
    slot = 0
    while world.slots.users[exchange, l, slot] or world.slots.free[exchange, l, slot] > world.agents.wave[l]:
        slot += 1
    return slot


@inlined
def _is_lost(world: World, m: int, exchange: int, step: int, round: int) -> bool:
    table, rules, is_down = world.table, world.rules, world.mailboxes.is_down
    l, k, mailbox = table.sender[m], table.receiver[m], rules.mailbox[m]
    is_first = world.tallies.sent[m] == 1
    if (
        rules.renewal[m] == 1
        or is_first
        or _happens(rules.renewal[m], table.seed, k, l + 1, step, BURST + exchange)
    ):
        is_down[mailbox] = _happens(rules.drop[m], table.seed, k, l + 1, step, LOSS + exchange)
    has_failed = _happens(rules.failure[m], table.seed, min(l, k), max(l, k) + 1, round, FAILURE)
    return is_down[mailbox] or has_failed or is_marked(table.events, table.absent, k, round)


@inlined
def _post(world: World, m: int, exchange: int, slot: int, now: float) -> None:
    table, mailboxes, agents = world.table, world.mailboxes, world.agents
    l, k, mailbox = table.sender[m], table.receiver[m], world.rules.mailbox[m]
    arrival = world.carriers.through[m] + table.latency[m]
    _drop_outdated(world, mailbox, exchange, l, now)
    place = mailboxes.length[mailbox]
    mailboxes.arrivals[mailbox, place] = arrival
    mailboxes.slots[mailbox, place] = slot
    mailboxes.length[mailbox] += 1
    world.slots.users[exchange, l, slot] += 1
    world.progress[LONGEST_MAILBOX] = max(world.progress[LONGEST_MAILBOX], place + 1)
    if mailboxes.is_awaited[mailbox]:
        mailboxes.is_awaited[mailbox] = False
        agents.latest[k] = max(agents.latest[k], arrival)
        agents.missing[k] -= 1
        if not agents.missing[k]:
            _plan_end(world, k)


@inlined
def _drop_outdated(world: World, mailbox: int, exchange: int, l: int, now: float) -> None:
    """Of the messages that have arrived, only the newest stays."""
    mailboxes = world.mailboxes
    while mailboxes.length[mailbox] > 1 and mailboxes.arrivals[mailbox, 1] <= now:
        world.slots.users[exchange, l, _pop(mailboxes, mailbox)] -= 1


@inlined
def _pop(mailboxes: Mailboxes, mailbox: int) -> int:
    slot = mailboxes.slots[mailbox, 0]
    mailboxes.length[mailbox] -= 1
    for place in range(mailboxes.length[mailbox]):
        mailboxes.arrivals[mailbox, place] = mailboxes.arrivals[mailbox, place + 1]
        mailboxes.slots[mailbox, place] = mailboxes.slots[mailbox, place + 1]
    return slot


@inlined
def _inlets(rules: Rules, exchange: int, k: int) -> range:
    return range(uint64(rules.inlet_starts[exchange, k]), uint64(rules.inlet_starts[exchange, k + 1]))


@inlined
def _await(world: World, k: int, call: int, now: float) -> None:
    rules, mailboxes, agents = world.rules, world.mailboxes, world.agents
    phase = agents.step[k] % len(rules.inbound)
    agents.began[k] = agents.latest[k] = now
    agents.missing[k] = 0
    for inlet in _inlets(rules, rules.exchange[call], k):
        mailbox = rules.inbound[phase, inlet]
        if mailbox < 0:
            continue
        if mailboxes.length[mailbox]:
            agents.latest[k] = max(agents.latest[k], mailboxes.arrivals[mailbox, 0])
        else:
            mailboxes.is_awaited[mailbox] = True
            agents.missing[k] += 1
    _plan_end(world, k)


@inlined
def _plan_end(world: World, k: int) -> None:
    agents = world.agents
    call = agents.call[k]
    deadline = agents.began[k] + world.rules.timeout
    end = deadline if agents.missing[k] else min(deadline, agents.latest[k])
    move(world.queue, k, end + world.table.overhead[call], world.rules.rank[call])


@inlined
def _receive(world: World, k: int, call: int, now: float) -> None:
    rules, mailboxes, agents, slots = world.rules, world.mailboxes, world.agents, world.slots
    exchange = rules.exchange[call]
    phase = agents.step[k] % len(rules.inbound)
    world.tallies.waited[k] += now - agents.began[k]
    for inlet in _inlets(rules, exchange, k):
        mailbox = rules.inbound[phase, inlet]
        if mailbox < 0:
            continue
        l = rules.senders[phase, inlet]
        mailboxes.is_awaited[mailbox] = False
        if mailboxes.length[mailbox] and mailboxes.arrivals[mailbox, 0] <= now:
            _drop_outdated(world, mailbox, exchange, l, now)
            slot = _pop(mailboxes, mailbox)
            slots.in_use[inlet] = slot + 1
            agents.wave[k] = max(agents.wave[k], slots.kept[exchange, l, slot])
            world.tallies.used[k] += 1
            world.tallies.ages[k] += now - slots.sent[exchange, l, slot]


@inlined
def _take_part(world: World, waves: Waves, k: int, call: int) -> int:
    """In its wave, the agent works out its step up to this call. Gives that wave's row."""
    row = world.agents.wave[k] - world.progress[FIRST_WAVE]
    waves.step[row, k] = world.agents.step[k]
    waves.reached[row, k] = call + 1
    for exchange in range(len(world.rules.inlet_starts)):
        for inlet in _inlets(world.rules, exchange, k):
            waves.use[row, inlet] = world.slots.in_use[inlet]
    return row


@inlined
def _finish_step(world: World, waves: Waves, k: int) -> None:
    rules, agents, slots = world.rules, world.agents, world.slots
    _take_part(world, waves, k, waves.calls)
    phase = agents.step[k] % len(rules.inbound)
    agents.step[k] += 1
    agents.wave[k] += 1
    for exchange in range(len(rules.inlet_starts)):
        for inlet in _inlets(rules, exchange, k):
            if slots.in_use[inlet]:
                place = exchange, rules.senders[phase, inlet], slots.in_use[inlet] - 1
                slots.users[place] -= 1
                slots.free[place] = max(slots.free[place], agents.wave[k])
                slots.in_use[inlet] = 0
    world.progress[WAVES] = max(world.progress[WAVES], agents.wave[k])
    world.tallies.steps[k] += 1
