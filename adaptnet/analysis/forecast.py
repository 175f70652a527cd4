"""The one way into the theory. Whatever goes wrong in there, or takes too long, becomes a null and a note."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from adaptnet.analysis.reference import References
from adaptnet.analysis.theory.cooperation import cooperation_gains
from adaptnet.analysis.theory.neglected import coarseness, neglected_share
from adaptnet.analysis.theory.predicting import predict_strategy
from adaptnet.analysis.theory.prediction import Prediction
from adaptnet.analysis.theory.stability import with_limits
from adaptnet.budget import Budget, budget_for, within
from adaptnet.errors import NoTheory
from adaptnet.experiment.activity import Activity
from adaptnet.experiment.plan import Recording
from adaptnet.experiment.problem import Problem

TURNED_OFF = Prediction(
    "The theory is turned off.", "For a prediction, remove theory = false or --no-theory."
)
NO_MINIMISER = Prediction(
    "No minimiser of the cost was found, so there is no MSD.",
    "Raise cost.rho or, in a cost of your own, add a ridge term or state its minimiser.",
)
BY_ITS_SCORES = Prediction("This model has no known minimiser, so there is no MSD, no theory and no verdict.")


@dataclass
class Forecast:
    """Everything that the theory says of a problem. Its methods never raise."""

    problem: Problem
    references: References
    budget: Budget
    predictions: list[Prediction] = field(default_factory=list)  # by strategy
    seconds: float = 0.0
    curves: dict[tuple, np.ndarray] = field(default_factory=dict)  # those that have been worked out

    @cached_property
    def activities(self) -> dict[str, Activity]:
        """With a timeout, over the first rounds of each strategy's schedule."""
        if not self.problem.links.has_timeout:
            return {}
        from adaptnet.clock.scheduler import expected_activity

        return {label: expected_activity(self.problem, label) for label in self.problem.strategies}

    def expected_activities(self, rounds: int) -> dict[str, Activity]:
        return {label: activity.over(rounds) for label, activity in self.activities.items()}

    def attempt[Found](self, work: Callable[[], Found], otherwise: Callable[[str, str], Found]) -> Found:
        """`otherwise` gets a note on what went wrong, and advice."""
        try:
            with within(self.budget):
                return work()
        except NoTheory as reason:
            return otherwise(reason.note, reason.advice)
        except Exception as error:
            note = f"The theory failed ({type(error).__name__}: {error})."
            return otherwise(
                note, "The measurement is not affected. Please report this, with the experiment."
            )

    def predict(self, label: str, thorough: bool) -> Prediction:
        reference = self.references.strategies[label]
        if reference.point is None:
            return without_a_minimiser(self.problem)
        return self.attempt(
            lambda: predict_strategy(
                self.problem.as_seen_by(label),
                label,
                reference,
                self.references.own,
                thorough,
                self.activities.get(label),
            ),
            Prediction,
        )

    def with_rate(self, prediction: Prediction) -> Prediction:
        if not (prediction.moments and prediction.exact):
            return prediction
        moments = prediction.moments
        prediction = replace(prediction, moments=None)
        return self.attempt(
            lambda: replace(prediction, exact_rate=moments.rate()),
            _noting(prediction, "No exact rate was found."),
        )

    def with_limits(self, label: str, prediction: Prediction, thorough: bool) -> Prediction:
        p = self.references.strategies[label].p
        return self.attempt(
            lambda: with_limits(self.problem.as_seen_by(label), label, prediction, p, thorough),
            _noting(prediction, "No limit on mu was found."),
        )

    def exact_curves(self, strategy: int, recording: Recording, feedback: bool = True) -> np.ndarray:
        """The network's MSD and ER in the recorded rounds. NaN where the exact theory is absent or too slow.

        Without `feedback`, the gradient noise does not grow with the error.
        """
        count = len(recording.recorded)
        if (key := (strategy, recording.stride, count, feedback)) not in self.curves:
            found = None
            if course := self.predictions[strategy].course:
                chosen = course if feedback else replace(course, is_exact=False)
                found = self.attempt(lambda: chosen.curves(recording.stride, count), _nothing)
            self.curves[key] = np.full((2, count), np.nan) if found is None else found
        return self.curves[key]

    def cooperation_gains(self) -> list[np.ndarray | None]:
        gains = None
        if any(one.lyapunov for one in self.predictions):
            gains = self.attempt(
                lambda: cooperation_gains(self.problem, self.references, self.predictions), _nothing
            )
        return gains or [None] * len(self.predictions)

    def neglected_share(self, strategy: int, w: np.ndarray) -> float:
        """What the Lyapunov value may leave out, given the final iterates. Unbounded if that cannot be told."""

        def unbounded(note: str, advice: str) -> float:
            self.predictions[strategy] = replace(self.predictions[strategy], note=note)
            return np.inf

        if self.problem.cost.assumption:
            return np.inf
        prediction = self.predictions[strategy]
        label, reference = list(self.references.strategies.items())[strategy]
        w_star = reference.point
        assert w_star is not None and prediction.modes
        of_rounding = coarseness(self.problem.as_seen_by(label), label, prediction.modes, w_star)
        if prediction.neglected is not None:
            return prediction.neglected + of_rounding
        return self.attempt(lambda: neglected_share(self.problem.cost, w_star, w), unbounded) + of_rounding


def without_a_minimiser(problem: Problem) -> Prediction:
    return BY_ITS_SCORES if problem.cost.is_model else NO_MINIMISER


def _noting(prediction: Prediction, missing: str) -> Callable[[str, str], Prediction]:
    return lambda note, _: replace(prediction, note=f"{prediction.note or ''} {missing} {note}".strip())


def _nothing(note: str, advice: str) -> None:
    return None


def forecast_for(
    problem: Problem,
    references: References,
    seconds: float = 0.0,
    memory: float = 0.0,
    *,
    thorough: bool = False,
    limits: bool = True,
    rates: bool = True,
) -> Forecast:
    """The theory may take about as many `seconds` and bytes of `memory` as given, if that is more than usual."""
    began = time.perf_counter()
    forecast = Forecast(problem, references, budget_for(seconds, memory, thorough))
    if not problem.experiment.theory:
        points = [reference.point for reference in references.strategies.values()]
        forecast.predictions = [
            without_a_minimiser(problem) if point is None else TURNED_OFF for point in points
        ]
        return forecast
    forecast.predictions = [forecast.predict(label, thorough) for label in problem.strategies]
    if rates:
        forecast.predictions = list(map(forecast.with_rate, forecast.predictions))
    if limits:
        pairs = zip(problem.strategies, forecast.predictions)
        forecast.predictions = [forecast.with_limits(label, one, thorough) for label, one in pairs]
    forecast.seconds = time.perf_counter() - began
    return forecast
