"""What one writes for agents with a timeout: ATC on a heap of events, with each agent's trials in one NumPy array."""

import heapq
import itertools
import time

import numpy as np

ARRIVES, SENDS, COMBINES = range(3)


def run(A, compute, latency, timeout, dim, trials, steps, mu=0.01, noise_variance=0.01):
    """Until the agents have taken so many steps between them. Returns the agent updates per second."""
    agents = A.shape[0]
    rng = np.random.Generator(np.random.SFC64(0))
    columns = [
        dict(zip(A.indices[a:b].tolist(), A.data[a:b].tolist())) for a, b in itertools.pairwise(A.indptr)
    ]
    receivers = [
        [k for k in A.indices[a:b].tolist() if k != l]
        for l, (a, b) in enumerate(itertools.pairwise(A.indptr))
    ]
    model = np.ones(dim) / np.sqrt(dim)
    w = list(np.zeros((agents, trials, dim)))
    inboxes = [{} for _ in range(agents)]
    deadlines = [None] * agents
    numbers = itertools.count()
    queue = [(seconds, SENDS, next(numbers), k, None) for k, seconds in enumerate(compute.tolist())]
    heapq.heapify(queue)
    errors = []
    start = time.perf_counter()
    while len(errors) < steps:
        now, kind, _, k, content = heapq.heappop(queue)
        inbox = inboxes[k]
        if kind == ARRIVES:
            inbox[content[0]] = content[1]
        elif kind == SENDS:
            u = rng.standard_normal((trials, dim))
            e = np.einsum("tm,tm->t", u, model - w[k]) + np.sqrt(noise_variance) * rng.standard_normal(trials)
            w[k] = w[k] + u * (2 * mu * e)[:, None]
            for to in receivers[k]:
                heapq.heappush(queue, (now + latency, ARRIVES, next(numbers), to, (k, w[k])))
            deadlines[k] = now + timeout
            heapq.heappush(queue, (now + timeout, COMBINES, next(numbers), k, None))
        is_due = kind == COMBINES and deadlines[k] == now
        if is_due or (deadlines[k] is not None and len(inbox) == len(receivers[k])):
            weights = columns[k]
            total = (1 - sum(weights[l] for l in inbox)) * w[k]
            for l, value in inbox.items():
                total += weights[l] * value
            w[k] = total
            error = (model - total).ravel()
            errors.append(error @ error)
            inbox.clear()
            deadlines[k] = None
            heapq.heappush(queue, (now + compute[k], SENDS, next(numbers), k, None))
    return steps * trials / (time.perf_counter() - start)
