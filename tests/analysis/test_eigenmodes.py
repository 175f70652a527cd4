import numpy as np
import oracle
import pytest
from cases import LECTURE, small, stages

import adaptnet as an

N, M = 5, 3


@pytest.mark.parametrize("h", [1, 2])
@pytest.mark.parametrize("white", [True, False])
def test_the_terms_sum_to_the_oracles_lyapunov_value(h, white):
    rng = np.random.default_rng(0)
    links = rng.uniform(0, 0.1, (N, N))
    A = links + links.T + np.diag(1 - (links + links.T).sum(0))
    root = rng.standard_normal((M, M * h)).view(complex if h == 2 else float)
    R, noise = 1.5 * np.eye(M) if white else root @ root.conj().T + np.eye(M), rng.uniform(0.01, 0.1, N)
    shape = dict(regressor_power=1.5, dim=M) if white else dict(regressor_covariance=R)
    cost = an.LeastSquares(complex=h == 2, noise_variance=noise, **shape)
    terms = an.eigenmodes(an.Experiment(network=an.Network(matrix=A), cost=cost, mu=0.01))

    def lyapunov(name, A, noise):
        n = len(A)
        data = dict(mu=np.full(n, 0.01), R=np.array([R] * n), s2v=noise, wo=np.ones((n, M)), h=h)
        return oracle.lyapunov(oracle.Net(**stages(name, A), **data))[0].mean()

    alone = np.mean([lyapunov("atc", np.eye(1), noise[[k]]) for k in range(N)])
    expected = [*(lyapunov(name, A, noise) for name in LECTURE), alone]
    np.testing.assert_allclose(terms.sum(["a_mode", "h_mode"]), expected, rtol=1e-9)
    np.testing.assert_allclose(terms.lambda_A, np.linalg.eigvalsh(A)[::-1])


def test_an_unstable_mode_is_infinite():
    terms = an.eigenmodes(small(network=an.Network(matrix=[[0.1, 0.9], [0.9, 0.1]]), mu=0.2))
    assert np.isinf(terms.values[..., 0]).tolist() == [[0, 0], [0, 0], [0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("changes", "need"),
    [
        (dict(network=an.Network(matrix=[[0.7, 0.4], [0.3, 0.6]])), "symmetric"),
        (dict(mu=[0.01, 0.02, 0.01]), "step size"),
        (dict(cost=an.LeastSquares(regressor_power=[1, 2, 1])), "Hessian"),
        (dict(cost=an.LeastSquares(model=[[1], [2], [3]])), "minimiser"),
    ],
)
def test_a_broken_assumption_is_named(changes, need):
    with pytest.raises(an.InputError, match=need):
        an.eigenmodes(small(**dict(network=an.Network("ring", agents=3)) | changes))
