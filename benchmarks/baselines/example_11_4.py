"""Example 11.4 as a whole NumPy script: three strategies on the same complex data. It draws and writes nothing."""

import networkx as nx
import numpy as np

AGENTS, DIM, TRIALS, ROUNDS, MU = 20, 10, 100, 5000, 0.002

rng = np.random.Generator(np.random.SFC64(0))
links = nx.to_numpy_array(nx.random_geometric_graph(AGENTS, 0.4, seed=1)) + np.eye(AGENTS)
weights = links / links.sum(1, keepdims=True)
scale = np.sqrt(rng.uniform(1, 2, (AGENTS, 1, 1)) / 2)
noise = np.sqrt(10 ** rng.uniform(-2.5, -1.5, (AGENTS, 1)) / 2)


def combine(x):
    return (weights @ x.view(float).reshape(AGENTS, -1)).reshape(AGENTS, TRIALS, -1).view(complex)


def descent(error):
    return conjugate * (MU * (np.einsum("ntm,ntm->nt", u, error) + v))[..., None]


atc = cta = consensus = np.full((AGENTS, TRIALS, DIM), DIM**-0.5, complex)  # errors
msd = np.empty((ROUNDS, 3))
for i in range(ROUNDS):
    u = (scale * rng.standard_normal((AGENTS, TRIALS, 2 * DIM))).view(complex)
    conjugate, v = u.conj(), (noise * rng.standard_normal((AGENTS, 2 * TRIALS))).view(complex)
    atc = combine(atc - descent(atc))
    cta = (mixed := combine(cta)) - descent(mixed)
    consensus = combine(consensus) - descent(consensus)
    msd[i] = [np.vdot(error, error).real / (AGENTS * TRIALS) for error in (atc, cta, consensus)]
print(10 * np.log10(msd[-1000:].mean(0)))
