"""Updates, combiners and the strategies for groups and for duals: against a loop over agents, and closed forms."""

import numpy as np
import pytest
from cases import DIRECTED, run_local, small, strategy_of
from scipy.stats import trim_mean

import adaptnet as an
from adaptnet.experiment.problem import resolve

N, M, ROUNDS = 6, 3, 40
GROUPS = [0, 0, 0, 1, 1, 2]
DENSE = an.Network("geometric", agents=N, radius=0.6, rule="averaging", groups=GROUPS)


def experiment_for(strategy, is_complex, network=DENSE, **more):
    cost = an.LeastSquares(dim=M, complex=is_complex, noise_variance=0.1)
    settings = dict(
        mu={"uniform": [0.02, 0.05]}, initial=dict(normal=0.3), trials=1, rounds=ROUNDS, theory=False
    )
    return small(network=network, cost=cost, strategies=[strategy], **settings | more)


def rounds_of(problem):
    """In each, every agent's row and target."""
    data = problem.cost.stream(problem.experiment.seed, np.arange(N), range(1))
    for i in range(ROUNDS):
        data.draw(i, 0)
        yield list(zip(data.sample.u[0, ..., 0], data.sample.d[0, :, 0]))


def gradient(w, u, d):
    return -(1 if np.iscomplexobj(u) else 2) * u.conj() * (d - u @ w)


def assert_ends_at(experiment, w):
    np.testing.assert_allclose(run_local(experiment).data.w[0, 0], w, rtol=0, atol=1e-12)


# One agent's adaptation. `kept` is its own dict.


def nlms(w, mu, u, d, kept):
    return w + mu * u.conj() * (d - u @ w) / (0.1 + np.linalg.norm(u) ** 2)


def rls(w, mu, u, d, kept):
    """With the correlation matrix itself, and no recursion for its inverse."""
    kept["R"] = 0.95 * kept.get("R", 0.5 * np.eye(M)) + np.outer(u.conj(), u)
    return w + mu * np.linalg.solve(kept["R"], u.conj()) * (d - u @ w)


def sign(w, mu, u, d, kept):
    e = d - u @ w
    return w + mu * u.conj() * e / abs(e)


def huber(w, mu, u, d, kept):
    return w - mu * gradient(w, u, d) * min(1, 0.3 / abs(d - u @ w))


def soft_threshold(x, by):
    return np.array([entry * max(0, 1 - by / abs(entry)) for entry in x])


def prox_l1(w, mu, u, d, kept):
    return soft_threshold(w - mu * gradient(w, u, d), mu * 0.8)


def momentum(w, mu, u, d, kept):
    kept["v"] = 0.7 * kept.get("v", 0) + gradient(w, u, d)
    return w - mu * kept["v"]


def adam(w, mu, u, d, kept):
    g = gradient(w, u, d)
    kept["t"] = t = kept.get("t", 0) + 1
    kept["m"] = 0.9 * kept.get("m", 0) + 0.1 * g
    kept["v"] = 0.999 * kept.get("v", 0) + 0.001 * abs(g) ** 2
    return w - mu * kept["m"] / (1 - 0.9**t) / (np.sqrt(kept["v"] / (1 - 0.999**t)) + 1e-8)


def sparse_nlms(w, mu, u, d, kept):
    return soft_threshold(nlms(w, mu, u, d, kept), mu * 0.1)


UPDATES = {
    nlms: dict(name="nlms", eps=0.1),
    rls: dict(name="rls", forgetting=0.95, eps=0.5),
    sign: "sign",
    huber: dict(name="huber", delta=0.3),
    prox_l1: dict(name="prox-l1", weight=0.8),
    momentum: dict(name="momentum", beta=0.7),
    adam: "adam",
    sparse_nlms: [dict(name="nlms", eps=0.1), dict(name="prox-l1", weight=0.1)],
}


class Mine(an.Strategy):
    def step(self, agent, w):
        psi = agent.combine(w)
        return dict(w=psi - agent.mu * agent.gradient(psi))


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("kind", [an.ATC, Mine])
@pytest.mark.parametrize("adapt", UPDATES)
def test_an_update_follows_its_equation(adapt, kind, is_complex):
    experiment = experiment_for(kind(update=UPDATES[adapt]), is_complex)
    problem = resolve(experiment)
    A, w, kept = problem.A.toarray(), problem.initial, [{} for _ in range(N)]

    def combined(x):
        return [sum(A[l, k] * x[l] for l in range(N)) for k in range(N)]

    for rows in rounds_of(problem):
        w = combined(w) if kind is Mine else w
        w = [adapt(w[k], problem.mu[k], *rows[k], kept[k]) for k in range(N)]
        w = w if kind is Mine else combined(w)
    assert_ends_at(experiment, w)


def on_each_part(function):
    return lambda own, heard, a: (
        function(heard.real) + (1j * function(heard.imag) if np.iscomplexobj(heard) else 0)
    )


def clipped(own, heard, a):
    return own + sum(
        weight * (x - own) * min(1, 0.1 / (np.linalg.norm(x - own) or 1)) for weight, x in zip(a, heard)
    )


COMBINERS = [
    ("median", on_each_part(lambda x: np.median(x, axis=0))),
    ("trimmed-mean", on_each_part(lambda x: np.sort(x, axis=0)[1:-1].mean(0) if len(x) > 2 else x.mean(0))),
    (dict(name="trimmed-mean", trim=0.25), on_each_part(lambda x: trim_mean(x, 0.25))),
    (dict(name="clipped", radius=0.1), clipped),
]
NETWORKS = [
    (DENSE, []),
    (DENSE, [1, 4]),
    (an.Network(edges=DIRECTED, directed=True), []),
    (an.Network(sequence=["ring", "complete"], agents=N), []),
]


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize(("network", "absent"), NETWORKS)
@pytest.mark.parametrize(("combiner", "combine"), COMBINERS)
def test_a_combiner_follows_its_equation(combiner, combine, network, absent, is_complex):
    links = dict(events=[dict(start=1, absent=absent)] if absent else [])
    experiment = experiment_for(an.ATC(combiner=combiner), is_complex, network, links=links)
    problem = resolve(experiment)
    w = problem.initial.copy()
    for i, rows in enumerate(rounds_of(problem)):
        A = problem.phases[i % len(problem.phases)].toarray()
        psi = np.array([w[k] - problem.mu[k] * gradient(w[k], *rows[k]) for k in range(N)])
        for k in set(range(N)) - set(absent):
            heard = [l for l in range(N) if A[l, k] and l not in absent]
            w[k] = combine(psi[k], psi[heard], A[heard, k])
    assert_ends_at(experiment, w)


@pytest.mark.parametrize("links", [{}, dict(drop=0.5)])
def test_a_fusion_centre_takes_the_median_of_all(links):
    experiment = experiment_for(an.Centralized(combiner="median"), False, links=links)
    problem = resolve(experiment)
    w = problem.initial
    for rows in rounds_of(problem):
        w = [np.median([w[k] - problem.mu[k] * gradient(w[k], *rows[k]) for k in range(N)], axis=0)] * N
    assert_ends_at(experiment, w)


@pytest.mark.parametrize("is_complex", [False, True])
def test_multitask_follows_its_equation(is_complex):
    experiment = experiment_for(an.Multitask(eta=2), is_complex)
    problem = resolve(experiment)
    A, w = problem.A.toarray(), problem.initial
    for rows in rounds_of(problem):
        psi = []
        for k in range(N):
            others = [l for l in range(N) if A[l, k] and GROUPS[l] != GROUPS[k]]
            pull = sum((w[l] - w[k]) / len(others) for l in others)
            psi.append(w[k] - problem.mu[k] * gradient(w[k], *rows[k]) + problem.mu[k] * 2 * pull)
        w = [sum(A[l, k] * psi[l if GROUPS[l] == GROUPS[k] else k] for l in range(N)) for k in range(N)]
    assert_ends_at(experiment, w)


@pytest.mark.parametrize("is_complex", [False, True])
def test_admm_follows_its_paper(is_complex):
    experiment = experiment_for(an.ADMM(penalty=3), is_complex)
    problem = resolve(experiment)
    A, w = problem.A.toarray(), problem.initial
    neighbours = [[l for l in range(N) if A[l, k] and l != k] for k in range(N)]

    def gaps(w):
        return [3 * sum(w[k] - w[l] for l in neighbours[k]) for k in range(N)]

    dual = np.array(gaps(w))
    for rows in rounds_of(problem):
        steps = [1 / (2 * 3 * len(neighbours[k]) + 1 / problem.mu[k]) for k in range(N)]
        w = [w[k] - steps[k] * (gradient(w[k], *rows[k]) + gaps(w)[k] + dual[k]) for k in range(N)]
        dual = dual + gaps(w)
    assert_ends_at(experiment, w)


def lone_msd_db(strategy, is_complex=False, **more):
    cost = an.LeastSquares(dim=10, noise_variance=0.01, complex=is_complex)
    experiment = an.Experiment(
        network=dict(graph="ring", agents=1), cost=cost, strategies=[strategy], trials=400
    )
    msd = strategy_of(run_local(experiment.model_copy(update=more)))["msd"]
    assert msd["stderr"] < 0.006 * msd["measured"]  # 0.026 dB
    return 10 * np.log10(msd["measured"])


@pytest.mark.parametrize("mu", [0.1, 0.5, 1])
def test_lone_nlms_has_its_textbook_level(mu):
    expected = mu / (2 - mu) * 0.01 * 10 / (10 - 2)
    assert lone_msd_db(an.ATC(update="nlms", mu=mu), rounds=6000) == pytest.approx(
        10 * np.log10(expected), abs=0.1
    )


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("forgetting", [0.99, 0.995])
def test_lone_rls_has_its_textbook_level_and_keeps_it(forgetting, is_complex):
    expected = 10 * 0.01 * (1 - forgetting) / (1 + forgetting)
    strategy = an.ATC(update=dict(name="rls", forgetting=forgetting), mu=1)
    assert lone_msd_db(strategy, is_complex, rounds=8000) == pytest.approx(10 * np.log10(expected), abs=0.3)


TABLE = np.random.default_rng(0).normal(size=(60, 3))


@pytest.mark.parametrize(
    ("entry", "more", "words"),
    [
        (dict(update="nlsm"), {}, "Did you mean 'nlms'.*rls, sign, huber, prox-l1, momentum, adam"),
        (dict(combiner="krum"), {}, "median, trimmed-mean, clipped"),
        (dict(update=dict(name="rls", lam=1)), {}, "rls.lam is not a setting.*forgetting, eps"),
        (dict(update=dict(name="rls", forgetting=2)), {}, "rls.forgetting = 2"),
        (dict(update=dict(name="sign", delta=2)), {}, "sign has none"),
        (dict(combiner=dict(name="trimmed-mean", trim=0.7)), {}, "trim = 0.7"),
        (dict(update=["momentum", "nlms"]), {}, "only it can come first"),
        (dict(updates="nlms"), {}, "atc.updates.*label, mu, mu_decay, rule, update, combiner"),
        (dict(name="choco", bit=2), {}, "choco.bit.*compressor, k, bits, gamma, label"),
        (dict(update="nlms"), dict(cost=an.Logistic()), "update nlms.*logistic"),
        (dict(update="huber"), dict(cost={}, data=an.Data(TABLE, batch=4)), "update huber.*data.batch"),
        (dict(update="rls"), dict(cost=dict(rho=1), data=an.Data(TABLE)), "update rls.*cost.rho"),
        (dict(update="rls"), dict(cost=dict(dim=1001)), "limit on dim is 1,000"),
        (dict(name="adaptive-atc", combiner="median"), {}, "never calls"),
        (dict(name="multitask"), {}, "needs groups"),
        (dict(name="admm"), dict(network=an.Network(edges=DIRECTED, directed=True)), "reversible"),
        (dict(name="local-steps"), dict(cost=dict(regressors=dict(ar=0.5))), "further samples"),
    ],
)
def test_what_cannot_run_is_refused_by_name(entry, more, words):
    with pytest.raises(an.InputError, match=words):
        resolve(small(strategies=[dict(name="atc") | entry], **more))


def test_adam_has_not_settled_while_its_steps_still_grow():
    experiment = small(
        strategies=[an.ATC(update="adam")], cost=dict(dim=3, noise_variance=0), mu=0.03, trials=10
    )
    early, late = (
        strategy_of(run_local(experiment.model_copy(update=dict(rounds=n)))) for n in (1200, "auto")
    )
    assert early["msd"]["final"] < 1e-15 and early["verdict"] == "unsettled"
    assert late["msd"]["measured"] > 1e-8
