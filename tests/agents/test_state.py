from dataclasses import replace

import numpy as np
import pytest
from cases import ALL_IMPAIRMENTS, small

import adaptnet as an
from adaptnet.agents.host import Host
from adaptnet.agents.state import Axis
from adaptnet.experiment.plan import Plan, Recording
from adaptnet.experiment.problem import resolve
from adaptnet.orchestrator.checkpoints.state_arrays import arrays_of, state_of
from adaptnet.orchestrator.partition.blocks import split
from adaptnet.orchestrator.snapshots import join, scatter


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
        Host(block, None, 12, scatter(join(tiles, [host.save() for host in first]), block)),
        Host(block),
    )
    np.testing.assert_array_equal(resumed.advance(28), whole.advance(40)[12:])
    np.testing.assert_equal(arrays_of(resumed.save()), arrays_of(whole.save()))


class Remembering(an.Strategy):
    """It keeps one array for each link, and one that begins as a number."""

    def init(self, agent, w):
        return dict(w=w, heard=agent.to_links(w), velocity=0.0)

    def step(self, agent, w, heard, velocity):
        velocity = 0.5 * velocity + agent.gradient(w)
        heard = 0.5 * heard + 0.5 * agent.to_links(w)
        return dict(
            w=agent.combine(w - agent.mu * velocity) + 0.01 * agent.sum_links(heard),
            heard=heard,
            velocity=velocity,
        )


@pytest.mark.parametrize("network", [an.Network(edges=[[0, 0]]), an.Network("ring", agents=4)])
@pytest.mark.parametrize("links", [{}, dict(participation=0.7)])
def test_an_array_is_saved_as_what_it_is_whatever_its_length(network, links):
    """A lone agent has one link, so there the lengths of the two kinds agree."""
    problem = resolve(small(network=network, links=links, strategies=[Remembering()]))
    (block,) = split(problem, Plan(Recording.of(40), np.zeros((1, 1, 3))), 1)
    first, whole = Host(block), Host(block)
    first.advance(12)
    saved = first.save()
    axes = {name: variable.axis for name, variable in saved.variables[0].items()}
    assert axes == dict(w=Axis.AGENT, heard=Axis.ENTRY, velocity=Axis.AGENT)
    resumed = Host(block, None, 12, scatter(state_of(arrays_of(join([block], [saved]))), block))
    np.testing.assert_array_equal(resumed.advance(28), whole.advance(40)[12:])
