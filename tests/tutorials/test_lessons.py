"""Each lesson runs once in a real kernel, as a student gets it. The answers follow in that kernel:
for each exercise, the typical mistakes and then the solution."""

import inspect
import re
from pathlib import Path

import pytest

from chalkgrad.autograd.engine import walk
from chalkgrad.tutorials import hint
from chalkgrad.tutorials.notebooks import LESSONS, exercise_in, read_notebook, solutions_to

pytest.importorskip("jupytext")
pytest.importorskip("ipykernel")
nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

MISTAKES = Path(__file__).parent / "mistakes"


def shown(cell):
    """The text of a cell's result, on one line."""
    return " ".join(cell.outputs[-1].data["text/plain"].split())


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_lesson(lesson, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = read_notebook(lesson)
    body = list(notebook.cells)
    exercises = {number: cell for cell in body if (number := exercise_in(cell))}
    numbers = [f"{int(lesson.name[:2])}.{n + 1}" for n in range(len(exercises))]
    solutions = {n: nbformat.v4.new_code_cell(code) for n, code in solutions_to(lesson).items()}
    assert numbers and numbers == list(exercises) == list(solutions)
    wrong = read_notebook(MISTAKES / lesson.name).cells
    mistakes = {
        n: [nbformat.v4.new_code_cell(cell.source) for cell in wrong if exercise_in(cell) == n]
        for n in numbers
    }
    notebook.cells += [cell for n in numbers for cell in [*mistakes[n], solutions[n]]]

    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)

    downloads = [cell for cell in body if "network" in cell.metadata.get("tags", [])]
    outputs = [out for cell in body if cell not in downloads for out in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any(re.search("image/|<svg", str(output.get("data"))) for output in outputs)
    for number in numbers:
        assert shown(exercises[number]).startswith(f"Exercise {number}: not yet.")
        assert shown(solutions[number]) == f"Exercise {number}: right."
        assert mistakes[number], f"exercise {number} has no typical mistake"
        hint(number)
        nudge = " ".join(capsys.readouterr().out.split())
        for cell in mistakes[number]:
            assert shown(cell).startswith(f"Exercise {number}: wrong."), cell.source
            assert re.match("# says: (.+)", cell.source)[1] in shown(cell)
            assert shown(cell).endswith(f"Hint: {nudge}")
    if any("Could not fetch" in str(cell.outputs) for cell in downloads):
        pytest.skip("all passed but the part of the lesson that needs a download")


def test_the_guided_reading_quotes_the_real_walk():
    guide = next(c.source for c in read_notebook(LESSONS[2]).cells if "### The walk" in c.source)
    quoted = set(re.findall("`(.+?)`", guide)) - {"backward", "grad", "+="}  # the student's own
    assert quoted and [name for name in quoted if name not in inspect.getsource(walk)] == []
