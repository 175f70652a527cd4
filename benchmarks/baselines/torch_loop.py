"""What one writes in plain PyTorch: a loop over the agents, each with its own optimiser, and then the averaging."""

import copy
import time

import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters


def run(module, A, X, y, batch, rounds, mu):
    """Returns the agent steps per second."""
    agents = A.shape[0]
    modules = [copy.deepcopy(module) for _ in range(agents)]
    optimisers = [torch.optim.SGD(one.parameters(), mu) for one in modules]
    shares = list(
        zip(torch.tensor(X, dtype=torch.float32).tensor_split(agents), torch.tensor(y).tensor_split(agents))
    )
    mixing = torch.tensor(A.T.toarray(), dtype=torch.float32)
    start = time.perf_counter()
    for _ in range(rounds):
        for one, optimiser, (rows, labels) in zip(modules, optimisers, shares):
            chosen = torch.randint(len(rows), (batch,))
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(one(rows[chosen]), labels[chosen]).backward()
            optimiser.step()
        with torch.no_grad():
            mixed = mixing @ torch.stack([parameters_to_vector(one.parameters()) for one in modules])
            for one, w in zip(modules, mixed):
                vector_to_parameters(w, one.parameters())
    return agents * rounds / (time.perf_counter() - start)
