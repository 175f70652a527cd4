from dataclasses import replace

import numpy as np
import pytest
from cases import ALL_IMPAIRMENTS, small

import adaptnet as an
from adaptnet.agents.host import Host
from adaptnet.measurement import Plan, Recording
from adaptnet.orchestrator.blocks import split
from adaptnet.orchestrator.memory import deal, join
from adaptnet.problem import resolve


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_host_carries_on_from_what_others_saved(is_complex):
    cost = an.LeastSquares(dim=3, complex=is_complex, drift=1e-4)
    problem = resolve(small(links=ALL_IMPAIRMENTS, cost=cost, strategies=["atc", an.General("A", "I", "A")]))
    (block,) = split(problem, Plan(Recording.of(40), np.zeros((2, 1, 3), problem.cost.dtype)), 1)
    tiles = [replace(block, trials=trials) for trials in (range(2), range(2, 5))]
    first = [Host(tile) for tile in tiles]
    for host in first:
        host.advance(12)
    resumed, whole = (
        Host(block, None, 12, deal(block, join(tiles, [host.save() for host in first]))),
        Host(block),
    )
    np.testing.assert_array_equal(resumed.advance(28), whole.advance(40)[12:])
    np.testing.assert_equal(resumed.save(), whole.save())
