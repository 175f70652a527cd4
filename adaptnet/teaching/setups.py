"""One agent's share of an experiment, and a Ray to run it on."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from adaptnet.agents.agent_setup import AgentSetup
from adaptnet.errors import InputError, require
from adaptnet.experiment.problem import resolve
from adaptnet.experiment.settings.experiment import Experiment


def agent_setups(experiment: Experiment, trial: int = 0) -> list[AgentSetup]:
    """For each agent, its neighbours, its weights, and the very data that a run gives it in this trial."""
    require(experiment.mu != "best", "mu", experiment.mu, "Give a number.")
    problem = resolve(experiment)
    problem.require_trial(trial)
    if len(problem.phases) > 1 or problem.links or experiment.mu_decay or len(problem.cost.buffers):
        raise InputError(
            "An agent's setup describes a fixed network with perfect links, one step size, and a model without "
            "buffers. Remove the rest from the experiment."
        )
    hearing, heard_by = problem.A, problem.A.tocsr()
    initial = np.broadcast_to(problem.initial, (problem.agents, problem.cost.dim))

    def setup_of(k: int) -> AgentSetup:
        column, row = hearing[:, [k]], heard_by[[k]]
        weights = {k: 0.0} | dict(zip(column.indices.tolist(), column.data.tolist()))
        return AgentSetup(
            id=k,
            senders=sorted(weights.keys() - {k}),
            receivers=sorted(set(row.indices.tolist()) - {k}),
            weights=weights,
            mu=float(problem.mu[k]),
            initial=initial[k].copy(),
            _cost=problem.cost.take(np.array([k])),
            _seed=experiment.seed,
            _trial=trial,
        )

    return [setup_of(k) for k in range(problem.agents)]


@contextmanager
def private_ray(agents: int) -> Iterator[list[str]]:
    """Within the block, Ray runs on this machine alone. Gives a private ZeroMQ address for each agent.

    That Ray hands out no CPUs, so declare an actor with `@ray.remote(num_cpus=0)`.
    """
    from adaptnet.orchestrator.ray.embedded import embedded_ray, private_folder
    from adaptnet.orchestrator.ray.warm_pool import keep_ray_up

    keep_ray_up(agents)
    with embedded_ray(agents), tempfile.TemporaryDirectory(dir=private_folder()) as folder:
        yield [f"ipc://{folder}/{k}" for k in range(agents)]
