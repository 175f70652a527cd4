"""ATC, CTA and consensus on reversible weights, where G = T B T^-1 is Hermitian and polynomials in it are cheap.

With 1/(1 - xy) = sum_j f_j(x) f_j(y) on G's spectrum, X = sum_j f_j(B) Y f_j(B)^H. Chebyshev's f_j need
about the square root of the number of terms in the series of eq. 11.58. Vectors are (agent, m, column).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy import fft, linalg, sparse

from adaptnet.agents.strategies.recursion import Recursion
from adaptnet.analysis.theory.linearising import LinearisingAgent
from adaptnet.analysis.theory.sampled.products import (
    BlockProduct,
    SplitMatrix,
    between,
    each,
    mixed,
    power_of,
)
from adaptnet.topology.lanczos import lanczos

TOLERANCE = 1e-3
MARGIN = 0.1  # Lanczos finds the spectrum from inside, so its ends move this share of the way to -1 and 1
POWERS = {"atc": 0.5, "cta": -0.5, "consensus": 0.0}  # T = p^(1/2) D^power, where D = I - mu H


def family_of(
    recursion: Recursion, weights: dict[str, sparse.csc_array], A: sparse.csc_array, mu: np.ndarray
) -> str | None:
    """Which of the three the step is, judged by what it does to random input."""
    w, H, noise = np.random.default_rng(0).uniform(1, 2, (3, len(mu), 1, 1))
    agent = LinearisingAgent(weights, mu, H[None], noise[None])
    if len(recursion.init(agent, w)) > 1:
        return None
    after = recursion.step(agent, w=w)["w"]
    psi = mixed(A.T, w)

    def descent(x: np.ndarray) -> np.ndarray:
        return agent.mu * (H * x + noise)

    forms = {"atc": mixed(A.T, w - descent(w)), "cta": psi - descent(psi), "consensus": psi - descent(w)}
    return next((name for name, form in forms.items() if np.allclose(after, form, 1e-12, 1e-12)), None)


def symmetrised(A: sparse.csc_array, p: np.ndarray) -> sparse.csr_array | None:
    """p^(1/2) A' p^(-1/2), if it is symmetric and p is even enough to divide by."""
    if p.min() < 1e-8 * p.max():
        return None
    matrix = between(p**0.5, sparse.csr_array(A.T), p**-0.5)
    x = np.random.default_rng(0).uniform(-1, 1, len(p))  # far cheaper than a transposed copy
    return matrix if abs(matrix @ x - matrix.T @ x).max() < 1e-11 else None


class Spectrum(NamedTuple):
    radius: float  # never above the true one
    converged: bool  # whether it is the true one
    low: float
    high: float

    @property
    def reach(self) -> float:
        return max(-self.low, self.high)


@dataclass(frozen=True)
class Balanced:
    """One mode. G is D^(1/2) A D^(1/2) for diffusion and A - mu H for consensus, with A symmetrised."""

    family: str
    A: sparse.csr_array
    p: np.ndarray
    mu: np.ndarray
    H: np.ndarray
    most_terms: int

    @cached_property
    def D(self) -> np.ndarray:
        return np.eye(self.H.shape[-1]) - self.mu[:, None, None] * self.H

    @cached_property
    def T(self) -> np.ndarray:
        return np.sqrt(self.p / self.p.max())[:, None, None] * power_of(self.D, POWERS[self.family])

    @cached_property
    def inverse(self) -> np.ndarray:
        return 1 / self.T if self.T.shape[-1] == 1 else np.linalg.inv(self.T)

    def scaled(self, scale: float, shift: float, precision: type) -> BlockProduct:
        """scale (G - shift I)"""
        identity = np.eye(self.H.shape[-1])
        if self.family == "consensus":
            sides = None
            own = self.D - (1 + shift) * identity
        else:
            sides = power_of(self.D, 0.5)
            own = np.broadcast_to(-shift * identity, self.D.shape)
        if len(identity) == 1:
            side = np.ones(len(own)) if sides is None else sides.ravel()
            G = between(scale * side, self.A, side).astype(precision, copy=False)
            diagonal = sparse.diags_array((scale * own).ravel().astype(precision), format="csr")
            return BlockProduct(SplitMatrix(G + diagonal if own.any() else G), None, None)
        kind = np.result_type(precision, np.complex64) if np.iscomplexobj(self.H) else precision
        sides = None if sides is None else sides.astype(kind)
        return BlockProduct(
            SplitMatrix((scale * self.A).astype(precision)), sides, (scale * own).astype(kind)
        )

    @cached_property
    def spectrum(self) -> Spectrum | None:
        """By Lanczos's process, for long enough to resolve the gap to 1. None if that takes too long."""
        G = self.scaled(1, 0, np.float64)
        root = np.sqrt(self.p)[:, None, None]
        x = np.random.default_rng(0).standard_normal((*self.H.shape[:2], 1)).astype(self.H.dtype)
        x = x / np.linalg.norm(x) + root  # the slowest mode is near the Perron vector
        for steps, found in zip(range(1, 2 * self.most_terms), lanczos(G.times, x)):
            if found.is_complete or steps % (10 + steps // 200 * 20) == 0:
                ends = found.ends()
                if found.is_complete or ends.radius >= 1 or steps**2 * (1 - ends.radius) > 49:
                    low = ends.low - MARGIN * (1 + ends.low)
                    high = ends.high + MARGIN * (1 - ends.high)
                    return Spectrum(ends.radius, bool(ends.residual < 1e-7), low, high)
        return None

    @property
    def ends(self) -> tuple[float, float]:
        """The centre and the half-width of the interval that holds the spectrum."""
        assert self.spectrum
        return (self.spectrum.high + self.spectrum.low) / 2, (self.spectrum.high - self.spectrum.low) / 2

    @cached_property
    def terms(self) -> int:
        """The expansion converges at a rate set by its nearest pole, x = 1/y."""
        assert self.spectrum
        centre, half = self.ends
        _, _, low, high = self.spectrum
        pole = min(abs(1 / y - centre) / half for y in (low, high) if y)
        return 2 + int(np.log(1 / TOLERANCE / np.sqrt(1 - self.spectrum.reach)) / np.arccosh(pole))

    @cached_property
    def factors(self) -> np.ndarray:
        """The Chebyshev coefficients of the f_j, as (j, term)."""
        centre, half = self.ends
        n = self.terms
        x = centre + half * np.cos(np.pi * (np.arange(n) + 0.5) / n)
        values, vectors = np.linalg.eigh(1 / (1 - np.outer(x, x)))
        kept = values > TOLERANCE
        coefficients = fft.dct((vectors[:, kept] * np.sqrt(values[kept])).T) / n
        coefficients[:, 0] /= 2
        return coefficients

    @cached_property
    def doubled(self) -> BlockProduct:
        """Twice G, with its spectrum mapped to [-1, 1]. Single precision will do unless the gap is small."""
        centre, half = self.ends
        return self.scaled(2 / half, centre, np.float32 if self.terms < 300 else np.float64)

    def polynomials(self, coefficients: np.ndarray, added: np.ndarray) -> Iterator[np.ndarray]:
        """f(B) Q added, for the polynomial f in each row of coefficients."""
        x = -self.mu[:, None, None] * added
        if self.family == "atc":
            root = np.sqrt(self.p)[:, None, None]
            x = mixed(self.A, root * x) / root
        x = each(self.T, x)
        precision = self.doubled.matrix.dtype
        size = abs(x).max() or 1.0
        x = (x / size).astype(np.result_type(precision, np.complex64) if np.iscomplexobj(x) else precision)
        sums = np.zeros((x.view(precision).size, len(coefficients)), precision, order="F")
        waiting = np.empty((8, *x.shape), x.dtype)  # adding several terms at once saves passes over memory
        terms = chebyshev_terms(self.doubled, x)
        add = linalg.get_blas_funcs("gemm", [sums])
        for first in range(0, coefficients.shape[1], len(waiting)):
            weights = coefficients[:, first : first + len(waiting)].T.astype(precision)
            for slot, term in enumerate(islice(terms, len(weights))):
                waiting[slot] = term
            flat = waiting[: len(weights)].reshape(len(weights), -1).view(precision)
            sums = add(1, flat.T, weights, 1, sums, overwrite_c=True)
        back = size * self.inverse
        return (each(back, total.view(x.dtype).reshape(x.shape)) for total in sums.T)

    def responses(self, noise: np.ndarray) -> Iterator[np.ndarray]:
        """Vectors whose outer products add up to the X that Y = Q noise noise^H Q^H causes."""
        return self.polynomials(self.factors, noise)

    def bias(self, gradient: np.ndarray) -> np.ndarray:
        """(I - B)^-1 Q gradient"""
        centre, half = self.ends
        coefficients = chebyshev.chebinterpolate(lambda x: 1 / (1 - centre - half * x), 2 * self.terms)  # type: ignore[type-var]
        return next(self.polynomials(coefficients[None], gradient))


def chebyshev_terms(doubled: BlockProduct, x: np.ndarray) -> Iterator[np.ndarray]:
    yield x
    last = x
    x = doubled.times(x) / 2
    while True:
        yield x
        following = doubled.times(x)
        following -= last
        last, x = x, following
