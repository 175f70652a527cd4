"""The simulated recursions, against the book's equations written out with dense matrices."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import oracle
import pytest
from cases import ALL_IMPAIRMENTS, LECTURE, from_oracle, run_local, small, stages
from hypothesis import given
from hypothesis import strategies as st

import adaptnet as an
from adaptnet.agents.compiler import tape
from adaptnet.agents.host import Host
from adaptnet.experiment.plan import Plan, Recording
from adaptnet.experiment.problem import resolve
from adaptnet.orchestrator.partition.blocks import split

EVERY = [*LECTURE, "non-cooperative", "centralized", an.General("A", "A", "A")]


def by_the_book(experiment, A1, Ao, A2):
    problem = resolve(experiment)
    data = problem.cost.stream(experiment.seed, np.arange(problem.agents), range(experiment.trials))
    u, d = data.sample.u[0], data.sample.d[0]
    w = np.zeros_like(u)
    for i in range(experiment.rounds):
        data.draw(i, 0)
        phi = np.einsum("lk,lmt->kmt", A1, w)
        gain = 2 / problem.cost.h * problem.mu[:, None] * (d - (u * phi).sum(1))
        w = np.einsum("lk,lmt->kmt", A2, np.einsum("lk,lmt->kmt", Ao, phi) + u.conj() * gain[:, None])
    return w.transpose(2, 0, 1)


@pytest.mark.parametrize("h", [1, 2])
@pytest.mark.parametrize("name", [*LECTURE, "non-cooperative", "centralized", "general"])
def test_each_strategy_follows_its_equation(name, h):
    net = oracle.random_net(np.random.default_rng(h), h, N=4, M=3)
    I, A = np.eye(4), net.A1 @ net.Ao @ net.A2
    special = {
        "general": dict(A1=net.A1, Ao=net.Ao, A2=net.A2),
        "non-cooperative": stages("atc", I),
        "centralized": stages("atc", np.full((4, 4), 1 / 4)),
    }
    experiment = from_oracle(
        net, trials=3, rounds=30, **({} if name == "general" else {"strategies": [name]})
    )
    expected = by_the_book(experiment, **special.get(name) or stages(name, A))
    np.testing.assert_allclose(run_local(experiment).data.w[0], expected, atol=1e-13)


@pytest.mark.parametrize("h", [1, 2])
def test_the_data_have_the_stated_moments(h):
    net, count = oracle.random_net(np.random.default_rng(3), h, N=2, M=3), 200_000
    data = resolve(from_oracle(net)).cost.stream(0, np.arange(2), range(count))
    data.draw(0, 0)
    u = data.sample.u[0]
    v = data.sample.d[0] - np.einsum("kmt,km->kt", u, net.wo)
    tolerance = 5 * np.sqrt(2 / count) * abs(net.R).max()
    np.testing.assert_allclose(u.conj() @ u.swapaxes(1, 2) / count, net.R, atol=tolerance)
    np.testing.assert_allclose(np.mean(abs(v) ** 2, 1), net.s2v, rtol=5 * np.sqrt(2 / count))
    if h == 2:  # circular
        np.testing.assert_allclose(u @ u.swapaxes(1, 2) / count, 0, atol=tolerance)


def test_one_agent_alone_is_plain_lms():
    experiment = small(network=an.Network("ring", agents=1), strategies=EVERY)
    lms = by_the_book(experiment, *np.ones((3, 1, 1)))
    for w in run_local(experiment).data.w:
        np.testing.assert_allclose(w, lms, atol=1e-14)


class Momentum(an.Strategy):
    """Has a second state, hands one on unchanged, and scales twice."""

    def init(self, agent, w):
        return dict(w=w, previous=w)

    def step(self, agent, w, previous):
        psi = w + 0.3 * (w - previous) - 0.7 * (agent.mu * agent.gradient(w))
        return dict(w=(psi + agent.combine(-psi * -1)) / 2, previous=w)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("links", [{}, ALL_IMPAIRMENTS])
def test_a_recorded_step_gives_the_bits_of_the_step_as_written(links, is_complex, monkeypatch):
    cost = an.LeastSquares(dim=3, complex=is_complex)
    experiment = small(strategies=[*EVERY, Momentum()], cost=cost, links=links, mu={"uniform": [0.01, 0.02]})
    tapes, record = [], tape.record
    monkeypatch.setattr(tape, "record", lambda *arguments: tapes.append(record(*arguments)) or tapes[-1])
    played = run_local(experiment).data
    assert tapes and all(tapes)
    monkeypatch.setattr(tape, "record", lambda *arguments: None)
    written = run_local(experiment).data
    np.testing.assert_array_equal(played.w, written.w)
    np.testing.assert_array_equal(played.msd, written.msd)


def test_an_actor_imports_nothing_heavy():
    modules = "adaptnet.orchestrator.ray.host_actor, adaptnet.agents.host, adaptnet.agents.strategies.book"
    heavy = "{'pandas', 'xarray', 'networkx', 'matplotlib', 'pydantic'}"
    code = f"import sys, {modules}; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@dataclass
class Program(an.Strategy):
    """Any straight line of operations on three states."""

    lines: list
    results: tuple

    def init(self, agent, w):
        return dict(w=w, a=w + 1, b=w - 2)

    def step(self, agent, w, a, b):
        values = [w, a, b, agent.gradient(w)]
        for operation, i, j in self.lines:
            x, y = values[-1 - i % len(values)], values[-1 - j % len(values)]
            lazily = [
                lambda x=x, y=y: 0.3 * x - y,
                lambda x=x: agent.mu * x,
                lambda x=x: agent.combine(x),
                lambda x=x, j=j: agent.gradient(x, j % 2),
            ]
            values.append(lazily[operation]())
        return {name: values[-1 - i % len(values)] for name, i in zip("wab", self.results)}


indices = st.integers(0, 6)


@given(
    st.lists(st.tuples(st.integers(0, 3), indices, indices), max_size=8),
    st.tuples(indices, indices, indices),
    st.booleans(),
)
def test_any_program_gives_the_same_bits_from_its_tape(lines, results, has_absences):
    links = dict(participation=0.7) if has_absences else {}
    problem = resolve(small(strategies=[Program(lines, results), "cta"], links=links))
    (block,) = split(problem, Plan(Recording.of(5), np.zeros((2, 1, 3))), 1)
    played, written = Host(block), Host(block)
    assert played.executor
    written.executor = None
    np.testing.assert_array_equal(played.advance(5), written.advance(5))
    np.testing.assert_equal(played.states, written.states)
