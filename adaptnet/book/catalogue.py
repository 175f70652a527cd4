"""The examples by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rich import box
from rich.table import Table

from adaptnet.book import comparison, deviation, risk
from adaptnet.book.runner import ExampleRunner
from adaptnet.errors import InputError


class Example(NamedTuple):
    title: str
    perform: Callable[[ExampleRunner], None]
    makes: tuple[str, ...] = ()  # the book's figures and tables


def figures(*numbers: float) -> tuple[str, ...]:
    return tuple(f"figure-{number}" for number in numbers)


EXAMPLES = {
    "example-11.2": Example("Cooperation evens out the MSD", deviation.equalisation),
    "example-11.3": Example("LMS networks with one covariance", deviation.one_covariance),
    "example-11.4": Example(
        "LMS networks at two step sizes",
        deviation.two_step_sizes,
        (*figures(11.1, 11.2, 11.3, 11.4), "table-11.1"),
    ),
    "example-11.5": Example("Who gains from cooperating", deviation.who_gains),
    "example-11.6": Example("Agents with different models", deviation.different_models, figures(8.5)),
    "example-11.7": Example("The MSD beyond first order", deviation.higher_order),
    "example-11.8": Example("The excess risk of LMS networks", risk.least_squares),
    "example-11.9": Example("Logistic learners", risk.logistic, figures(11.5, 11.6, 11.7)),
    "example-11.10": Example("The excess risk beyond first order", risk.higher_order),
    "example-11.11": Example("Diffusion against consensus, by mode", comparison.mode_by_mode),
    "example-11.12": Example("Two agents: which strategy wins where", comparison.two_agents, figures(11.8)),
    "example-11.13": Example("Two agents: back to first order", comparison.small_steps),
}


class Catalogue:
    """The list of the examples, to print."""

    @property
    def summary(self) -> dict[str, Any]:
        return {name: {"title": one.title, "makes": one.makes} for name, one in EXAMPLES.items()}

    def __rich__(self) -> Table:
        table = Table("example", "about", "makes", box=box.SIMPLE_HEAD, pad_edge=False)
        for name, one in EXAMPLES.items():
            table.add_row(name, one.title, "\n".join(one.makes))
        return table


def example_named(wanted: str) -> str:
    """The example that has this name or number, or that makes this figure or table."""
    for name, example in EXAMPLES.items():
        if "-".join(str(wanted).lower().split()) in (name, name.removeprefix("example-"), *example.makes):
            return name
    raise InputError(f"{wanted!r} is not one of the book's examples. `adaptnet reproduce` lists them.")
