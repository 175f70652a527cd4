"""Which agent gets each row. Every row goes to exactly one."""

import numpy as np

QUANTILES = 10  # stand in for classes when the target is a number


def in_order(order: np.ndarray, agents: int) -> np.ndarray:
    """Equal shares of the rows, taken in this order."""
    owner = np.empty(len(order), int)
    owner[order] = np.arange(len(order)) * agents // len(order)
    return owner


def iid(y: np.ndarray, agents: int, rng: np.random.Generator) -> np.ndarray:
    return in_order(rng.permutation(len(y)), agents)


def by_target(y: np.ndarray, agents: int, rng: np.random.Generator) -> np.ndarray:
    return in_order(np.lexsort([rng.random(len(y)), y]), agents)


def dirichlet(y: np.ndarray, agents: int, rng: np.random.Generator, alpha: float) -> np.ndarray:
    """Each class is shared out in proportions drawn from Dirichlet(alpha) (Hsu, Qi and Brown 2019).

    A small alpha would leave agents with nothing, so each first gets one random row.
    """
    values, kind = np.unique(y, return_inverse=True)
    if len(values) > QUANTILES:
        kind = by_target(y, QUANTILES, rng)
    owner, order = np.empty(len(y), int), rng.permutation(len(y))
    for one in np.unique(kind):
        owner[kind == one] = rng.choice(agents, (kind == one).sum(), p=rng.dirichlet(np.full(agents, alpha)))
    owner[order[:agents]] = np.arange(min(agents, len(y)))
    return owner


def by_site(sites: np.ndarray, labels: np.ndarray, column: object) -> np.ndarray:
    """To the agent of the same name if all have one, and otherwise in sorted order."""
    values, which = np.unique(sites, return_inverse=True)
    if len(values) != len(labels):
        raise ValueError(
            f"column {column!r} has {len(values)} values, but the network has {len(labels)} agents. "
            "Give it one agent for each value"
        )
    place = {str(label): k for k, label in enumerate(labels.tolist())}
    names = [f"{one:.15g}" if isinstance(one, float) else one for one in values.tolist()]
    return np.array([place[name] for name in names])[which] if place.keys() == set(names) else which
