"""What the examples share: running their files, drawing, and the checks that recur. Levels are in dB."""

from typing import Any

import numpy as np

from adaptnet.api.result import Result
from adaptnet.api.run import run
from adaptnet.book.report import EXPERIMENTS, STAND_INS, Claim, Reproduction
from adaptnet.display.figures.book import excess_over_first_order, titled_figure
from adaptnet.display.figures.network import draw_network
from adaptnet.display.figures.style import decibels
from adaptnet.experiment.file import load_experiment
from adaptnet.experiment.problem import Problem, resolve
from adaptnet.experiment.summary import Metric
from adaptnet.orchestrator.placement import Placement

DISTRIBUTED = ["atc", "cta", "consensus"]
# The book never says how close "close" is. These two limits serve every example.
FIRST_ORDER_DB = 1.0
HIGHER_ORDER_DB = 0.3
COLUMNS = {"measured": "measured", "exact": "exact", "lyapunov": "Lyapunov", "first_order": "first order"}
EQUATIONS = {"msd": ("(11.118)", "(11.178)"), "er": ("(11.186)", "(11.210)")}


def levels(
    result: Result, kind: str = "measured", metric: Metric = "msd", of: list[str] = DISTRIBUTED
) -> Any:
    """The network's steady state under each of these strategies; NaN where there is none."""
    strategies: dict[str, Any] = result.summary["strategies"]
    return decibels([strategies[name][metric][kind] for name in of])


class ExampleRunner:
    """Runs and checks for an example, and all that it makes goes into the report."""

    def __init__(self, report: Reproduction, on: Placement, progress: bool) -> None:
        self.report = report
        self.on = on
        self.progress = progress

    def load(self, variant: str = "", changes: dict[str, Any] | None = None) -> Problem:
        """The example's experiment file, or the one whose name ends in `variant`."""
        file = f"{self.report.name}{variant}.toml"
        self.report.files.add(file)
        return resolve(load_experiment(EXPERIMENTS[file], self.report.overrides | (changes or {})))

    def run(self, variant: str = "", changes: dict[str, Any] | None = None) -> tuple[Any, Result]:
        problem = self.load(variant, changes)
        result = run(problem.experiment, self.on, progress=self.progress)
        self.report.results[f"{self.report.name}{variant}, mu = {problem.mu.max():g}"] = result
        return problem, result

    def axes(self, title: str, name: str = "figure", panels: int = 1) -> Any:
        figure = titled_figure(title, STAND_INS, panels)
        self.report.figures[name] = figure
        return figure.subplots(1, panels)

    def network(self, problem: Problem, name: str) -> None:
        draw_network(problem.graph, self.axes(f"The network of {problem.agents} agents", name))

    def curves(self, result: Result, name: str = "figure", metric: Metric = "msd") -> Any:
        ax = self.axes(f"Learning curves at μ = {float(result.data.mu.max()):g}", name)
        return result.plot(ax, metric)

    def table(self, result: Result, name: str = "table", metric: Metric = "msd") -> None:
        self.report.tables[name] = {
            strategy: {
                f"{heading} {metric.upper()} (dB)": levels(result, kind, metric, [strategy])[0]
                for kind, heading in COLUMNS.items()
            }
            for strategy in result.summary["strategies"]
        }

    def claim(self, claim: str, check: str, values: Any, limit: float = 0) -> None:
        """The claim holds if none of the values is above the limit."""
        self.report.claims.append(Claim(claim, check, float(np.max(values)), limit))

    def close(self, claim: str, measured: Any, expected: Any, limit: float = FIRST_ORDER_DB) -> None:
        self.claim(claim, "largest gap in dB", abs(measured - expected), limit)

    def ordered(self, claim: str, ascending: Any) -> None:
        self.claim(claim, "largest step down along that order, in dB", -np.diff(ascending))

    def larger_step(self, result: Result, metric: Metric) -> None:
        """What Examples 11.4 and 11.9 both say of their larger step size."""
        measured = levels(result, "measured", metric)
        lyapunov = levels(result, "lyapunov", metric)
        self.ordered(
            "At the larger step size ATC lies below the other two.", [measured[0], measured[1:].min()]
        )
        self.close(f"There {EQUATIONS[metric][1]} gives each level.", measured, lyapunov, HIGHER_ORDER_DB)

    def sweep(self, metric: Metric, factors: list[float]) -> tuple[list[Any], dict[str, np.ndarray]]:
        """Run and draw multiples of the file's step size. Gives the problems and levels (step, strategy)."""
        problems, results = zip(*(self.run(changes={"mu": (x * self.load().mu).tolist()}) for x in factors))
        found = {kind: np.array([levels(one, kind, metric) for one in results]) for kind in COLUMNS}
        mu = [problem.mu.max() for problem in problems]
        first, higher = EQUATIONS[metric]
        ax = self.axes(f"The steady state's excess over first order {first}")
        excess_over_first_order(mu, found, DISTRIBUTED, metric, higher, ax)
        for step, result in zip(mu, results):
            self.table(result, f"table-mu-{step:g}", metric)
        return list(problems), found

    def beyond_first_order(self, metric: Metric, factors: list[float]) -> None:
        """Examples 11.7 and 11.10, which differ only in the metric."""
        first, higher = EQUATIONS[metric]
        _, found = self.sweep(metric, factors)
        errors = [abs(found[kind] - found["measured"])[-1] for kind in ("lyapunov", "first_order")]
        claim = f"At the largest step size {higher} is nearer the measurement than {first} is."
        self.claim(claim, "its error less that of first order, in dB", errors[0] - errors[1])
        gaps = abs(found["lyapunov"] - found["first_order"]).T
        self.ordered(f"{first} is the leading term of {higher}: their gap grows with the step size.", gaps)
