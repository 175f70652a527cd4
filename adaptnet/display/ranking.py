"""Which strategy did best: the one that reached the target soonest or, without that, the one that ended best."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from adaptnet.display.text import db_text, formatted
from adaptnet.experiment.summary import StrategySummary, Summary, has_clock, has_msd, is_measured, target_of

UNITS = {"seconds": ("simulated seconds", ".3g"), "rounds": ("rounds", ",.0f")}


class Case(NamedTuple):
    """One strategy, in a run or at a point of a sweep."""

    name: str
    summary: Summary
    strategy: StrategySummary


class Merit(NamedTuple):
    value: float  # less is better
    stderr: float
    claim: str  # for the best
    figure: str


def cases_of(summary: Summary) -> list[Case]:
    return [Case(label, summary, one) for label, one in summary["strategies"].items()]


type Ranking = list[tuple[Case, Merit]]  # from the best


def ranked(cases: list[Case]) -> Ranking:
    """By the first measure that any case has."""
    about_scores = [case for case in cases if is_about_scores(case.summary)]
    return by_time_to_target(cases) or by_score(about_scores) or by_msd(cases)


def by_time_to_target(cases: list[Case]) -> Ranking:
    shares_target = len({target_of(case.summary) for case in cases}) == 1
    return _by(_time_to_target, cases) if shares_target else []


def by_score(cases: list[Case]) -> Ranking:
    return _by(_score, cases)


def by_msd(cases: list[Case]) -> Ranking:
    sound = [case.strategy for case in cases if not has_failed(case.strategy)]
    references = {one.get("reference") == "own" for one in sound}
    from_own = len(references) > 1 and all(one.get("msd_own") for one in sound)
    return _by(_own_level if from_own else _level, cases)


def _by(measure: Callable[[Case], Merit | None], cases: list[Case]) -> Ranking:
    """A case that blew up has no place."""
    found = [(case, merit) for case in cases if not has_failed(case.strategy) and (merit := measure(case))]
    return sorted(found, key=lambda pair: pair[1].value)


def best_sentence(cases: list[Case]) -> str:
    """Such as "atc has the lowest MSD: -43.21 dB, against -41.90 dB for cta."."""
    if len(cases) < 2:
        return ""
    if not (order := ranked(cases)):
        return "No strategy has a result to compare."
    (best, merit), *others = order
    sentence = f"{best.name} {merit.claim}: {merit.figure}"
    if not others:
        return f"{sentence}."
    second, its_merit = others[0]
    if its_merit.figure == merit.figure:
        return f"{sentence}, and so does {second.name}."
    is_close = its_merit.value - merit.value < 2 * math.hypot(merit.stderr, its_merit.stderr)
    doubt = " That gap is within the error of the measurement." if is_close else ""
    return f"{sentence}, against {its_merit.figure} for {second.name}.{doubt}"


def has_failed(strategy: StrategySummary) -> bool:
    return strategy.get("verdict") == "diverged" or strategy["stable"] is False


def is_about_scores(summary: Summary) -> bool:
    """Whether the point of its model is its predictions, and not its distance from a minimiser."""
    return is_measured(summary) and bool(
        summary["data"] and (summary.get("target_accuracy") or not has_msd(summary))
    )


def predicted_level(levels: Any) -> float | None:
    return levels["exact"] or levels["lyapunov"]


def unit_of(summary: Summary) -> str:
    return "seconds" if has_clock(summary) else "rounds"


def main_score(summary: Summary) -> tuple[str, str, str]:
    """The score that a model is judged by, on which rows, and its format."""
    data = summary["data"]
    assert data
    rows = "held_out" if data["held_out_rows"] else "training"
    return ("accuracy", rows, ".1%") if data["classes"] else ("rmse", rows, ".4g")


def _time_to_target(case: Case) -> Merit | None:
    unit = unit_of(case.summary)
    times: Any = case.strategy.get(f"{unit}_to_target") or {}
    if (time := times.get("measured" if is_measured(case.summary) else "predicted")) is None:
        return None
    noun, form = UNITS[unit]
    verb = "reaches" if is_measured(case.summary) else "should reach"
    return Merit(time, 0, f"{verb} {target_of(case.summary)} soonest", f"{time:{form}} {noun}")


def _score(case: Case) -> Merit | None:
    score, rows, form = main_score(case.summary)
    strategy: Any = case.strategy
    if (value := strategy.get(score, {}).get(rows, {}).get("measured")) is None:
        return None
    claim = "highest {} accuracy" if score == "accuracy" else "lowest {} RMSE"
    claim = f"ends with the {claim.format(rows.replace('_', '-'))}"
    return Merit(-value if score == "accuracy" else value, 0, claim, formatted(value, form))


def _level(case: Case, metric: str = "msd", name: str = "MSD") -> Merit | None:
    strategy: Any = case.strategy
    levels = strategy[metric]
    if not is_measured(case.summary):
        level = predicted_level(levels)
        return (
            None
            if level is None
            else Merit(level, 0, f"should have the lowest {name}", f"{db_text(level)} dB")
        )
    if (level := levels["measured"]) is not None:
        return Merit(level, levels["stderr"] or 0, f"has the lowest {name}", f"{db_text(level)} dB")
    if (level := levels.get("final")) is not None:
        return Merit(level, 0, f"has the lowest {name}", f"{db_text(level)} dB in the last round")
    return None


def _own_level(case: Case) -> Merit | None:
    """Where some strategies aim at each agent's own model, only the distance from those compares them all."""
    return _level(case, "msd_own", "MSD from each agent's own model")
