"""Examples 11.8 to 11.10: the excess risk."""

from adaptnet.book.runner import DISTRIBUTED, ExampleRunner, levels
from adaptnet.display.figures.style import decibels


def least_squares(runner: ExampleRunner) -> None:
    problem, result = runner.run()
    runner.curves(result, metric="er")
    runner.table(result, metric="er")
    cost = problem.cost
    q = problem.mu * problem.perron
    trace_Rs = (2 / cost.h) ** 2 * cost.dim * cost.noise_variance * cost.power
    level = decibels(cost.h / 4 * (q**2 @ trace_Rs) / q.sum())
    each = decibels(result.data.agent_er.sel(strategy=DISTRIBUTED))
    runner.close("Under consensus and diffusion every agent's excess risk is (11.195).", each, level)


def logistic(runner: ExampleRunner) -> None:
    problem, small = runner.run()
    _, large = runner.run("-larger-step")
    runner.network(problem, "figure-11.5")
    runner.curves(small, "figure-11.6", "er")
    runner.curves(large, "figure-11.7", "er")
    runner.table(small, "table-smaller-step", "er")
    runner.table(large, "table-larger-step", "er")
    claim = "At the smaller step size all three strategies come near (11.209)."
    runner.close(claim, levels(small, "measured", "er"), levels(small, "first_order", "er"))
    runner.larger_step(large, "er")


def higher_order(runner: ExampleRunner) -> None:
    runner.beyond_first_order("er", [0.1, 0.3, 1])
