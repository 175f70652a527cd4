"""A plain simulator of agents with a timeout, which shares no code with adaptnet's schedule.

Each agent is a generator that yields its calls, and every message is an event. Times are whole nanoseconds.
"""

import heapq
import itertools
from collections import defaultdict

import numpy as np

PRESENCE, FAILURE, STRAGGLERS, BURST, LOSS = 1026, 1027, 1279, 1280, 1536
LOW = 2**32 - 1


def uniform(seed, stream, round, owner, other=0):
    """The first word of Philox4x32-10, over 2^32."""
    a, b, c, d = int(owner), 0, int(round), stream << 20
    low, high = seed & LOW, (seed >> 32) ^ other
    for _ in range(10):
        x, y = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = (y >> 32) ^ b ^ low, y & LOW, (x >> 32) ^ d ^ high, x & LOW
        low, high = (low + 0x9E3779B9) & LOW, (high + 0xBB67AE85) & LOW
    return a / 2**32


def combined(agent, x):
    heard = yield "exchange", x
    return sum(a * heard.get(l, x) for l, a in enumerate(agent.column) if a)


def atc(agent):
    psi = agent.w - agent.mu * (yield "gradient", agent.w)
    agent.w = yield from combined(agent, psi)


def cta(agent):
    psi = yield from combined(agent, agent.w)
    agent.w = psi - agent.mu * (yield "gradient", psi)


def twice(agent):
    """`general` with A1 = A2 = A. Its second exchange is with nobody."""
    phi = yield from combined(agent, agent.w)
    yield "exchange with nobody", phi
    agent.w = yield from combined(agent, phi - agent.mu * (yield "gradient", phi))


def gradient_tracking(agent):
    gradient = yield "gradient", agent.w
    y = agent.z + gradient
    w = (yield from combined(agent, agent.w)) - agent.mu * y
    agent.z = (yield from combined(agent, y)) - gradient
    agent.w = w


def robust_tracking(agent):
    gradient = yield "gradient", agent.w
    y = agent.z + gradient
    agent.total = agent.total + y
    totals = (yield "exchange", agent.total) | {agent.k: agent.total}
    agent.z = sum((total - agent.heard[l]) * agent.shares[l] for l, total in totals.items()) - gradient
    agent.heard |= totals
    agent.w = yield from combined(agent, agent.w - agent.mu * y)


class Agent:
    def __init__(self, k, w, mu, shares):
        self.k, self.w, self.first_mu, self.shares = k, w, mu, shares
        self.z = self.total = 0 * w
        self.heard = defaultdict(float)
        self.step = self.steps = self.waited = 0
        self.ages = []
        self.inbox = defaultdict(
            dict
        )  # by exchange and sender: the newest unused value, and when it was sent
        self.waiting = None


class Simulator:
    """`gradient(k, step, w)` gives the data. Per-link settings are matrices [sender, receiver]."""

    def __init__(self, step, phases, gradient, initial, mu, seed, round, decay=None, **settings):
        self.step, self.phases, self.gradient, self.seed, self.round = step, phases, gradient, seed, round
        self.decay = decay or (lambda step: 1)
        vars(self).update(settings)
        shares = 1 / np.count_nonzero(phases[0] + np.eye(len(mu)), axis=1)
        self.agents = [Agent(k, initial[k], mu[k], shares) for k in range(len(mu))]
        self.free = defaultdict(int)
        self.is_down = {}
        self.sent = self.delivered = 0
        self.queue, self.numbers = [], itertools.count()
        for agent in self.agents:
            self.at(0, 0, agent.k, self.begin, agent)

    def at(self, time, rank, k, *action):
        heapq.heappush(self.queue, (time, rank, k, next(self.numbers), action))

    def run(self, until):
        while self.queue and self.queue[0][0] <= until:
            self.now, *_, (action, *arguments) = heapq.heappop(self.queue)
            action(*arguments)
        return np.array([agent.w for agent in self.agents])

    def absences(self, k, round):
        return [stop for start, stop, absent, _ in self.events if k in absent and start <= round < stop]

    def begin(self, agent):
        agent.round = self.now // self.round
        if stops := self.absences(agent.k, agent.round):
            self.at(stops[0] * self.round, 0, agent.k, self.begin, agent)
        elif uniform(self.seed, PRESENCE, agent.step, agent.k) >= self.participation:
            agent.step += 1
            self.at(self.now + self.compute[agent.k], 0, agent.k, self.begin, agent)
        else:
            agent.A = self.phases[agent.step % len(self.phases)]
            agent.column = agent.A[:, agent.k]
            agent.mu = agent.first_mu * self.decay(agent.step)
            agent.calls = self.step(agent)
            agent.exchange = -1
            self.go_on(agent, None)

    def go_on(self, agent, answer):
        try:
            call, x = agent.calls.send(answer)
        except StopIteration:
            agent.step += 1
            agent.steps += 1
            return self.begin(agent)
        k = agent.k
        if call == "gradient":
            straggles = uniform(self.seed, STRAGGLERS, agent.step, k) < self.straggler_chance
            done = self.now + self.compute[k] * (10 if straggles else 1)
            return self.at(done, 0, k, self.go_on, agent, self.gradient(k, agent.step, x))
        agent.exchange += 1
        others = [l for l in range(len(self.agents)) if l != k and call == "exchange"]
        self.send(agent, [to for to in others if agent.A[k, to]], x)
        agent.waiting = token = (self.now, [l for l in others if agent.A[l, k]], object())
        self.at(self.now + self.timeout, self.ranks[agent.exchange], k, self.stop_waiting, agent, token)
        return self.check(agent)

    def send(self, agent, receivers, x):
        l, exchange = agent.k, agent.exchange
        cut = {pair for start, stop, _, pairs in self.events if start <= agent.round < stop for pair in pairs}
        receivers = [k for k in receivers if self.free[exchange, l, k] <= self.now and (l, k) not in cut]
        self.free["up", l] = max(self.free["up", l], self.now) + len(receivers) * self.upload
        for k in receivers:
            self.free[l, k] = max(self.free[l, k], self.now) + self.transfer
            self.free["down", k] = max(self.free["down", k], self.now) + self.download
            through = max(self.free["up", l], self.free[l, k], self.free["down", k])
            self.free[exchange, l, k] = through
            self.sent += 1
            if not self.is_lost(agent, k):
                self.delivered += 1
                self.at(through + self.latency[l, k], -1, k, self.arrive, k, exchange, l, (x, self.now))

    def is_lost(self, agent, k):
        l, exchange = agent.k, agent.exchange
        link = exchange, l, k
        if (
            link not in self.is_down
            or uniform(self.seed, BURST + exchange, agent.step, k, l + 1) < self.renewal
        ):
            self.is_down[link] = uniform(self.seed, LOSS + exchange, agent.step, k, l + 1) < self.drop
        has_failed = uniform(self.seed, FAILURE, agent.round, min(l, k), max(l, k) + 1) < self.failure
        return self.is_down[link] or has_failed or self.absences(k, agent.round)

    def arrive(self, k, exchange, l, message):
        self.agents[k].inbox[exchange][l] = message
        self.check(self.agents[k])

    def check(self, agent):
        if agent.waiting and agent.inbox[agent.exchange].keys() >= set(agent.waiting[1]):
            self.at(self.now, self.ranks[agent.exchange], agent.k, self.stop_waiting, agent, agent.waiting)

    def stop_waiting(self, agent, token):
        if agent.waiting is not token:
            return
        agent.waiting = None
        began, senders, _ = token
        inbox = agent.inbox[agent.exchange]
        heard = {l: inbox.pop(l) for l in senders if l in inbox}
        agent.waited += self.now - began
        agent.ages += [self.now - sent for _, sent in heard.values()]
        self.go_on(agent, {l: x for l, (x, _) in heard.items()})


# At one instant, an exchange ends after those that come before it since the last gradient.
STEPS = {
    "atc": (atc, [1]),
    "cta": (cta, [1]),
    "general": (twice, [2, 3, 1]),
    "gradient-tracking": (gradient_tracking, [1, 2]),
    "robust-tracking": (robust_tracking, [1, 2]),
}
