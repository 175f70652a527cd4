import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("adaptnet", derandomize=True, deadline=None, database=None)
settings.load_profile("adaptnet")
gc.set_threshold(200_000)  # as the command does: the libraries and the compiler hold millions of objects


@pytest.fixture(scope="session", autouse=True)
def scratch_home(tmp_path_factory):
    """A net under the embedded Ray's guard: with this file at home, Ray queries no cloud metadata."""
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    # Matplotlib scans every font again whenever its folder moves.
    fonts = os.environ.get("MPLCONFIGDIR", Path(__file__).parents[1] / ".pytest_cache" / "matplotlib")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MPLCONFIGDIR", str(fonts))
        patch.setenv("HOME", str(home))
        yield home


@pytest.fixture(scope="module")
def shared_ray():
    """One Ray for all the runs of a module, whose actors wait for the next."""
    from adaptnet.orchestrator.ray import warm_pool

    with warm_pool.keep_actors():
        warm_pool.keep_ray_up(8)
        yield
