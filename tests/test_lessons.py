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
}
CLAIMS = {
    "1": """
alone, atc, centre = (10 * np.log10(one["msd"]["exact"]) for one in result.summary["strategies"].values())
assert round(alone - centre) == 10 and 0 < atc - centre < 1
""",
    "2": """
assert live.actors == 4 and live.messages.query("round == 3").bytes.tolist() == [16] * 6
assert seconds["second"] < seconds["first"] / 4, seconds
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
}


def tagged(cells, tag):
    (cell,) = (cell for cell in cells if tag in cell.metadata.get("tags", []))
    return cell


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def test_there_are_five_lessons_without_outputs():
    assert [path.name[0] for path in LESSONS] == list(SLIPS)
    assert not any(cell.get("outputs") for path in LESSONS for cell in nbformat.read(path, 4).cells)


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_its_check_tells_right_from_wrong(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook, number, code = nbformat.read(path, 4), path.name[0], nbformat.v4.new_code_cell
    shipped = list(notebook.cells)
    check = tagged(shipped, "check")
    solution = re.search(r"```python\n(.*)```", tagged(shipped, "solution").source, re.DOTALL)[1]
    wrong = {hint: code(solution.replace(part, slip) + check.source) for part, slip, hint in SLIPS[number]}
    solved = [code(cell.source) for cell in shipped[shipped.index(check) :] if cell.cell_type == "code"]
    notebook.cells += [*wrong.values(), code(solution), *solved, code(CLAIMS[number])]

    kernel = AsyncKernelManager(transport="ipc", ip=str(tmp_path / "k"))
    NotebookClient(notebook, kernel, timeout=120).execute(cwd=path.parent, cleanup_kc=True)
    nbformat.write(notebook, tmp_path / path.name)  # to look at

    assert printed(check).startswith("Not yet: the blank")
    for hint, cell in wrong.items():
        assert printed(cell).startswith("Not yet") and hint in printed(cell)
    assert printed(solved[0]).startswith("Correct")
    assert any("image/png" in one.get("data", {}) for cell in shipped for one in cell.get("outputs", []))
