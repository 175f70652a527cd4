"""A traced step against the same step as written, in NumPy."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from cases import ALL_IMPAIRMENTS, run_local, small, strategy_of
from hypothesis import given, settings
from hypothesis import strategies as st

import adaptnet as an
from adaptnet.agents.host import Host
from adaptnet.agents.kernels import rows
from adaptnet.experiment.plan import Plan, Recording
from adaptnet.experiment.problem import resolve
from adaptnet.orchestrator.partition.blocks import split

KEEP = dict(axis=1, keepdims=True)
GAINS = np.linspace(0.5, 1.5, 6)


def in_place(x, y):
    x = x.copy()
    x -= y
    x[abs(x) > 1] = 0.5
    return x


def through_links(agent, x, y):
    values, arrived = agent.neighbours(x)
    return agent.sum_links(agent.weights * np.where(arrived, values, agent.to_links(y)))


def as_one_message(agent, x, y):
    first, second = np.split(agent.combine(np.concatenate([x, y], axis=1)), 2, axis=1)
    return first - 0.5 * second


# Each makes an array (agent, dim, trial) of two others.
ON_ANY_NUMBERS = [
    lambda agent, x, y: 0.3 * x - y,
    lambda agent, x, y: agent.mu * x,
    lambda agent, x, y: x / (1 + agent.squared_norm(y)),
    lambda agent, x, y: -x.conj() + y.real,
    lambda agent, x, y: x * abs(y) / 3 + y.imag,
    lambda agent, x, y: np.where(x.real > y.real, x, 0.25),
    lambda agent, x, y: np.sign(x) + np.rint(3 * y),
    lambda agent, x, y: np.tanh(x) + np.exp(-abs(y)),
    lambda agent, x, y: x.sum(**KEEP) + y.mean(**KEEP) + 0 * x,
    lambda agent, x, y: np.roll(x, 1, axis=1) + y[:, ::-1] + y[:, :1],
    lambda agent, x, y: np.cumsum(x, axis=1) / np.arange(1, x.shape[1] + 1)[:, None],
    lambda agent, x, y: agent.dot(x[:, :, None] - y[:, None], y.real),
    lambda agent, x, y: np.stack([x, y], axis=2).swapaxes(1, 2).sum(axis=1),
    lambda agent, x, y: agent.top_k(abs(y), 1) * x,
    lambda agent, x, y: x / (1 + agent.round) ** 0.6 + (agent.round % 3 == 1) * y,
    lambda agent, x, y: GAINS[agent.id] * x + (agent.id == 4) * y,
    lambda agent, x, y: x + 0.1 * agent.normal(x.shape[1]) * agent.uniform(1),
    lambda agent, x, y: agent.gradient(x),
    lambda agent, x, y: agent.gradient(x, 1) + agent.data(2)[0] + agent.data()[1],
    lambda agent, x, y: agent.combine(x),
    lambda agent, x, y: x * agent.combine(y[:, :1].real),
    lambda agent, x, y: agent.median(agent.neighbours(x)[0]),
    lambda agent, x, y: agent.trimmed_mean(agent.neighbours(x)[0] - agent.to_links(y), 0.3),
    lambda agent, x, y: in_place(x, y),
    through_links,
    as_one_message,
]
ON_REAL_NUMBERS = [
    lambda agent, x, y: x * y,
    lambda agent, x, y: np.clip(x, -0.5, y),
    lambda agent, x, y: np.maximum(x, y) - np.minimum(y, 0.1),
    lambda agent, x, y: abs(x) ** 0.5 + y**2 - abs(x) ** 1.5,
    lambda agent, x, y: np.log1p(abs(x)) + np.arctan2(x, y) + np.floor(y) % 2,
    lambda agent, x, y: x.max(**KEEP) - np.min(y, **KEEP) * np.ones_like(x),
    lambda agent, x, y: np.sort(x, axis=1),
    lambda agent, x, y: ((x > 0) & ~(y <= 0) | (x == y)).astype(float) + (x < y).any(**KEEP),
    lambda agent, x, y: x / (1 + np.linalg.norm(y, **KEEP)),
    lambda agent, x, y: (x[:, :, None] * y[:, None]).sum(axis=(1, 2))[:, None] + x,
]
LINES = ON_ANY_NUMBERS + ON_REAL_NUMBERS


@dataclass
class Program(an.Strategy):
    """Any straight line of those, on three states and a count."""

    lines: list
    results: tuple

    def init(self, agent, w):
        return dict(w=w, a=w + 1, b=w - 2, count=0)

    def step(self, agent, w, a, b, count):
        values = [w, a / (count + 1), b, agent.gradient(w)]
        for line, i, j in self.lines:
            values.append(LINES[line](agent, values[-1 - i % len(values)], values[-1 - j % len(values)]))
        return {name: values[-1 - i % len(values)] for name, i in zip("wab", self.results)} | dict(
            count=count + 1
        )


def compiled_replayed_and_written(experiment):
    problem = resolve(experiment)
    assert [trace.obstacle for trace in problem.traces.values()] == [None] * len(problem.traces)
    targets = np.zeros((len(problem.traces), 1, problem.cost.dim), problem.cost.dtype)
    (block,) = split(problem, Plan(Recording.of(5), targets), 1)
    untraced = [one._replace(trace=replace(one.trace, obstacle="is a test")) for one in block.programs]
    compiled, replayed, written = Host(block), Host(block), Host(replace(block, programs=untraced))
    assert compiled.executors and not written.executors
    replayed.advance_observing(2, np.arange(0), 0)
    replayed.advance(3)
    np.testing.assert_array_equal(compiled.advance(5), written.advance(5))
    return compiled.states, replayed.states, written.states


indices = st.integers(0, 5)


@settings(max_examples=250)
@given(
    st.lists(st.tuples(st.integers(0, len(LINES) - 1), indices, indices), min_size=1, max_size=7),
    st.tuples(st.integers(0, 1), indices, indices),
    st.booleans(),
    st.sampled_from([{}, ALL_IMPAIRMENTS]),
    # NumPy itself sums eight or more entries of a lone trial in another order.
    st.sampled_from([(1, 1), (2, 1), (1, 2), (3, 5), (9, 19)]),
)
def test_any_step_gives_the_same_bits_traced_and_as_written(lines, results, is_complex, links, sizes):
    dim, trials = sizes
    lines = [(line % len(ON_ANY_NUMBERS) if is_complex else line, i, j) for line, i, j in lines]
    cost = an.LeastSquares(dim=dim, complex=is_complex)
    experiment = small(strategies=[Program(lines, results), "cta"], links=links, cost=cost, trials=trials)
    compiled, replayed, written = compiled_replayed_and_written(experiment)
    np.testing.assert_equal(compiled, written)
    np.testing.assert_equal(compiled, replayed)


@pytest.mark.parametrize("line", range(len(LINES)))
def test_each_line_gives_the_same_bits_on_weights_that_vary(line):
    network = an.Network(sequence=["ring", "star", "complete"], agents=6)
    experiment = small(
        network=network, strategies=[Program([(line, 0, 2)], (0, 1, 2))], mu={"uniform": [0.01, 0.02]}
    )
    compiled, _, written = compiled_replayed_and_written(experiment)
    np.testing.assert_equal(compiled, written)


def adapting_by(direction):
    class Mine(an.Strategy):
        def step(self, agent, w):
            return dict(w=agent.combine(w - agent.mu * direction(agent, agent.gradient(w))))

    return Mine()


def test_a_long_sum_has_the_same_bits_for_a_lone_trial():
    strategy = adapting_by(lambda agent, g: g / (1 + abs(g).sum(**KEEP)))
    lone, among_others = (
        run_local(small(strategies=[strategy], cost=dict(dim=40), trials=trials)).data.w[0, 0]
        for trials in (1, 7)
    )
    np.testing.assert_array_equal(lone, among_others)


def assigning(agent, g):
    g = g.copy()
    g[:, 0] = 0
    return g


def through_a_view(agent, g):
    g = g.copy()
    first = g[:, :1]
    first *= 2
    return g


@pytest.mark.parametrize(
    ("direction", "words"),
    [
        (lambda agent, g: np.fft.fft(g, axis=1).real, "calls numpy.fft.fft"),
        (lambda agent, g: g if agent.round % 2 else 0.5 * g, "branches"),
        (lambda agent, g: np.asarray(g), "plain array"),
        (lambda agent, g: g.astype(np.float32), "float32"),
        (lambda agent, g: g * (2 if isinstance(g, np.ndarray) else 1), "their type"),
        (lambda agent, g: g * (agent.round * 6364136223846793005 % 7), "multiply on int64"),
        (assigning, "assigns"),
        (through_a_view, "in place"),
    ],
)
def test_what_cannot_be_traced_is_named_and_leaves_the_others_compiled(direction, words, capsys):
    experiment = small(strategies=["atc", adapting_by(direction), "cta"], links=dict(drop=0.2))
    result = an.run(experiment, an.Local(), progress=True)
    assert words in strategy_of(result, "Mine")["not_compiled"]
    assert "Mine: Its step is not compiled" in repr(result) and "Mine: Its step" in capsys.readouterr().err
    assert [strategy_of(result, name)["not_compiled"] for name in ("atc", "cta")] == [None, None]
    for i, alone in enumerate(experiment.strategies):
        apart = run_local(experiment.model_copy(update=dict(strategies=[alone])))
        np.testing.assert_array_equal(result.data.w[i], apart.data.w[0])


class Kalman(an.Strategy):
    """Keeps a matrix, and sends it with the iterate."""

    def __init__(self, as_array=lambda x: x):
        self.as_array = as_array

    def init(self, agent, w):
        return dict(w=w, P=np.eye(w.shape[1])[..., None] + 0 * w[:, None])

    def step(self, agent, w, P):
        u, d = agent.data()
        gain = np.einsum("kijt,kjt->kit", self.as_array(P), u)
        scale = 1 / (1 + (u * gain).sum(**KEEP))
        w = w + gain * scale * (d - (u * w).sum(**KEEP))
        P = P - gain[:, :, None] * gain[:, None] * scale[:, None]
        both = agent.combine(np.concatenate([w[:, None], P], axis=1))
        return dict(w=both[:, 0], P=both[:, 1:])


@pytest.mark.parametrize("links", [{}, ALL_IMPAIRMENTS])
def test_a_matrix_is_kept_and_sent_on_every_placement(links, shared_ray):
    experiment = small(strategies=[Kalman(), "atc", Kalman(np.asarray)], links=links, trials=4, theory=False)
    result = run_local(experiment)
    traced, plain, written = result.summary["strategies"].values()
    assert traced["not_compiled"] is None and written["not_compiled"]
    np.testing.assert_allclose(result.data.w[0], result.data.w[2], atol=1e-12)
    np.testing.assert_array_equal(an.run(experiment, an.Ray(3)).data.w, result.data.w)
    if not links:
        assert traced["bytes"] == 4 * plain["bytes"] and traced["msd"]["final"] < 0.02


@pytest.mark.parametrize("name", ["gradients", "u"])
def test_an_unknown_attribute_lists_those_that_exist(name):
    with pytest.raises(
        an.InputError, match=rf"agent has no '{name}'.*mu, round, id, weights, precision, data, gradient"
    ):
        run_local(small(strategies=[adapting_by(lambda agent, g: getattr(agent, name))]))


@given(st.integers(1, 70), st.sampled_from([1, 3, 300]), st.integers(0, 9))
def test_the_sorting_network_sorts(count, lanes, seed):
    x = np.random.default_rng(seed).choice([np.nan, np.inf, -np.inf, *range(20)], (count, lanes))
    expected = np.sort(x, axis=0)
    rows.sort(x)
    np.testing.assert_array_equal(x, expected)


def test_a_long_chain_is_compiled():
    def direction(agent, g):
        for _ in range(1500):
            g = -g
        return g

    result = run_local(small(strategies=["atc", adapting_by(direction)]))
    assert strategy_of(result, "Mine")["not_compiled"] is None
    np.testing.assert_array_equal(*result.data.w)


def test_only_the_links_of_the_network_can_be_state():
    class Remembering(an.Strategy):
        def weights(self, A):
            return {"A": A, "twice": A @ A}

        def init(self, agent, w):
            return dict(w=w, heard=agent.to_links(w, "twice"))

        def step(self, agent, w, heard):
            return dict(w=agent.combine(w), heard=agent.neighbours(w, "twice")[0])

    with pytest.raises(an.InputError, match=r'gives heard the shape .* the links of "A"'):
        run_local(small(strategies=[Remembering()]))
