"""What a run on users' data learned: its weights in the original units, and how well its models do."""

import numpy as np

from adaptnet.agents.costs.softmax import SoftmaxCosts
from adaptnet.experiment.measurement import Measurement
from adaptnet.experiment.problem import Problem
from adaptnet.experiment.summary import Fit, Scores, number

MOST_SOFTMAX_WEIGHTS = 200  # in a summary, where each is a column of a sweep


def weight_names(problem: Problem) -> list[str]:
    """Empty unless the model is known to be linear."""
    dataset, cost = problem.dataset, problem.cost
    assert dataset
    if isinstance(cost, SoftmaxCosts) and cost.dim <= MOST_SOFTMAX_WEIGHTS:
        return [f"{name}, for {one}" for name in dataset.names for one in dataset.examples.classes or ()]
    return [] if cost.is_model else dataset.names


def fit(problem: Problem, w_star: np.ndarray | None, measurement: Measurement | None, strategy: int) -> Fit:
    dataset, scorer = problem.dataset, problem.scorer
    if not (dataset and scorer):
        return {}
    models = {"optimal": np.full((1, problem.cost.dim), np.nan) if w_star is None else w_star}
    with np.errstate(all="ignore"):
        if measurement:
            final = np.concatenate([measurement.w[strategy], measurement.buffers[strategy]], axis=1)[
                problem.is_honest
            ]
            models["measured"] = final.swapaxes(1, 2).reshape(-1, final.shape[1])
        weights = {
            kind: list(map(number, dataset.in_original_units(one.mean(0)))) if weight_names(problem) else []
            for kind, one in models.items()
        }
        if measurement:
            models["averaged"] = final.mean(0).T
    loss: Scores = {"training": {}, "held_out": {}}
    scores: Scores = {"training": {}, "held_out": {}}
    for part in scores:
        for kind, one in models.items():
            loss[part][kind], scores[part][kind] = map(number, scorer.final(one, part == "held_out"))
    if dataset.examples.classes:
        return Fit(weights=weights, accuracy=scores, loss=loss)
    return Fit(weights=weights, rmse=scores, loss=loss)
