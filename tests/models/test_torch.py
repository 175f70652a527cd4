"""PyTorch modules, against the built-in costs and against plain PyTorch."""

import subprocess
import sys

import numpy as np
import pytest
from cases import run_local, run_to_a_checkpoint, strategy_of
from sklearn.datasets import load_digits

import adaptnet as an
from adaptnet.experiment.problem import resolve

torch = pytest.importorskip("torch")
nn = torch.nn
DIGITS = load_digits()
NETWORKS = """
from torch import nn

def small(hidden=32):
    return nn.Sequential(nn.Flatten(), nn.Linear(64, hidden), nn.Tanh(), nn.Linear(hidden, 10))

class Busy(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.Dropout(0.2))
        self.last = nn.LazyLinear(10)

    def forward(self, x):
        return self.last(self.first(x[:, None]).flatten(1))
"""


@pytest.fixture
def networks(tmp_path):
    (file := tmp_path / "networks.py").write_text(NETWORKS)
    return file


def digits(module, **changes):
    data = an.Data(DIGITS.images, DIGITS.target, held_out=0.2, batch=16)
    settings = dict(
        network=dict(graph="exponential", agents=16),
        cost=dict(kind="torch", module=module),
        data=data,
        mu=0.3,
    )
    return an.Experiment(**settings | changes)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-12)])
@pytest.mark.parametrize(("kind", "loss"), [("least-squares", "mse"), ("logistic", "BCEWithLogitsLoss")])
def test_a_linear_module_follows_the_built_in_cost(kind, loss, dtype, tolerance):
    X = np.random.default_rng(0).normal(size=(90, 4))
    y = X @ [1, 2, 0, -1] + 0.5
    data = an.Data(X, y if loss == "mse" else y > 0, batch=3, split={"dirichlet": 1})
    network = dict(graph="erdos-renyi", agents=5, directed=True)
    settings = dict(
        network=network, data=data, links=dict(drop=0.2), initial=0, trials=2, rounds=60, theory=False
    )
    module, built_in = (
        run_local(an.Experiment(cost=cost, **settings))
        for cost in (an.Torch(nn.Linear(4, 1, dtype=dtype), loss=loss), dict(kind=kind, rho=0))
    )
    np.testing.assert_allclose(module.data.w, built_in.data.w, atol=tolerance)
    assert strategy_of(module)["bytes"] == pytest.approx(
        strategy_of(built_in)["bytes"] * dtype.itemsize / 8, abs=1
    )


def test_atc_on_a_complete_graph_is_sgd_on_the_joined_batch():
    module = nn.Sequential(nn.Linear(64, 8), nn.ReLU(), nn.Linear(8, 10))
    module[0].bias.requires_grad_(False)
    data = an.Data(DIGITS.data[:400], DIGITS.target[:400], batch=5)
    experiment = digits(
        module.double(), network=dict(graph="complete", agents=8), data=data, rounds=30, mu=0.1
    )
    rows = resolve(experiment).cost.rows
    stream = rows.stream(0, np.arange(8), range(1))
    found = run_local(experiment).data.w[0, 0]
    trained = [one for one in module.parameters() if one.requires_grad]
    optimiser = torch.optim.SGD(trained, lr=0.1)
    for round in range(30):
        stream.draw(round, 0)
        X, y = torch.tensor(stream.sample.u).reshape(40, 64), torch.tensor(stream.sample.d).ravel().long()
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(X), y).backward()
        optimiser.step()
    expected = nn.utils.parameters_to_vector(trained).detach().numpy()
    np.testing.assert_allclose(found, np.tile(expected, (8, 1)), atol=1e-12)


def test_buffers_stay_with_their_agent():
    module = nn.Sequential(nn.BatchNorm1d(1, momentum=0.5), nn.Linear(1, 2))
    X = np.repeat([-3.0, 5.0], 10)[:, None]
    data = an.Data(X, X[:, 0] > 0, split="sorted", batch=2, standardise=False)
    result = run_local(digits(module, network=dict(graph="path", agents=2), data=data, rounds=3))
    # The running mean and variance, and the count of batches.
    np.testing.assert_allclose(result.data.buffers[0, 0], [[-3 * 7 / 8, 1 / 8, 3], [5 * 7 / 8, 1 / 8, 3]])


def test_a_small_network_learns_the_digits_and_has_no_verdict(networks, tmp_path):
    before = torch.get_rng_state(), torch.get_num_threads()
    result = an.run(
        digits(f"{networks}:small", target_accuracy=0.95, rounds=300), an.Local(), out=tmp_path / "out"
    )
    assert torch.equal(before[0], torch.get_rng_state()) and before[1] == torch.get_num_threads()
    one = strategy_of(result)
    assert one["accuracy"]["held_out"]["measured"] > 0.95 and one["rounds_to_target"]["measured"] < 300
    assert one["verdict"] is None and one["msd"]["final"] is None and "MSD (dB)" not in repr(result)
    assert result.metrics == ["accuracy", "loss", "disagreement"]
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == {"accuracy", "loss", "network"}
    page = an.report(tmp_path / "out").read_text()
    assert "mean held-out accuracy" in page and "mean-square deviation" not in page


OWN_PACE = dict(
    clock=dict(compute={"uniform": [1, 2]}, timeout=0.5), links=dict(drop=0.2), attack=dict(agents=[2])
)


@pytest.mark.parametrize(("name", "changes"), [("small", {}), ("Busy", OWN_PACE)])
def test_it_has_the_same_bits_locally_on_actors_and_after_resuming(
    name, changes, networks, tmp_path, shared_ray
):
    strategies = ["atc", dict(name="cta", update="adam", combiner="median", mu=0.01)]
    network = dict(graph="exponential", agents=16 if name == "small" else 5)
    np.savez(tmp_path / "digits.npz", DIGITS.images, DIGITS.target)
    changes = changes | dict(data=an.Data(tmp_path / "digits.npz", held_out=0.2, batch=16))
    experiment = digits(f"{networks}:{name}", network=network, strategies=strategies, rounds=20, **changes)
    assert resolve(experiment).cost.is_stacked == (name == "small")
    whole = run_local(experiment).data
    run_to_a_checkpoint(experiment, an.Ray(2, window=7), out=tmp_path / "out")
    resumed = an.resume(tmp_path / "out", an.Local()).data
    for key in {"w", "buffers", "accuracy", "loss"} & set(whole):
        np.testing.assert_array_equal(resumed[key], whole[key])


def test_the_seed_decides_the_start_and_the_dropout(networks):
    first, again, other = (resolve(digits(f"{networks}:small", seed=seed)).initial for seed in (1, 1, 2))
    assert first.shape == (1, 2410) and (first == again).all() and (first != other).all()
    module = nn.Sequential(nn.Dropout(0.5), nn.Linear(50, 1))
    data = an.Data(np.ones((4, 50)), np.ones(4), standardise=False)
    cost = an.Torch(module, loss="mse")
    settings = dict(network=dict(graph="path", agents=2), strategies=["non-cooperative"], initial=0, rounds=1)
    masks = run_local(an.Experiment(cost=cost, data=data, trials=2, **settings)).data.w.values[0] > 0
    assert len({mask.tobytes() for trial in masks for mask in trial}) == 4


def test_a_loss_that_turns_nan_has_diverged(networks):
    def loss(outputs, y):
        return outputs.square().mean() + 0 * torch.log(1 - outputs.detach().abs().max() * 1e9)

    cost = an.Torch(f"{networks}:small", loss=loss, classifies=True)
    one = strategy_of(run_local(digits(None, cost=cost, rounds=20)))
    assert one["verdict"] == "diverged" and "NaN" in one["reason"]


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        (dict(module=nn.Linear(64, 10)), r"does not fit the data, whose batches have the shape \(16, 8, 8\)"),
        (dict(module=nn.Sequential(nn.Flatten(), nn.Linear(64, 9))), "the target has 10 classes"),
        (dict(module=nn.Sequential(nn.Flatten(), nn.Linear(64, 10)), loss="mse"), "is one number"),
        (dict(module=nn.Flatten()), "no parameters"),
        (dict(module=nn.Linear), "cost.options"),
        (dict(module=dict), "must give a torch.nn.Module"),
        (dict(module=nn.Linear(1, 1), loss="cross-entrpy"), "crossentropy"),
        (dict(module="Net"), "my_file:Name"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(cost, message):
    with pytest.raises(an.InputError, match=message):
        resolve(digits(nn.Flatten(), cost=dict(kind="torch", **cost)))


def test_without_pytorch_the_rest_works_and_a_message_says_how_to_get_it():
    script = """
import sys
sys.modules["torch"] = None
import adaptnet as an
an.predict(an.Experiment(network="ring"))
an.Torch("my_file:Net")
"""
    assert (
        "pip install 'adaptnet[torch]'"
        in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )
