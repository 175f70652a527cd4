"""What every strategy must keep to: the same bits on every placement, and after an interruption."""

import numpy as np
import pytest
from cases import ALL_IMPAIRMENTS, run_local, run_to_a_checkpoint, small

import adaptnet as an
from adaptnet.agents.strategies.combiners import COMBINERS
from adaptnet.agents.strategies.updates import UPDATES
from adaptnet.experiment.settings.strategies import BUILT_IN

OPTIONS = {
    "general": [dict(A1="A", A2="A")],
    "choco": [dict(compressor=one) for one in ("top-k", "random-k", "quantise")],
}
EVERY = [
    *(kind(**options) for name, kind in BUILT_IN.items() for options in OPTIONS.get(name, [{}])),
    *(an.ATC(update=name) for name in UPDATES),
    *(an.CTA(combiner=name) for name in COMBINERS),
    an.Centralized(update=["nlms", "momentum"], combiner="median", mu=0.05),
    an.LocalSteps(
        2, update="adam", combiner=dict(name="clipped", radius=0.01), mu_decay=dict(after=9, power=0.6)
    ),
    an.Consensus(rule="gossip", combiner="trimmed-mean"),
]
NETWORK = an.Network("geometric", agents=5, radius=0.6, groups=[0, 0, 1, 1, 1])


OWN_PACE = dict(
    clock=dict(
        compute={"uniform": [0.01, 0.05]}, latency={"default": 0.03}, timeout=0.01, straggler_chance=0.1
    ),
    links={key: value for key, value in ALL_IMPAIRMENTS.items() if key != "delay"},
    attack=dict(agents=[3], kind="noise", size=0.1),
)
SETTINGS = {
    "perfect": {},
    "impaired": dict(links=ALL_IMPAIRMENTS, attack=dict(agents=[3], kind="dissensus")),
    "timeout": dict(clock=OWN_PACE["clock"], links=dict(drop=0.2)),
    "timeout, impaired": OWN_PACE,
}


def every(setting):
    """Gossip has no meaning with a timeout."""
    return EVERY[:-1] if "clock" in SETTINGS[setting] else EVERY


def experiment(strategies, setting, is_complex=False):
    cost = an.LeastSquares(dim=9, complex=is_complex, regressor_power={"uniform": [1, 2]})
    return small(
        network=NETWORK,
        cost=cost,
        strategies=strategies,
        mu={"uniform": [0.004, 0.006]},
        trials=3,
        initial=dict(normal=0.1),
        theory=False,
        **SETTINGS[setting],
    )


@pytest.mark.parametrize("strategy", EVERY, ids=repr)
@pytest.mark.parametrize("is_complex", [False, True])
def test_it_is_pure(strategy, is_complex):
    an.check_strategy(strategy, complex=is_complex)


@pytest.mark.parametrize(
    ("setting", "is_complex"),
    [
        ("perfect", False),
        ("perfect", True),
        ("impaired", True),
        ("timeout", False),
        ("timeout, impaired", True),
    ],
)
def test_it_gives_the_same_bits_on_every_placement(setting, is_complex, shared_ray):
    alone = np.concatenate(
        [run_local(experiment([one], setting, is_complex)).data.w for one in every(setting)]
    )
    assert np.isfinite(alone).all()
    for on in (an.Local(window=7), an.Ray(2), an.Ray(3, transport="zeromq"), an.Ray("per-agent", window=1)):
        np.testing.assert_array_equal(
            an.run(experiment(every(setting), setting, is_complex), on).data.w, alone
        )


@pytest.mark.parametrize("setting", ["perfect", "impaired", "timeout, impaired"])
@pytest.mark.parametrize(
    ("first", "then"), [(an.Local(window=13), an.Ray(3)), (an.Ray(2, window=13), an.Local())]
)
def test_it_gives_the_same_bits_after_resuming(first, then, setting, tmp_path, shared_ray):
    run_to_a_checkpoint(experiment(every(setting), setting), first, out=tmp_path)
    assert not (tmp_path / "results.nc").exists()
    resumed, whole = an.resume(tmp_path, then).data, run_local(experiment(every(setting), setting)).data
    for name in ("w", "messages", "delivered"):
        np.testing.assert_array_equal(resumed[name], whole[name])
    np.testing.assert_allclose(resumed.msd, whole.msd, rtol=1e-12)
