"""Noise from links that open and close together: under gossip, failures and absences.

A link s that is open with the indicator t_s adds (t_s - E t_s) g_s, for the gap g_s between its message and the
receiver's own value. So two links' noises have the covariance Cov(t_s, t_u) E g_s g_u^H. That no longer splits by
site, and all the sites of the system count as one block.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from adaptnet.agents.costs.modes import adjoint
from adaptnet.analysis.theory.dense.noise import Noise
from adaptnet.analysis.theory.linearising import LinkNoise
from adaptnet.budget import PER_ENTRY, spend
from adaptnet.topology.links import LinkModel


@dataclass(frozen=True)
class Coupling:
    covariance: np.ndarray  # between the rows that the ports see. Zero where Noise has it already
    into: sparse.csr_array  # [the ports' input, row]


def coupling_of(ports: list[list[LinkNoise | None]], links: LinkModel, agents: int, m: int) -> Coupling:
    """From the ports of each phase. Different phases are different rounds, and so independent."""
    watched = Noise.watched_by_gradient(agents, links.participation)
    unlinked = LinkNoise.plain(np.zeros(agents), watched)
    phases = [[port or unlinked for port in phase] for phase in ports]
    size = m * sum(len(port.chances) for phase in phases for port in phase)
    spend(5 * PER_ENTRY * size**2, memory=8 * 8 * size**2)
    blocks = []
    for phase in phases:
        l, k, chances = (
            np.concatenate(parts) for parts in zip(*((p.senders, p.receivers, p.chances) for p in phase))
        )
        covariance = np.outer(chances, chances) * (links.lift(l, k) - 1)
        np.fill_diagonal(covariance, 0)
        blocks.append(covariance)
    into = sparse.block_diag([port.into for phase in phases for port in phase])
    whole = np.kron(block_diag(*blocks), np.ones((m, m)))
    return Coupling(whole, sparse.csr_array(sparse.kron(into, sparse.eye_array(m))))


@dataclass(frozen=True)
class CoupledNoise:
    """Like Noise, on arrays (mode, 1, row, row)."""

    each: Noise
    coupling: Coupling
    grows = True

    def at(self, means: np.ndarray) -> np.ndarray:
        by_site = means.reshape(len(means), -1, self._m, means.shape[-1])
        return self._as_one(self.each.at(by_site)) + self._between(means @ adjoint(means))

    def growth(self, K: np.ndarray) -> np.ndarray:
        sites = K.shape[-1] // self._m
        by_site = np.einsum("jsisl->jsil", K.reshape(len(K), sites, self._m, sites, self._m))
        return self._as_one(self.each.growth(by_site)) + self._between(K)

    def positive(self) -> np.ndarray:
        return self._as_one(self.each.positive())

    def sizes(self, noise: np.ndarray) -> np.ndarray:
        diagonal = np.einsum("jkii->ji", noise).reshape(len(noise), -1, self._m, 1)
        roots = np.repeat(
            np.sqrt(np.broadcast_to(self.each.sizes(diagonal), (diagonal.shape[1], 1, 1))), self._m
        )
        return np.outer(roots, roots)

    @cached_property
    def _m(self) -> int:
        return int(self.each.modes.H.shape[-1])

    def _between(self, K: np.ndarray) -> np.ndarray:
        spend(4 * PER_ENTRY * K.size, memory=8 * K.nbytes)
        into = self.coupling.into
        return np.array([into @ (into @ (self.coupling.covariance * one)).T for one in K[:, 0]]).swapaxes(
            1, 2
        )[:, None]

    def _as_one(self, blocks: np.ndarray) -> np.ndarray:
        modes, sites, m, _ = blocks.shape
        whole = np.zeros((modes, sites, m, sites, m), blocks.dtype)
        np.einsum("jsisl->jsil", whole)[...] = blocks
        return whole.reshape(modes, 1, sites * m, sites * m)
