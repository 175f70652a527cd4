"""The summary of a run: plain numbers, linear, with None for whatever does not apply."""

import math
from typing import Any

from adaptnet.analysis.theory import Prediction
from adaptnet.analysis.verdict import Outcome

THEORIES = ("first_order", "lyapunov", "exact")


def number(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def summarise_strategy(prediction: Prediction, outcome: Outcome | None) -> dict[str, Any]:
    """Without an outcome, the predictions alone."""
    summary: dict[str, Any] = {"stable": prediction.stable}
    if outcome:
        summary["verdict"] = outcome.verdict
    for metric in ("msd",):
        summary[metric] = values = {}
        if outcome:
            measured = getattr(outcome, metric)
            values["measured"] = number(measured and measured.mean)
            values["stderr"] = number(measured and measured.stderr)
        for theory in THEORIES:
            estimate = getattr(prediction, theory)
            values[theory] = number(estimate and getattr(estimate, metric).mean())
    summary["rate"] = {"first_order": number(prediction.rate), "spectral_radius": number(prediction.radius)}
    return summary | {"route": prediction.route, "note": prediction.note}
