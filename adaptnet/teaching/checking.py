"""Runs a user's own agent for ATC, and names its mistake."""

import reprlib
from typing import Any

import numpy as np

from adaptnet.agents.agent_setup import AgentSetup
from adaptnet.errors import InputError, RunError, require
from adaptnet.experiment.settings.experiment import Experiment
from adaptnet.live.run import Live
from adaptnet.orchestrator.placement import Local
from adaptnet.teaching.setups import agent_setups, private_ray

ROUNDS = 5
# A is not symmetric, so a transpose shows. With so many entries, an iterate tells which messages went into it.
EXPERIMENT: dict[str, Any] = dict(
    network=dict(graph="path", agents=4, rule="averaging"),
    cost=dict(dim=40),
    initial=dict(normal=1),
    trials=1,
)
EARLY = "Without a barrier, a quick neighbour's next message can come before a slow one's."


def check_agent(agent: Any, barrier: bool = False) -> None:
    """Run a class of yours as four Ray actors, and raise InputError unless their iterates are those of ATC.

    Each is made as `agent(setup, addresses)`, and its `step(round)` returns the next iterate. With a `barrier`,
    no agent begins a round until all have ended the last.
    """
    from adaptnet.orchestrator.ray.own_actors import Stalled, stepped

    require(hasattr(agent, "step"), "agent", agent, "Give a class with a method step(self, round).")
    experiment = Experiment(**EXPERIMENT)
    setups = agent_setups(experiment)
    try:
        with private_ray(len(setups)) as addresses:
            answers = stepped(agent, [(setup, addresses) for setup in setups], ROUNDS, barrier)
    except Stalled as stall:
        raise InputError(_deadlock(stall.round, stall.actors, barrier)) from None
    except RunError as error:
        hint = f" {EARLY}" if "KeyError" in str(error) and not barrier else ""
        raise InputError(f"Your agent raised {error}.{hint}") from None
    for answer in (answer for row in answers for answer in row):
        if np.shape(answer) != setups[0].initial.shape:
            raise InputError(
                f"step returned {reprlib.repr(answer)}. It must return the next iterate, a vector."
            )
    w = np.array([[setup.initial for setup in setups], *answers], float)
    with Live(experiment, Local()) as live:
        for round in range(ROUNDS):
            is_right = np.isclose(w[round + 1], live.step().w()).all(axis=1)
            if not is_right.all():
                k = int(is_right.argmin())
                raise InputError(f"Agent {k} is wrong in round {round}. {_mistake(setups, w, round, k)}")


def _deadlock(round: int, agents: list[int], barrier: bool) -> str:
    hint = "" if barrier else f" {EARLY} Keep it for its own round, or you will wait for it in vain."
    return (
        f"Deadlock: in round {round}, the agents {agents} wait for messages that do not come. Send to every "
        f"receiver before you receive, and expect one message from each sender.{hint}"
    )


def _mistake(setups: list[AgentSetup], w: np.ndarray, round: int, k: int) -> str:
    """From the user's iterates (round, agent, dim), which were all right before this round."""
    if not np.isfinite(w).all():
        return "Some iterates are not finite."
    steps = np.array([[one.mu * one.gradient(w[i, one.id], i) for one in setups] for i in range(ROUNDS)])
    psi = w[:-1] - steps
    A = np.array([[one.weights.get(l, 0) for one in setups] for l in range(len(setups))])
    mine, a = w[round + 1, k], A[:, k]
    whole_rounds = {
        "It combines the old iterates, which is consensus. ATC sends psi.": a @ w[round] - steps[round, k],
        "It sends w, but ATC sends psi = w - mu gradient.": a @ w[round] - a[k] * steps[round, k],
        "It steps up the gradient. Check the sign.": a @ (w[round] + steps[round]),
        "It started from its first iterate again. Keep the new one on self.": a @ _first_steps(setups, round),
    }
    for mistake, iterate in whole_rounds.items():
        if np.allclose(mine, iterate):
            return mistake
    messages = psi.reshape(-1, len(mine)).T
    shares = np.linalg.lstsq(messages, mine)[0]
    if not np.allclose(messages @ shares, mine):
        return "Its iterate is no weighted sum of the messages psi = w - mu gradient(w, round)."
    return _misused(shares.reshape(psi.shape[:2]).round(6), A, round, k)


def _first_steps(setups: list[AgentSetup], round: int) -> np.ndarray:
    return np.array([one.initial - one.mu * one.gradient(one.initial, round) for one in setups])


def _misused(shares: np.ndarray, A: np.ndarray, round: int, k: int) -> str:
    """`shares` (round, sender) are the weights that agent k really gave each message."""
    for other, sender in np.argwhere(shares):
        if other != round:
            return (
                f"It used a message from the wrong round: agent {sender}'s of round {other}. "
                "Tag each message with its round, and keep an early one in a mailbox."
            )
    used = shares[round]
    is_other = np.arange(len(A)) != k
    if np.allclose(used[is_other], A[k, is_other], atol=1e-5):
        return (
            "A transpose is missing: it used the weights that its neighbours give it. "
            "The receiver weighs each message, by its own weights[sender]."
        )
    if not used[k]:
        return "It left out its own psi, which has a weight too."
    return (
        f"It gave the agents the weights {used.round(3).tolist()}, in place of {A[:, k].round(3).tolist()}."
    )
