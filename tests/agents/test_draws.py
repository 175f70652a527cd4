import numba
import numpy as np
import pytest
from scipy import stats

from adaptnet.agents.kernels import draws


@numba.njit
def philox(a, b, c, d, key):
    return draws.philox(a, b, c, d, key)


def box_muller(first, second):
    normals = np.empty((4, 1), np.float32)
    draws.to_normals(np.array([[first], [second]] * 2, np.uint32), normals, 1)
    return tuple(normals[:2, 0])


def normals(seed=1, owners=range(1000), trials=range(250), stream=0, round=0, count=8):
    source, parts = draws.normals_for(seed, np.array(owners), trials, count), []
    for first in range(0, len(owners), source.owners):
        filled = source.fill(first, stream, round, 0)
        parts.append(source.z[:, :filled].astype(float))
    return np.concatenate(parts, axis=1).reshape(count, -1)


@pytest.mark.parametrize(
    ("counter", "key", "answer"),
    [  # the known answers published with Random123
        ([0] * 4, 0, (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ([2**32 - 1] * 4, 2**64 - 1, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            0x299F31D0A4093822,
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_philox_gives_its_known_answers(counter, key, answer):
    assert philox(*map(np.uint64, [*counter, key])) == answer


def test_polynomials_match_the_library_functions():
    words = np.random.default_rng(0).integers(0, 2**32 - 2**24, (2000, 2), dtype=np.uint32)
    for first, second in [*words, np.uint32([0, 0]), np.uint32([1, 2**31])]:
        radius = np.sqrt(-2 * np.log((int(first) + 0.5) / 2**32))
        angle = int(second.view(np.int32)) * np.pi / 2**32
        expected = radius * np.cos(angle) * (-1) ** int(second % 2), radius * np.sin(angle)
        np.testing.assert_allclose(box_muller(first, second), expected, atol=3e-6)
    assert box_muller(np.uint32(2**32 - 1), np.uint32(5)) == (0, 0)


def test_normals_are_normal_into_their_tails():
    z = np.concatenate([normals(round=i).ravel() for i in range(5)])
    assert stats.kstest(z[:2_000_000], "norm").pvalue > 1e-3
    for level in (2, 3, 4, 4.5):
        assert stats.binomtest(int((abs(z) > level).sum()), len(z), 2 * stats.norm.sf(level)).pvalue > 1e-3


@pytest.mark.parametrize(
    "change",
    [dict(seed=2), dict(owners=range(1, 1001)), dict(trials=range(1, 251)), dict(stream=1), dict(round=1)],
)
def test_neighbouring_keys_are_independent(change):
    z = np.vstack([normals(), normals(**change)])
    for values in (z, z**2):
        correlation = np.corrcoef(values) - np.eye(len(z))
        assert abs(correlation).max() < 4.5 / np.sqrt(z.shape[1])


def test_a_draw_does_not_depend_on_what_is_drawn_beside_it():
    np.testing.assert_array_equal(normals(owners=[7], trials=range(3, 4))[:, 0], normals()[:, 7 * 250 + 3])
