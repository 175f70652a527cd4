"""Examples 11.2 to 11.7: the mean-square deviation."""

from typing import Any

import numpy as np

from adaptnet.analysis.display.figures import PALETTE, decibels
from adaptnet.book.bench import DISTRIBUTED, Bench, levels
from adaptnet.result import Result


def lms_level(problem: Any, p: np.ndarray, noise_variance: np.ndarray) -> Any:
    """Eq. 11.153 in dB, for white regressors. Eqs. 11.144-156 and 11.172-175 are its special cases."""
    cost, q = problem.cost, problem.mu * p
    return decibels(cost.dim / cost.h * (q**2 @ (noise_variance * cost.power)) / (q @ cost.power))


def degree_shares(problem: Any) -> np.ndarray:
    """The Perron vector of the averaging rule (eq. 11.150)."""
    n = 1 + problem.graph.links.sum(axis=0)
    return n / n.sum()


def plot_agents(result: Result, ax: Any) -> None:
    for name, colour, marker in zip(result.summary["strategies"], PALETTE, "osx+"):
        data = result.data.sel(strategy=name)
        agents = data.agent.astype(str)
        ax.plot(agents, decibels(data.agent_msd), marker, color=colour, label=name)
        ax.plot(agents, decibels(data.agent_msd_first_order), ":", color=colour)
    ax.set(xlabel="agent", ylabel="MSD (dB): measured, and first order (dotted)")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, fontsize=8, frameon=False)


def equalisation(bench: Bench) -> None:
    _, result = bench.run()
    curves, agents = bench.axes("The network, and each agent in steady state", panels=2)
    result.plot(curves)
    plot_agents(result, agents)
    bench.table(result)
    each = decibels(result.data.agent_msd.sel(strategy=DISTRIBUTED)).T
    bench.close("Every agent reaches the one level (11.140).", each, levels(result, "first_order"))
    central = levels(result, of=["centralized"])
    bench.close("A doubly stochastic A matches the centralized MSD.", levels(result), central)
    rates = [result.summary["strategies"][name]["rate"] for name in DISTRIBUTED]
    measured, predicted = [
        1 - np.array([rate[kind] for rate in rates], float) for kind in ("measured", "first_order")
    ]
    bench.close(
        "The error decays at the rate (11.141), compared as 1 - rate.",
        decibels(measured),
        decibels(predicted),
    )


def one_covariance(bench: Bench) -> None:
    (averaging, uneven), (metropolis, even) = bench.run(), bench.run("-metropolis")
    axes = bench.axes("Two combination rules on one graph", panels=2)
    for rule, result, ax in zip(("averaging", "metropolis"), (uneven, even), axes):
        result.plot(ax).set_title(rule)
        bench.table(result, f"table-{rule}")
    level = lms_level(averaging, degree_shares(averaging), averaging.cost.noise_variance)
    bench.close("The averaging rule reaches (11.151).", levels(uneven), level)
    level = lms_level(
        metropolis, np.full(metropolis.agents, 1 / metropolis.agents), metropolis.cost.noise_variance
    )
    bench.close("A doubly stochastic A reaches the centralized level (11.146).", levels(even), level)


def two_step_sizes(bench: Bench) -> None:
    (problem, small), (_, large) = bench.run(), bench.run("-larger-step")
    bench.network(problem, "figure-11.1")
    profiles = {
        "regressor power": problem.cost.power,
        "noise variance (dB)": decibels(problem.cost.noise_variance),
    }
    for ax, (label, values) in zip(bench.axes("The agents' data", "figure-11.2", 2), profiles.items()):
        ax.plot(problem.graph.labels.astype(str), values, "o-", color=PALETTE[0])
        ax.set(xlabel="agent", ylabel=label)
    bench.curves(small, "figure-11.3")
    bench.curves(large, "figure-11.4")
    bench.table(small, "table-smaller-step")
    bench.table(large, "table-11.1")
    level = lms_level(problem, degree_shares(problem), problem.cost.noise_variance)
    bench.close("At the smaller step size all three strategies come near (11.156).", levels(small), level)
    bench.larger_step(large, "msd")


def who_gains(bench: Bench) -> None:
    (problem, many), (_, two) = bench.run(), bench.run("-two-agents")
    for result, ax in zip((many, two), bench.axes("Each agent, together and alone", panels=2)):
        plot_agents(result, ax)
    bench.table(many)
    gain = levels(many, of=["non-cooperative"]) - levels(many)
    bench.close("Cooperation divides the average MSD by N (11.159).", gain, decibels(problem.agents))
    together, alone = decibels(two.data.agent_msd.sel(strategy=["atc", "non-cooperative"]))
    bench.report.tables["table-two-agents"] = {
        f"agent {k}": {"alone (dB)": alone[k], "with ATC (dB)": together[k]} for k in range(len(alone))
    }
    bench.claim(
        "The agent of noise variance 1 loses by cooperating.", "its gain in dB", (alone - together)[0]
    )
    bench.claim("The agent of noise variance 9 gains.", "its loss in dB", (together - alone)[-1])


def different_models(bench: Bench) -> None:
    problem, result = bench.run()
    bench.curves(result, "figure-8.5").set_ylabel("network MSD from the Pareto limit w* (dB)")
    bench.table(result)
    cost, p = problem.cost, degree_shares(problem)
    w_star = np.average(cost.model, axis=0, weights=problem.mu * p * cost.power)
    spread = np.sum(abs(cost.model - w_star) ** 2, axis=1)
    miss = np.sum(abs(result.data.w.mean(["trial", "agent"]).values - w_star) ** 2, axis=1)
    check = "squared distance of the mean iterate from it, less the MSD, in dB"
    bench.claim(
        "The network gathers at the Pareto limit (11.162).", check, decibels(miss) - levels(result), -10
    )
    level = lms_level(problem, p, cost.noise_variance + cost.power * spread)
    bench.close("The MSD is (11.175), with the enlarged noise (11.170).", levels(result), level)


def higher_order(bench: Bench) -> None:
    bench.beyond_first_order("msd", [0.04, 0.1, 0.3, 1])
