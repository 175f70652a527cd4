"""The summary of a run: plain numbers, linear, with None for whatever does not apply."""

import math
from typing import Any

from adaptnet.analysis.theory import Prediction
from adaptnet.analysis.verdict import Outcome

THEORIES = ("first_order", "lyapunov", "exact")


def number(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def summarise_strategy(
    prediction: Prediction, limits: dict[str, Any], outcome: Outcome | None = None
) -> dict[str, Any]:
    """Without an outcome, the predictions alone."""
    summary: dict[str, Any] = {"stable": prediction.stable}
    if outcome:
        summary["verdict"] = outcome.verdict
    for metric in ("msd", "er"):
        summary[metric] = values = {}
        if outcome:
            measured = getattr(outcome, metric)
            values["measured"] = number(measured and measured.mean)
            values["stderr"] = number(measured and measured.stderr)
        for theory in THEORIES:
            estimate = getattr(prediction, theory)
            values[theory] = number(estimate and getattr(estimate, metric).mean())
        sampled = prediction.lyapunov and prediction.lyapunov.error
        values["lyapunov_stderr"] = sampled * (values["lyapunov"] or 0) if sampled else None
    summary["rate"] = {"measured": number(outcome.rate)} if outcome else {}
    summary["rate"] |= {"first_order": number(prediction.rate), "spectral_radius": number(prediction.radius)}
    return summary | {"largest_stable_mu": limits, "route": prediction.route, "note": prediction.note}
