"""The verdicts, in plain words."""

from collections import Counter

from adaptnet.display.ranking import predicted_level
from adaptnet.display.text import counted, db_text
from adaptnet.experiment.summary import StrategySummary

MEANINGS = {
    "agrees": "agree{s} with the theory",
    "disagrees": "disagree{s} with the theory",
    "unsettled": "reached no steady state",
    "diverged": "diverged",
    "no-theory": "ran where no theory applies",
    "trained": "ran to the end",
    "stable": "should be stable",
    "stable-in-mean": "should be stable in the mean",
    "unstable": "should be unstable",
    "unknown": "cannot be predicted",
}


def verdict_of(strategy: StrategySummary) -> str:
    """A prediction has no verdict but its stability."""
    if "verdict" in strategy and not strategy["verdict"]:
        return "trained"
    unchecked = "stable-in-mean" if strategy.get("stable_in_mean") else "unknown"
    return strategy.get("verdict") or {True: "stable", False: "unstable", None: unchecked}[strategy["stable"]]


def headline(strategies: list[StrategySummary], one: str, many: str) -> str:
    """Such as "Of 3 strategies, 2 agree with the theory and 1 diverged."."""
    counts = Counter(map(verdict_of, strategies)).most_common()
    clauses = [
        f"{count:,} {MEANINGS[verdict].format(s='s' if count == 1 else '')}" for verdict, count in counts
    ]
    if len(strategies) == 1:
        return f"The {one} {clauses[0].removeprefix('1 ')}."
    if len(clauses) == 1:
        return (
            f"Both {many} {clauses[0][2:]}."
            if len(strategies) == 2
            else f"All {clauses[0].replace(' ', f' {many} ', 1)}."
        )
    return f"Of {len(strategies):,} {many}, {', '.join(clauses[:-1])} and {clauses[-1]}."


def sentence(strategy: StrategySummary) -> str:
    msd, settling = strategy["msd"], strategy["rounds_to_settle"]
    measured = db_text(msd.get("measured"))
    predicted = db_text(predicted_level(msd))
    outcome = (
        f"settled at {measured}"
        if msd.get("measured") is not None
        else f"ended at {db_text(msd.get('final'))}"
    )
    needs = f" It needs about {counted(settling, 'round')} to settle." if settling else ""
    level = f" Its error should settle at {predicted} dB." if predicted_level(msd) else ""
    as_predicted = ", as the theory predicts" if strategy["stable"] is False else ""
    ending = "" if msd.get("final") is None else f"Its error {outcome} dB. "
    theory = f"the theory predicts {predicted} dB" if predicted_level(msd) else None
    return {
        "agrees": f"Its error {outcome} dB, and {theory or 'followed the predicted curve'}.",
        "disagrees": f"Its error {outcome} dB, but {theory or 'left the predicted curve'}. "
        "That is further apart than chance explains.",
        "unsettled": f"It reached no steady state, and its error {outcome} dB.",
        "diverged": f"Its error blew up{as_predicted}.",
        "no-theory": f"{ending}No prediction covers this case.",
        "trained": _scored(strategy),
        "stable": f"It is stable.{level}{needs}",
        "stable-in-mean": f"It is stable in the mean. The mean square was not checked.{level}{needs}",
        "unstable": "Its error will not settle near the minimiser.",
        "unknown": "The theory cannot tell whether it is stable.",
    }[verdict_of(strategy)]


def _scored(strategy: StrategySummary) -> str:
    scores = strategy.get("accuracy") or strategy.get("rmse") or {}
    name, form = ("accuracy", ".1%") if "accuracy" in strategy else ("RMSE", ".4g")
    for rows in ("held_out", "training"):
        if (value := scores.get(rows, {}).get("measured")) is not None:
            return f"Its agents ended with a mean {rows.replace('_', '-')} {name} of {value:{form}}."
    return "It has no scores."
