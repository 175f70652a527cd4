"""All that is read from a measurement, for the summary and the dataset to share."""

from typing import NamedTuple

from adaptnet.agents.costs.protocol import Risk
from adaptnet.analysis.forecast import Forecast
from adaptnet.analysis.traffic import Traffic, traffic
from adaptnet.analysis.verdict import Outcome, judge
from adaptnet.experiment.measurement import Measurement


class Findings(NamedTuple):
    measurement: Measurement
    risks: list[Risk | float]  # by strategy, like the rest
    outcomes: list[Outcome]
    traffic: list[Traffic]


def findings_of(forecast: Forecast, measurement: Measurement, risks: list[Risk | float]) -> Findings:
    problem = forecast.problem
    rounds = measurement.curves.recording.rounds
    outcomes = [judge(forecast, measurement, i, risk) for i, risk in enumerate(risks)]
    counted = [
        traffic(problem, label, rounds, measurement.activities.get(label), measurement.counts)
        for label in problem.strategies
    ]
    return Findings(measurement, risks, outcomes, counted)
