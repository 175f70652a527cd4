"""Slow, dense reference for the mean-square behaviour of LMS networks.

Data:   d_k = u_k wo_k + v_k, with Gaussian rows u_k (circular when h = 2) and
        noise v_k that are independent over time and over agents.
Update: phi = A1' w;  psi = Ao' phi + (2/h) mu u* (d - u phi);  w = A2' psi.
A[l, k] is the weight that receiver k gives to sender l; columns sum to one.
The error is w* - w, runs start from w = 0, and results are per agent, not in dB.
Numbers in brackets are equations of Sayed (2014). It shares no code with the package.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag, solve_discrete_lyapunov


@dataclass
class Net:
    A1: np.ndarray  # (N, N)
    Ao: np.ndarray  # (N, N)
    A2: np.ndarray  # (N, N)
    mu: np.ndarray  # (N,) step sizes
    R: np.ndarray  # (N, M, M) regressor covariances E u* u
    s2v: np.ndarray  # (N,) measurement noise variances
    wo: np.ndarray  # (N, M) local models
    h: int  # 1 for real data, 2 for complex data
    drop: object = 0.0  # scalar or [l, k]: chance that a message is lost
    s2link: object = 0.0  # scalar or [l, k]: link noise variance per entry


def radius(B):
    return np.abs(np.linalg.eigvals(B)).max()


def perron(P):
    vals, vecs = np.linalg.eig(P)
    p = vecs[:, np.argmin(np.abs(vals - 1))]
    return (p / p.sum()).real


def mean_matrices(net):
    """E A1, E Ao, E A2: a lost weight goes back to the receiver."""
    return [A - A * net.drop + np.diag((A * net.drop).sum(0)) for A in (net.A1, net.Ao, net.A2)]


def limit_point(net):
    """q [9.7] and w* [11.162]."""
    A1, Ao, A2 = mean_matrices(net)
    q = net.mu * (A2 @ perron(A1 @ Ao @ A2))
    qR = q[:, None, None] * net.R
    return q, np.linalg.solve(qR.sum(0), np.einsum("kij,kj->i", qR, net.wo))


def noise_cov(net, k, K):
    """Gradient noise covariance when wo_k - phi_k has second moment K [11.167]."""
    c, R = 2 / net.h, net.R[k]
    return c**2 * ((net.s2v[k] + np.trace(R @ K)) * R + (c - 1) * R @ K @ R)


def metrics(net, S, h=1):
    """(MSD_k, ER_k) from an error second moment S with blocks of size hM."""
    q, _ = limit_point(net)
    Rbar = np.tensordot(q / q.sum(), net.R, 1)
    Rbar = Rbar if h == 1 else block_diag(Rbar, Rbar.T)
    N, m = len(q), len(Rbar)
    Skk = np.einsum("kikj->kij", S.reshape(N, m, N, m))
    return np.einsum("kii->k", Skk).real / h, np.einsum("ij,kji->k", Rbar, Skk).real / h


# ---- The book's two approximations (no drop variance, link noise or bias) ----


def hessians_and_moments(net):
    """H_k and G_k [11.12], of size hM."""
    H, G = [], []
    for k, (R, z) in enumerate(zip(net.R, net.wo - limit_point(net)[1])):
        Rs, Rq = noise_cov(net, k, np.outer(z, z.conj())), np.outer(R @ z, R @ z)
        H.append(2 * R if net.h == 1 else block_diag(R, R.T))
        G.append(Rs if net.h == 1 else np.block([[Rs, Rq], [Rq.conj().T, Rs.T]]))
    return np.array(H), np.array(G)


def first_order(net):
    """Scalars MSD [11.118], ER [11.186] and rate [11.47]."""
    (q, _), (H, G) = limit_point(net), hessians_and_moments(net)
    qH, qG = np.tensordot(q, H, 1), np.tensordot(q**2, G, 1)
    return (
        np.trace(np.linalg.solve(qH, qG)).real / (2 * net.h),
        np.trace(qG).real / (4 * q.sum()),
        1 - 2 * np.linalg.eigvalsh(qH)[0],
    )


def lyapunov(net):
    """(MSD_k, ER_k) from the full hMN x hMN equation [11.48, 11.178, 11.210]."""
    H, G = hessians_and_moments(net)
    I = np.eye(H.shape[1])
    T1, To, T2 = (np.kron(A.T, I) for A in mean_matrices(net))
    Mu = np.kron(np.diag(net.mu), I)
    B = T2 @ (To - Mu @ block_diag(*H)) @ T1
    return metrics(net, stein(B, T2 @ Mu @ block_diag(*G) @ Mu @ T2.T), net.h)


def stein(B, Y):
    """X = B X B* + Y. SciPy needs equal dtypes and does not test stability."""
    if radius(B) >= 1:
        raise ValueError("unstable in the mean")
    return solve_discrete_lyapunov(B.astype(np.result_type(B, Y)), Y)


# ---- Exact first and second moments ----


def moment_map(net):
    """Return (step, B, b): step maps the error's (mean, covariance) one iteration
    ahead, and the mean alone obeys m <- B m - b."""
    N, M = net.wo.shape
    c, I = 2 / net.h, np.eye(M)
    T1, To, T2 = (np.kron(A.T, I) for A in mean_matrices(net))
    MuH = block_diag(*(c * net.mu[:, None, None] * net.R))
    F, z = To - MuH, (net.wo - limit_point(net)[1]).ravel()
    drop, s2link = (np.broadcast_to(x, (N, N)) for x in (net.drop, net.s2link))

    def second(m, C):  # S[l, k] = E x_l x_k*
        return (C + np.outer(m, m.conj())).reshape(N, M, N, M).swapaxes(1, 2)

    def links(A, m, C):  # covariance that one exchange over A adds
        S, out = second(m, C), [0 * I] * N
        for l, k in np.argwhere(A - np.diag(np.diag(A))):
            D = S[l, l] + S[k, k] - S[l, k] - S[k, l]
            out[k] = out[k] + A[l, k] ** 2 * (1 - drop[l, k]) * (drop[l, k] * D + s2link[l, k] * I)
        return block_diag(*out)

    def gradients(m, C):  # covariance that the random data add
        S = second(m + z, C)
        return block_diag(*(net.mu[k] ** 2 * noise_cov(net, k, S[k, k]) for k in range(N)))

    def step(m, C):
        m, C = T1 @ m, T1 @ C @ T1.T + links(net.A1, m, C)
        m, C = F @ m - MuH @ z, F @ C @ F.conj().T + links(net.Ao, m, C) + gradients(m, C)
        return T2 @ m, T2 @ C @ T2.T + links(net.A2, m, C)

    return step, T2 @ F @ T1, T2 @ MuH @ z


def transient(net, steps):
    """Exact (MSD, ER), each (steps, N); row i holds the values after i + 1 updates."""
    step, B, _ = moment_map(net)
    m, C, out = np.tile(limit_point(net)[1], len(net.mu)), np.zeros(B.shape), []
    for _ in range(steps):
        m, C = step(m, C)
        out.append(metrics(net, C + np.outer(m, m.conj())))
    return tuple(np.swapaxes(out, 0, 1))


def steady_state(net, sweeps=1000):
    """Exact (MSD_k, ER_k, bias_k). The sweeps converge iff mean-square stable."""
    step, B, b = moment_map(net)
    m, C = -np.linalg.solve(np.eye(len(b)) - B, b), np.zeros(B.shape)
    for _ in range(sweeps):
        old, C = C, stein(B, step(m, C)[1] - B @ C @ B.conj().T)
        if np.abs(C).max() > 1e100:
            break
        if np.abs(C - old).max() <= 1e-10 * np.abs(C).max():
            return *metrics(net, C + np.outer(m, m.conj())), m.reshape(net.wo.shape)
    raise ValueError("mean-square unstable, or too close to the boundary")


def ms_radius(net):
    """Mean-square stable iff below 1. Builds an (NM)^2 square matrix: keep NM <= 30."""
    step, B, _ = moment_map(replace(net, s2v=0 * net.s2v, wo=0 * net.wo, s2link=0.0))
    n = len(B)
    return radius(np.array([step(np.zeros(n), E.reshape(n, n))[1].ravel() for E in np.eye(n * n)]))


def with_delays(net, delay):
    """Delay-free equivalent of a consensus, CTA or ATC network whose link l -> k is
    delay[l, k] iterations late. Agents N and above are relays with mu = 0."""
    N, D = len(net.mu), int(delay.max())
    (name,) = [a for a in ("A1", "Ao", "A2") if not np.array_equal(getattr(net, a), np.eye(N))]
    n, (l, k) = N * (D + 1), np.indices((N, N))

    def route(X):  # relay d*N + l holds what agent l sent d iterations ago
        out = np.zeros((n, n))
        out[delay * (l != k) * N + l, k] = X
        return out

    mats = dict(A1=np.eye(n), Ao=np.eye(n), A2=np.eye(n))
    mats[name] = route(getattr(net, name)) + np.eye(n, k=N)
    data = {
        a: np.concatenate([getattr(net, a)] + D * [0 * getattr(net, a)]) for a in ("mu", "R", "s2v", "wo")
    }
    return Net(**mats, **data, h=net.h, drop=route(net.drop), s2link=route(net.s2link))


# ---- Monte Carlo: the algorithm itself ----


def simulate(net, steps, runs, rng, delay=None):
    """Yield the iterates w, of shape (runs, N, M), after each update."""
    N, M = net.wo.shape
    delay = np.zeros((N, N), int) if delay is None else delay
    drop, s2link = (np.broadcast_to(x, (N, N)) for x in (net.drop, net.s2link))
    root = np.linalg.cholesky(net.R).conj().swapaxes(1, 2)

    def randn(*shape):
        x = rng.standard_normal(shape)
        return x if net.h == 1 else (x + 1j * rng.standard_normal(shape)) / np.sqrt(2)

    def combine(A, x, sent):
        sent[:] = [x, *sent[:-1]]
        out = x * np.diag(A)[:, None]
        for l, k in np.argwhere(A - np.diag(np.diag(A))):
            message = sent[delay[l, k]][:, l] + np.sqrt(s2link[l, k]) * randn(runs, M)
            out[:, k] += A[l, k] * np.where(rng.random((runs, 1)) < drop[l, k], x[:, k], message)
        return out

    w = np.zeros((runs, N, M), float if net.h == 1 else complex)
    sent = [[w] * (delay.max() + 1) for _ in range(3)]
    for _ in range(steps):
        u = np.einsum("rki,kij->rkj", randn(runs, N, M), root)
        d = (u * net.wo).sum(2) + np.sqrt(net.s2v) * randn(runs, N)
        phi = combine(net.A1, w, sent[0])
        gain = 2 / net.h * net.mu * (d - (u * phi).sum(2))
        w = combine(net.A2, combine(net.Ao, phi, sent[1]) + gain[..., None] * u.conj(), sent[2])
        yield w


def random_net(rng, h, N=3, M=2, mu=0.05):
    """A test case with nothing symmetric, equal or commuting."""

    def randn(*shape):
        return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if h == 2 else 0)

    As = [A / A.sum(0) for A in rng.random((3, N, N)) + np.eye(N)]
    X = randn(N, M, M)
    R = X @ X.conj().swapaxes(1, 2) / (2 * h * M) + 0.5 * np.eye(M)
    return Net(
        *As, mu * h * rng.uniform(0.5, 1, N), R, rng.uniform(0.05, 0.3, N), randn(M) + 0.3 * randn(N, M), h
    )
