"""Each lesson runs as shipped. In the same kernel its exercise then gets wrong answers, and the solution."""

import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).parents[1] / "lessons").glob("*.ipynb"))

# For each lesson: a part of the solution, what a student might write instead, and a part of the hint.
SLIPS = {
    "1": [("A.T @", "A @", "Transpose"), ("A.T @ psi", "psi", "nobody combines"), ("A.T", "B", "NameError")],
    "2": [("weights[me] * sent +", "", "what it sent itself"), ("return", "", "returns nothing")],
    "3": [(".min()", ".max()", "limit of diffusion"), (".min()", "", "shape"), ("/ h", "/ 2", "smallest")],
    "4": [(" + 1", "", "itself too"), ("A + np", "A + 0 * np", "lacks of 1")],
    "5": [("agent.combine(psi)", "psi", "combines once")],
    "6": [("setup.weights[setup.id] * psi", "0", "its own psi")],
    "7": [(", axis=0)[", ")[", "each column"), ("[trim :", "[:", "the least too")],
}
CLAIMS = {
    "1": """
alone, atc, centre = (10 * np.log10(one["msd"]["exact"]) for one in result.summary["strategies"].values())
assert round(alone - centre) == 10 and 0 < atc - centre < 1
""",
    "2": """
assert live.actors == 4 and live.messages.query("round == 3").bytes.tolist() == [16] * 6
""",
    "3": """
verdicts = [one["verdict"] for one in an.run(experiment, an.Local()).summary["strategies"].values()]
assert verdicts == ["agrees", "agrees", "diverged"], verdicts
""",
    "4": "np.testing.assert_allclose(result.data.perron, np.array([1, 10, 10, 10, 10, 10]) / 51)",
    "5": """
assert calm.summary["actors"] == crashed.summary["actors"] == yours.summary["actors"] == 2
assert calm.data.w.sel(strategy="MyDiffusion").values.tobytes() == calm.data.w.sel(strategy="atc").values.tobytes()
atc, mine = (one["msd"]["lyapunov"] for one in calm.summary["strategies"].values())
np.testing.assert_allclose(mine, atc, rtol=1e-12)
assert (calm.summary["restarts"], crashed.summary["restarts"]) == (0, 1) and not victim.is_running()
assert crashed.data.w.values.tobytes() == calm.data.w.values.tobytes()
assert yours.summary["strategies"]["TwoHops"]["verdict"] == "agrees"
""",
    "6": "np.testing.assert_allclose(msd, result.data.msd[0])",
    "7": """
assert seconds[0] > 5 * seconds[1], seconds  # simulated
assert limits["atc"] > 0.65 and round(limits["robust-tracking"], 1) == 0.5, limits
plain, median = 10 * np.log10(result.data.msd[:, -1])
assert plain > 40 and -41 < median < -15
""",
}


def tagged(cells, tag):
    return [cell for cell in cells if tag in cell.metadata.get("tags", [])]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def test_every_lesson_is_tested_and_has_no_outputs():
    assert [path.name[0] for path in LESSONS] == list(SLIPS)
    assert not any(cell.get("outputs") for path in LESSONS for cell in nbformat.read(path, 4).cells)


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_its_checks_tell_right_from_wrong(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook, number, code = nbformat.read(path, 4), path.name[0], nbformat.v4.new_code_cell
    shipped = list(notebook.cells)
    checks = tagged(shipped, "check")
    solutions = [
        re.search(r"```python\n(.*)```", cell.source, re.DOTALL)[1] for cell in tagged(shipped, "solution")
    ]
    wrong = {
        hint: code(solutions[0].replace(part, slip) + checks[0].source) for part, slip, hint in SLIPS[number]
    }
    rest = [cell for cell in shipped[shipped.index(checks[0]) :] if cell.cell_type == "code"]
    solved = [
        code(cell.source, metadata=cell.metadata) for cell in rest if cell not in tagged(rest, "exercise")
    ]
    notebook.cells += [*wrong.values(), *map(code, solutions), *solved, code(CLAIMS[number])]

    kernel = AsyncKernelManager(transport="ipc", ip=str(tmp_path / "k"))
    NotebookClient(notebook, kernel, timeout=200).execute(cwd=path.parent, cleanup_kc=True)
    nbformat.write(notebook, tmp_path / path.name)  # to look at

    assert all(printed(check).startswith("Not yet: the blank") for check in checks)
    for hint, cell in wrong.items():
        assert printed(cell).startswith("Not yet") and hint in printed(cell)
    assert [printed(check)[:7] for check in tagged(solved, "check")] == ["Correct"] * len(checks)
    assert number != "6" or "wrong round" in printed(solved[1])
    assert any("image/png" in one.get("data", {}) for cell in shipped for one in cell.get("outputs", []))
