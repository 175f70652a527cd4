"""What a careful researcher writes instead of using a simulator: ATC diffusion LMS, vectorised over agents
and trials, with the network MSD recorded at every round.
"""

import time

import networkx as nx
import numpy as np
import scipy.sparse as sp


def graph(agents):
    return nx.connected_watts_strogatz_graph(agents, 6, 0.2, seed=1)


def run(g, dim, trials, rounds, is_complex, mu=0.01, noise_variance=0.01):
    """Return (agent updates per second, MSD curve) under the averaging rule."""
    agents, dtype = len(g), complex if is_complex else float
    links = nx.to_scipy_sparse_array(g, dtype=float) + sp.eye_array(agents)
    combine = sp.csr_array(links / links.sum(1)[:, None])
    if agents <= 200:
        combine = combine.toarray()
    rng = np.random.Generator(np.random.SFC64(0))

    def normal(*shape):
        if is_complex:
            return rng.standard_normal((*shape[:-1], 2 * shape[-1])).view(complex) * np.sqrt(0.5)
        return rng.standard_normal(shape)

    model, w = np.ones(dim, dtype) / np.sqrt(dim), np.zeros((agents, trials, dim), dtype)
    step, error, msd = mu if is_complex else 2 * mu, model - w, np.empty(rounds)
    start = time.perf_counter()
    for i in range(rounds):
        u = normal(agents, trials, dim)
        e = np.einsum("ntm,ntm->nt", u, error) + np.sqrt(noise_variance) * normal(agents, trials)
        psi = w + u.conj() * (step * e)[..., None]
        w = (combine @ psi.view(float).reshape(agents, -1)).reshape(agents, trials, -1).view(dtype)
        error = model - w
        flat = error.view(float).ravel()
        msd[i] = flat @ flat / (agents * trials)
    return agents * trials * rounds / (time.perf_counter() - start), msd
