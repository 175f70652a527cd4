"""Neural networks and softmax on the digits, beside a plain PyTorch loop. It needs adaptnet[torch]."""

import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import adaptnet as an
from adaptnet.experiment.problem import resolve
from benchmarks import measure
from benchmarks.measure import Row, compare, section, summary_of, whole_run
from benchmarks.rivals import PEERS, printed_by

BATCH, MU = 16, 0.1


def network(hidden=32, dropout=0.0):
    from torch import nn

    between = [nn.Dropout(dropout)] if dropout else []
    return nn.Sequential(nn.Linear(64, hidden), nn.ReLU(), *between, nn.Linear(hidden, 10))


def has_torch():
    if not find_spec("torch"):
        print("Skipping the models. Install adaptnet[torch].", file=sys.stderr)
    return bool(find_spec("torch"))


def steps_per_second(settings, on):
    run = summary_of(settings, on)
    return run["agents"] * run["rounds"] / run["seconds"]["simulation"]


@section
def models():
    if not has_torch():
        return
    import torch

    from benchmarks.baselines import torch_loop

    X, y = load_digits(return_X_y=True)
    cases = [
        ("2,410 parameters", 16, 600, network()),
        ("2,410 parameters", 64, 150, network()),
        ("the same with dropout", 16, 200, network(dropout=0.1)),
        ("a million parameters", 8, 20, network(13_500)),
        ("softmax", 32, 2000, None),
    ]
    for name, agents, rounds, module in cases:
        settings = dict(
            network=dict(graph="exponential", agents=agents),
            cost=an.Torch(module) if module else an.Softmax(),
            data=an.Data(X, y, batch=BATCH, score_every=rounds),  # the loop scores nothing
            mu=MU,
            rounds=rounds,
            theory=False,
            seed=measure.SEED,
        )
        A = resolve(an.Experiment(**settings)).A
        loop = partial(
            torch_loop.run, module or torch.nn.Linear(64, 10), A, X / 16, y, BATCH, min(rounds, 100), MU
        )
        ours = partial(steps_per_second, settings, an.Local())
        yield compare(f"{name}, N={agents}", "agent steps/s", ours, "PyTorch loop", loop)
        if name == "2,410 parameters" and (folder := PEERS / "gossipy").exists():
            peer = [
                "env",
                f"PYTHONPATH={folder}",
                sys.executable,
                "-m",
                "benchmarks.peers.gossipy_digits",
                agents,
                50,
            ]
            yield compare(
                f"{name}, N={agents}", "agent steps/s", ours, "gossipy", partial(printed_by, *peer), 2
            )


@section
def model_memory():
    """A tiny model shows what the processes need for Ray and PyTorch themselves."""
    if not has_torch():
        return
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "digits.npz"), *load_digits(return_X_y=True))
        for name, hidden in [("2,410", 32), ("a million", 13_500)]:
            settings = dict(
                network=dict(graph="exponential", agents=8),
                cost=dict(kind="torch", module=f"{__file__}:network", options=dict(hidden=hidden)),
                data=dict(file=str(file), batch=BATCH, held_out=0.2),
                rounds=40,
            )
            _, peak = whole_run(settings, "--actors", 8)
            yield Row(f"{name} parameters on 8 actors", "MiB", peak)
