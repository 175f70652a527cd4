"""What each released version stored still opens and resumes. Never write these files again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from stored_kinds import KINDS, experiment_of

import adaptnet as an
from adaptnet.orchestrator.checkpoints.file import read_checkpoint

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", [1, 2])
def test_one_experiment_at_round_21_and_at_its_end(version, tmp_path):
    folder = HERE / f"format-{version}"
    stored, raw = an.load_result(folder), xr.load_dataset(folder / "results.nc")
    assert raw.format_version == version and stored.summary == json.loads(raw.summary)
    xr.testing.assert_equal(stored.data, raw)
    assert "atc" in repr(stored) and stored.plot()
    assert "no replay" not in an.report(folder, out=tmp_path / "page.html").read_text()
    shutil.copy(folder / "checkpoint.npz", tmp_path)
    assert read_checkpoint(tmp_path).snapshot.round == 21
    resumed = an.resume(tmp_path)
    for name in ("w", "msd", "messages"):
        np.testing.assert_allclose(resumed.data[name], stored.data[name], rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "from_round"), [("auto", 150), ("logistic", 200), ("late", 0), ("clusters", 0)]
)
def test_format_1_resumes_to_its_own_end_and_gets_a_steady_state(name, from_round, tmp_path, capsys):
    folder = shutil.copytree(HERE / "format-1" / name, tmp_path / name)
    result, end = an.resume(folder, progress=True), np.load(folder / "end.npz")
    messages = capsys.readouterr().err
    assert f"from round {from_round}" in messages if from_round else "from round" not in messages
    np.testing.assert_allclose(result.data.w, end["w"], rtol=1e-12)
    # Adaptive ATC was measured from the limit of a rule that it ignores.
    kept = [i for i, label in enumerate(result.summary["strategies"]) if label != "adaptive-atc"]
    np.testing.assert_allclose(result.data.msd[kept], end["msd"][kept], rtol=1e-9)
    assert [list(result.summary["strategies"].values())[i]["verdict"] for i in kept] == ["agrees"] * len(kept)


@pytest.mark.parametrize("version", [1, 2])
def test_a_sweep_opens_and_resumes(version, tmp_path):
    folder = shutil.copytree(HERE / f"format-{version}" / "sweep", tmp_path / "sweep")
    whole = an.resume(folder)
    (folder / "points" / "0001.json").unlink()
    np.testing.assert_allclose(an.resume(folder).msd_final, whole.msd_final, rtol=1e-9)
    assert "agree with the theory" in an.report(folder).read_text()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_format_1_checkpoint_resumes_to_the_same_bits(kind, tmp_path, capsys):
    """A fingerprint names the fields of costs, links and speeds, so this also fails if one is renamed."""
    folder = shutil.copytree(HERE / "format-1" / "kinds" / kind, tmp_path / kind)
    experiment = experiment_of(kind) if kind == "table" else None  # its rows came from Python
    result = an.resume(folder, experiment=experiment, progress=True)
    assert "from round 21" in capsys.readouterr().err
    for name, values in np.load(folder / "end.npz").items():
        np.testing.assert_array_equal(result.data[name], values)


def test_a_format_3_checkpoint_of_filters_resumes_to_the_same_bits(tmp_path, capsys):
    folder = shutil.copytree(HERE / "format-3", tmp_path / "run")
    result, end = an.resume(folder, progress=True), np.load(folder / "end.npz")
    assert "from round 21" in capsys.readouterr().err
    np.testing.assert_array_equal(result.data.w, end["w"])
    np.testing.assert_allclose(result.data.disagreement, end["disagreement"], rtol=1e-12)
