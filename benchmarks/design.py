"""`design` beside the best built-in rule at its best step size, on a geometric graph whose noise spans 20 dB."""

import time

import adaptnet as an
from benchmarks import measure
from benchmarks.measure import Row, section

NEW_LINKS = 5


@section
def design():
    for agents, target_db in [(40, -42), (300, -48)]:
        experiment = an.Experiment(
            network=an.Network("geometric", agents=agents),
            cost=an.LeastSquares(noise_variance={"uniform_db": [-30, -10]}),
            target_db=target_db,
            seed=measure.SEED,
        )
        start = time.perf_counter()
        *_, rule, weights, links = an.design(experiment, NEW_LINKS).summary["choices"]
        yield Row(f"design, N={agents}, {target_db} dB", "s", time.perf_counter() - start)
        for choice in (weights, links):
            yield Row(f"with {choice['choice']}", "rounds", choice["rounds"], rule["choice"], rule["rounds"])
