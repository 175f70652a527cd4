"""The checks of the exercises. Each compares an answer with the simulator, and names the likely slip."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import networkx as nx
import numpy as np

import adaptnet as an

BLANK = "the blank is still there. Replace each `...` with your code, and run both cells again."


class NotYet(Exception):
    """What to tell the student."""


def check(verify: Callable[[Any], None]) -> Callable[[Any], bool]:
    """Print the verdict in place of a traceback, so that the rest of the notebook still runs."""

    @wraps(verify)
    def checked(answer: Any) -> bool:
        try:
            verify(answer)
        except NotYet as hint:
            print(f"Not yet: {hint}")
        except Exception as error:
            is_blank = "ellipsis" in str(error).lower()
            print(f"Not yet: {BLANK if is_blank else f'your code raised {type(error).__name__}: {error}'}")
        else:
            print("Correct. Well done!")
            return True
        return False

    return checked


def compare(answer: Any, expected: Any, slips: dict[str, Any], otherwise: str) -> None:
    """`slips` maps a hint to the answer that its mistake gives."""
    if answer is ...:
        raise NotYet(BLANK)
    if answer is None:
        raise NotYet("your function returns nothing. Is a `return` missing?")
    if np.shape(answer) != np.shape(expected):
        raise NotYet(f"your answer has the shape {np.shape(answer)}, and should have {np.shape(expected)}.")
    if not np.allclose(answer, expected, rtol=1e-3, atol=1e-9):
        hints = (hint for hint, wrong in slips.items() if np.allclose(answer, wrong, rtol=1e-3, atol=1e-9))
        raise NotYet(next(hints, otherwise))


def weights_of(network: an.Network) -> np.ndarray:
    """The combination matrix that the simulator uses."""
    data = an.predict(an.Experiment(network=network)).data
    A = np.zeros((data.sizes["agent"],) * 2)
    A[data.sender, data.receiver] = data.weight
    return A


@check
def check_atc_round(atc_round: Callable[..., Any]) -> None:
    network = an.Network("star", agents=4, rule="averaging")  # not symmetric, so a transpose shows
    with an.Live(an.Experiment(network=network, cost=an.LeastSquares(dim=3), mu=0.1), an.Local()) as live:
        live.step(5)
        views, A = [live.agent(k) for k in live.agents], weights_of(network)
    W, G = np.array([one.before for one in views]), np.array([one.gradients[0] for one in views])
    slips = {
        "each agent adapts, but nobody combines. Mix the rows of psi with A.": W - 0.1 * G,
        "nearly! Agent k uses column k of A, and you have used row k. Transpose it.": A @ (W - 0.1 * G),
        "you combine the old iterates, which is consensus. ATC combines psi.": A.T @ W - 0.1 * G,
        "you step up the gradient. Check the sign.": A.T @ (W + 0.1 * G),
    }
    hint = "first psi = W - mu G. Then row k of the answer is the sum over l of A[l, k] psi[l]."
    compare(atc_round(W.copy(), G.copy(), A.copy(), 0.1), [one.w for one in views], slips, hint)


@check
def check_next_iterate(next_iterate: Callable[..., Any]) -> None:
    with an.Live(
        an.Experiment(network=an.Network("path", agents=4, rule="relative-degree")), an.Local()
    ) as live:
        view = live.step(5).agent(1)
    heard = sum(view.weights[sender] * value for sender, value in view.inbox.items())
    slips = {
        "the neighbours' part is right, but an agent also gives weight to what it sent itself.": heard,
        "that is a plain mean, but the weights differ.": np.mean([view.sent, *view.inbox.values()], axis=0),
    }
    answer = next_iterate(view.agent, view.sent, view.inbox, view.weights)
    compare(answer, view.w, slips, "multiply each value by its sender's weight, and add them all up.")


@check
def check_consensus_limit(consensus_limit: Callable[..., Any]) -> None:
    for network, power in [(an.Network("ring", agents=6), 1.0), (an.Network("path", agents=5), 3.0)]:
        cost, A, h = an.LeastSquares(dim=2, regressor_power=power), weights_of(network), 2 * power
        summary = an.predict(an.Experiment(network=network, cost=cost, strategies=["consensus"])).summary
        slips = {
            "that is the limit of diffusion. Which eigenvalue of A is nearest to -1?": 2 / h,
            "that is the limit on mu h. Divide by h.": 1 + np.linalg.eigvalsh(A).min(),
        }
        expected = summary["strategies"]["consensus"]["largest_stable_mu"]["mean"]
        compare(consensus_limit(A, h), expected, slips, "solve alpha - mu h > -1 for the smallest alpha.")


@check
def check_metropolis(metropolis: Callable[..., Any]) -> None:
    graph = nx.lollipop_graph(4, 2)
    links, A = nx.to_numpy_array(graph), weights_of(an.Network(graph, rule="metropolis"))
    degrees = links.sum(axis=0)
    without_self = links / np.maximum.outer(degrees, degrees)
    slips = {
        "the links' weights are right. Now give each agent what its column lacks of 1.": A * links,
        "n_k counts agent k itself too.": without_self + np.diag(1 - without_self.sum(axis=0)),
    }
    compare(metropolis(links.copy()), A, slips, "a link gets 1 / max(n_k, n_l), and columns sum to 1.")


@check
def check_two_hops(strategy: type[an.Strategy]) -> None:
    network = an.Network("path", agents=5)
    A = weights_of(network)
    strategies = [strategy(), an.General(A2=A @ A), an.ATC(), an.General(A1=A, A2=A), an.NonCooperative()]
    experiment = an.Experiment(network=network, strategies=strategies, trials=1, rounds=10)
    with an.Live(experiment, an.Local()) as live:
        answer, expected, once, around, alone = map(live.step(10).w, live.strategies)
    slips = {
        "that combines once, which is ATC. Pass the result to agent.combine again.": once,
        "you combine before and after adapting. Do both combinations afterwards.": around,
        "nobody talks yet. agent.combine(x) sends x, and returns the weighted sum.": alone,
    }
    compare(answer, expected, slips, "adapt as ATC does, combine psi, and then combine the result.")


def check_actor(agent: Any, barrier: bool) -> None:
    try:
        an.check_agent(agent, barrier)
    except an.InputError as mistake:
        is_blank = "ellipsis" in str(mistake).lower()
        raise NotYet(BLANK if is_blank else str(mistake)) from None


check_with_barrier = check(partial(check_actor, barrier=True))
check_without_barrier = check(partial(check_actor, barrier=False))


@check
def check_robust_mean(trimmed_mean: Callable[..., Any]) -> None:
    experiment = an.Experiment(
        network=an.Network("complete", agents=7),
        attack=an.Attack(agents=[3], kind="constant", size=50),
        strategies=[an.ATC(combiner=dict(name="trimmed-mean", trim=2))],
    )
    with an.Live(experiment, an.Local()) as live:
        view = live.step(3).agent(0)
    values = np.array([view.sent, *view.inbox.values()])
    slips = {
        "that is the plain mean, which the liar drags away.": values.mean(axis=0),
        "you drop the first and the last rows. Sort each column first.": values[2:-2].mean(axis=0),
        "you sort each row. Sort each column, with axis=0.": np.sort(values)[2:-2].mean(axis=0),
        "drop the least too: you cannot know on which side a liar lies.": np.sort(values, 0)[:-2].mean(
            axis=0
        ),
    }
    compare(
        trimmed_mean(values.copy(), 2), view.w, slips, "sort each column, cut both ends, and take the mean."
    )
