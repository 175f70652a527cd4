"""A student's agent, on real Ray actors and sockets: the right one passes, and each usual mistake is named."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from cases import run_local, small

import adaptnet as an

MANUAL = (Path(__file__).parents[1] / "docs/own-agent.md").read_text()
SOURCE = re.search(r"```python\n(from collections.*?)```", MANUAL, re.DOTALL)[1]
TAGS_IGNORED = "self.mailbox[sent_in][sender]", "self.mailbox[round][sender]"
IN_ORDER_OF_ARRIVAL = (
    "while len(self.mailbox[round]) < len(setup.senders):",
    "for _ in setup.senders:",
    *TAGS_IGNORED,
    "= np.array(values)",
    "= np.array(values) + self.mailbox[round].get(sender, 0)",
)


def agent_with(*changes):
    source, names = SOURCE, {"__name__": "__main__"}
    for old, new in zip(changes[::2], changes[1::2]):
        assert old in source
        source = source.replace(old, new)
    exec(source, names)
    return names["Agent"]


def test_a_barrier_makes_up_for_round_tags(shared_ray):
    an.check_agent(agent_with())
    an.check_agent(agent_with(*IN_ORDER_OF_ARRIVAL), barrier=True)
    with pytest.raises(an.InputError, match=r"Agent 1 is wrong.* wrong round: agent 2's"):
        an.check_agent(agent_with(*IN_ORDER_OF_ARRIVAL))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        (
            (
                "psi.tolist()",
                "(setup.weights[receiver] * psi).tolist()",
                "setup.weights[sender] * value",
                "(setup.weights[sender] if sender == setup.id else 1) * value",
            ),
            "transpose",
        ),
        (
            ("< len(setup.senders)", "< len(setup.weights)"),
            r"Deadlock: in round 0, the agents \[0, 1, 2, 3\]",
        ),
        ((" | {setup.id: psi}", ""), "its own psi"),
        (("self.w - setup.mu", "self.w + setup.mu"), "sign"),
        (("return self.w", "self.w"), "return"),
        (("setup.mu", "setup.step"), "AttributeError.*step"),
    ],
)
def test_a_mistake_is_named(changes, named, shared_ray):
    with pytest.raises(an.InputError, match=named):
        an.check_agent(agent_with(*changes))


X = np.random.default_rng(0).normal(size=(50, 3))


@pytest.mark.parametrize(
    "changes",
    [
        dict(network=dict(graph="erdos-renyi", agents=6, directed=True), initial=dict(normal=1)),
        dict(cost=dict(dim=3, complex=True)),
        dict(cost=dict(dim=3, regressors=dict(ar=0.5))),
        dict(cost=dict(rho=0.1), data=an.Data(X, X.sum(1), batch=2)),
    ],
)
def test_the_setups_give_the_iterates_of_a_run(changes):
    experiment = small(theory=False, **changes)
    setups = pickle.loads(pickle.dumps(an.agent_setups(experiment, trial=1)))
    setups[0].gradient(setups[0].initial, 9)  # rounds may be asked for in any order
    w = [one.initial for one in setups]
    for round in range(40):
        psi = [w[one.id] - one.mu * one.gradient(w[one.id], round) for one in setups]
        w = [sum(a * psi[l] for l, a in one.weights.items()) for one in setups]
    np.testing.assert_allclose(w, run_local(experiment).data.w[0, 1], atol=1e-13)
    links = {(l, one.id) for one in setups for l in one.senders}
    assert links == {(one.id, k) for one in setups for k in one.receivers}


def test_the_data_give_the_gradient_and_what_a_setup_cannot_say_is_refused():
    setup = an.agent_setups(small())[2]
    u, d = setup.data(5)
    np.testing.assert_allclose(setup.gradient(np.ones(3), 5), -2 * u * (d - u.sum()))
    with pytest.raises(an.InputError, match="perfect links"):
        an.agent_setups(small(links=dict(drop=0.1)))
