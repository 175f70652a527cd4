"""Examples 11.2 to 11.7: the mean-square deviation."""

from typing import Any

import numpy as np

from adaptnet.book.runner import DISTRIBUTED, ExampleRunner, levels
from adaptnet.display.figures.book import agent_levels, agent_profile
from adaptnet.display.figures.style import decibels


def lms_level(problem: Any, p: np.ndarray, noise_variance: np.ndarray) -> Any:
    """Eq. 11.153 in dB, for white regressors. Eqs. 11.144-156 and 11.172-175 are its special cases."""
    cost = problem.cost
    q = problem.mu * p
    return decibels(cost.dim / cost.h * (q**2 @ (noise_variance * cost.power)) / (q @ cost.power))


def degree_shares(problem: Any) -> np.ndarray:
    """The Perron vector of the averaging rule (eq. 11.150)."""
    n = 1 + problem.graph.links.sum(axis=0)
    return n / n.sum()


def equalisation(runner: ExampleRunner) -> None:
    _, result = runner.run()
    curves, agents = runner.axes("The network, and each agent in steady state", panels=2)
    result.plot(curves)
    agent_levels(result.data, agents)
    runner.table(result)
    each = decibels(result.data.agent_msd.sel(strategy=DISTRIBUTED)).T
    runner.close("Every agent reaches the one level (11.140).", each, levels(result, "first_order"))
    central = levels(result, of=["centralized"])
    runner.close("A doubly stochastic A matches the centralized MSD.", levels(result), central)
    rates = [result.summary["strategies"][name]["rate"] for name in DISTRIBUTED]
    measured = 1 - np.array([rate["measured"] for rate in rates], float)
    predicted = 1 - np.array([rate["first_order"] for rate in rates], float)
    runner.close(
        "The error decays at the rate (11.141), compared as 1 - rate.",
        decibels(measured),
        decibels(predicted),
    )


def one_covariance(runner: ExampleRunner) -> None:
    averaging, uneven = runner.run()
    metropolis, even = runner.run("-metropolis")
    axes = runner.axes("Two combination rules on one graph", panels=2)
    for rule, result, ax in zip(("averaging", "metropolis"), (uneven, even), axes):
        result.plot(ax).set_title(rule)
        runner.table(result, f"table-{rule}")
    level = lms_level(averaging, degree_shares(averaging), averaging.cost.noise_variance)
    runner.close("The averaging rule reaches (11.151).", levels(uneven), level)
    level = lms_level(
        metropolis, np.full(metropolis.agents, 1 / metropolis.agents), metropolis.cost.noise_variance
    )
    runner.close("A doubly stochastic A reaches the centralized level (11.146).", levels(even), level)


def two_step_sizes(runner: ExampleRunner) -> None:
    problem, small = runner.run()
    _, large = runner.run("-larger-step")
    runner.network(problem, "figure-11.1")
    profiles = {
        "regressor power": problem.cost.power,
        "noise variance (dB)": decibels(problem.cost.noise_variance),
    }
    for ax, (label, values) in zip(runner.axes("The agents' data", "figure-11.2", 2), profiles.items()):
        agent_profile(problem.graph.labels, values, label, ax)
    runner.curves(small, "figure-11.3")
    runner.curves(large, "figure-11.4")
    runner.table(small, "table-smaller-step")
    runner.table(large, "table-11.1")
    level = lms_level(problem, degree_shares(problem), problem.cost.noise_variance)
    runner.close("At the smaller step size all three strategies come near (11.156).", levels(small), level)
    runner.larger_step(large, "msd")


def who_gains(runner: ExampleRunner) -> None:
    problem, many = runner.run()
    _, two = runner.run("-two-agents")
    for result, ax in zip((many, two), runner.axes("Each agent, together and alone", panels=2)):
        agent_levels(result.data, ax)
    runner.table(many)
    gain = levels(many, of=["non-cooperative"]) - levels(many)
    runner.close("Cooperation divides the average MSD by N (11.159).", gain, decibels(problem.agents))
    together, alone = decibels(two.data.agent_msd.sel(strategy=["atc", "non-cooperative"]))
    runner.report.tables["table-two-agents"] = {
        f"agent {k}": {"alone (dB)": alone[k], "with ATC (dB)": together[k]} for k in range(len(alone))
    }
    runner.claim(
        "The agent of noise variance 1 loses by cooperating.", "its gain in dB", (alone - together)[0]
    )
    runner.claim("The agent of noise variance 9 gains.", "its loss in dB", (together - alone)[-1])


def different_models(runner: ExampleRunner) -> None:
    problem, result = runner.run()
    runner.curves(result, "figure-8.5").set_ylabel("network MSD from the Pareto limit w* (dB)")
    runner.table(result)
    cost = problem.cost
    p = degree_shares(problem)
    w_star = np.average(cost.model, axis=0, weights=problem.mu * p * cost.power)
    spread = np.sum(abs(cost.model - w_star) ** 2, axis=1)
    miss = np.sum(abs(result.data.w.mean(["trial", "agent"]).values - w_star) ** 2, axis=1)
    check = "squared distance of the mean iterate from it, less the MSD, in dB"
    runner.claim(
        "The network gathers at the Pareto limit (11.162).", check, decibels(miss) - levels(result), -10
    )
    level = lms_level(problem, p, cost.noise_variance + cost.power * spread)
    runner.close("The MSD is (11.175), with the enlarged noise (11.170).", levels(result), level)


def higher_order(runner: ExampleRunner) -> None:
    runner.beyond_first_order("msd", [0.04, 0.1, 0.3, 1])
