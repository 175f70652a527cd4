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


def dirichlet(
    y: np.ndarray, agents: int, rng: np.random.Generator, alpha: float, has_classes: bool = False
) -> np.ndarray:
    """Each class is shared out in proportions drawn from Dirichlet(alpha) (Hsu, Qi and Brown 2019).

    A small alpha would leave agents with nothing, so each first gets one random row.
    """
    values, kind = np.unique(y, return_inverse=True)
    if len(values) > QUANTILES and not has_classes:
        kind = by_target(y, QUANTILES, rng)
    owner = np.empty(len(y), int)
    order = rng.permutation(len(y))
    for one in np.unique(kind):
        owner[kind == one] = rng.choice(agents, (kind == one).sum(), p=rng.dirichlet(np.full(agents, alpha)))
    owner[order[:agents]] = np.arange(min(agents, len(y)))
    return owner


def by_site(
    sites: np.ndarray, names: list[dict[str, int]], agents: int, column: object
) -> tuple[np.ndarray, bool]:
    """To the agent of that name, under the first of these ways to name them that has all. Also gives whether one did.

    Where the sites are no names at all, they go to the agents in sorted order.
    """
    values, which = np.unique(sites, return_inverse=True)
    if len(values) != agents:
        raise ValueError(
            f"column {column!r} has {len(values)} values, but the network has {agents} agents. "
            "Give it one agent for each value"
        )
    texts = [f"{one:.15g}" if isinstance(one, float) else one for one in values.tolist()]
    for fold in (str, str.casefold):
        for naming in names:
            place = {fold(name): k for name, k in naming.items()}
            if len({place.get(fold(text), -1) for text in texts} - {-1}) == agents:
                return np.array([place[fold(text)] for text in texts])[which], True
    known = {name.casefold() for naming in names for name in naming}
    strangers = [text for text in texts if text.casefold() not in known]
    if values.dtype.kind != "f" and len(strangers) < agents:
        raise ValueError(
            f"column {column!r} names some agents, but {(strangers or texts)[0]!r} is no id of the network, nor a "
            "label that only one agent has. Mend it"
        )
    return which, False
