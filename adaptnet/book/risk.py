"""Examples 11.8 to 11.10: the excess risk."""

from adaptnet.analysis.display.figures import decibels
from adaptnet.book.bench import DISTRIBUTED, Bench, levels


def least_squares(bench: Bench) -> None:
    problem, result = bench.run()
    bench.curves(result, metric="er")
    bench.table(result, metric="er")
    cost, q = problem.cost, problem.mu * problem.perron
    trace_Rs = (2 / cost.h) ** 2 * cost.dim * cost.noise_variance * cost.power
    level = decibels(cost.h / 4 * (q**2 @ trace_Rs) / q.sum())
    each = decibels(result.data.agent_er.sel(strategy=DISTRIBUTED))
    bench.close("Under consensus and diffusion every agent's excess risk is (11.195).", each, level)


def logistic(bench: Bench) -> None:
    (problem, small), (_, large) = bench.run(), bench.run("-larger-step")
    bench.network(problem, "figure-11.5")
    bench.curves(small, "figure-11.6", "er")
    bench.curves(large, "figure-11.7", "er")
    bench.table(small, "table-smaller-step", "er")
    bench.table(large, "table-larger-step", "er")
    claim = "At the smaller step size all three strategies come near (11.209)."
    bench.close(claim, levels(small, "measured", "er"), levels(small, "first_order", "er"))
    bench.larger_step(large, "er")


def higher_order(bench: Bench) -> None:
    bench.beyond_first_order("er", [0.1, 0.3, 1])
