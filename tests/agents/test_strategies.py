"""The simulated recursions, against the book's equations written out with dense matrices."""

import subprocess
import sys

import numpy as np
import oracle
import pytest
from cases import LECTURE, from_oracle, run_local, small, stages

import adaptnet as an
from adaptnet.experiment.problem import resolve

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


def test_an_actor_imports_nothing_heavy():
    modules = "adaptnet.orchestrator.ray.host_actor, adaptnet.agents.host, adaptnet.agents.strategies.book"
    heavy = "{'pandas', 'xarray', 'networkx', 'matplotlib', 'pydantic'}"
    code = f"import sys, {modules}; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
