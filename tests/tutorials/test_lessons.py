"""Each lesson runs in a real kernel, as a student gets it. Then every cell runs again,
last first. The answers follow: for each exercise, the typical mistakes and then the solution."""

import ast
import inspect
import os
import re
import socket
import subprocess
import symtable
import sys
from collections import Counter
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
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Run code as a cell, and give its outputs. The lessons share the kernel, to import once."""
    folder = tmp_path_factory.mktemp("kernel")
    client = nbclient.NotebookClient(nbformat.v4.new_notebook(), timeout=300, coalesce_streams=True)
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "IPYTHONDIR": str(folder / "ipython")}

    def run(source):
        client.nb.cells = [nbformat.v4.new_code_cell(source)]
        return client.execute_cell(client.nb.cells[0], 0).outputs

    with client.setup_kernel(cwd=str(folder), env=env):
        yield run


def code_cells(path):
    return [cell for cell in read_notebook(path).cells if cell.cell_type == "code"]


def is_download(cell):
    return "network" in cell.metadata.get("tags", [])


def shown(outputs):
    """The text of a cell's result, on one line."""
    return " ".join(outputs[-1].data["text/plain"].split())


def contents(outputs):
    """What a reader sees: text, and the pixels of pictures."""
    bundles = [output.get("data") or {"text/plain": output.text} for output in outputs]
    kinds = ["text/plain", "text/markdown", "image/png"]
    return [{kind: bundle.get(kind) for kind in kinds} for bundle in bundles]


def assert_readable_elsewhere(data):
    """Jupyter shows no SVG, frame, script or widget that was saved on another computer."""
    assert not any("widget" in kind or "javascript" in kind for kind in data)
    assert "image/png" in data or "image/svg+xml" not in data
    if "text/html" in data:
        safe = re.sub(r"(?s)<(iframe|script|style|svg)\b.*?</\1>|<.*?>", "", data["text/html"])
        assert len(safe.split()) > 2


@each_lesson
def test_lesson(lesson, run, capsys):
    run("%reset -f")
    cells = code_cells(lesson)
    results = [run(cell.source) for cell in cells]

    for cell, outputs in zip(cells, results):
        for output in outputs:
            assert output.get("name") != "stderr" or is_download(cell), output.text
            assert_readable_elsewhere(output.get("data", {}))
    assert any("image/png" in output.get("data", {}) for outputs in results for output in outputs)

    for cell, first in reversed(list(zip(cells, results))):
        if not is_download(cell):
            assert contents(run(cell.source)) == contents(first), cell.source

    untried = {n: outputs for cell, outputs in zip(cells, results) if (n := exercise_in(cell))}
    numbers = [f"{int(lesson.name[:2])}.{n + 1}" for n in range(len(untried))]
    solutions, wrong = solutions_to(lesson), code_cells(MISTAKES / lesson.name)
    assert numbers and numbers == list(untried) == list(solutions)
    for number in numbers:
        assert shown(untried[number]).startswith(f"Exercise {number}: not yet.")
        mistakes = [cell.source for cell in wrong if exercise_in(cell) == number]
        assert mistakes, f"exercise {number} has no typical mistake"
        hint(number)
        nudge = " ".join(capsys.readouterr().out.split())
        for mistake in mistakes:
            said = shown(run(mistake))
            assert said.startswith(f"Exercise {number}: wrong.") and said.endswith(f"Hint: {nudge}")
            for words in re.findall("# says: (.+)", mistake):
                assert words in said
            for line in re.findall("(?m)^ +(.+)  # blamed", mistake):
                assert line in said
        assert shown(run(solutions[number])) == f"Exercise {number}: right."

    if "Could not fetch" in str(results):
        pytest.skip("all passed but the part of the lesson that needs a download")


def globals_in(table):
    """The global names that some code sets, and those that it or its functions read."""
    symbols = [s for s in table.get_symbols() if s.is_global() or table.get_type() == "module"]
    sets = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    reads = {s.get_name() for s in symbols if s.is_referenced()}
    return sets, reads.union(*(globals_in(child)[1] for child in table.get_children()))


@each_lesson
def test_a_name_that_passes_between_cells_is_set_in_only_one(lesson):
    """Otherwise what a cell computes would depend on which cells ran before it."""
    solutions, setters, passed = solutions_to(lesson), Counter(), set()
    for cell in code_cells(lesson):
        own = set()
        for statement in ast.parse(solutions.get(exercise_in(cell), cell.source)).body:
            sets, reads = globals_in(symtable.symtable(ast.unparse(statement), "cell", "exec"))
            own |= sets
            passed |= reads - own
        setters.update(own)
    assert {name for name in passed if setters[name] > 1} == set()


def test_the_download_gives_up_on_a_server_that_never_answers(tmp_path):
    pytest.importorskip("huggingface_hub")
    (cell,) = filter(is_download, code_cells(LESSONS[9]))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}", "no_proxy": "*"}
        env |= {"HF_HOME": str(tmp_path)}
        command = [sys.executable, "-c", cell.source]
        said = subprocess.check_output(command, env=env, text=True, timeout=90)
    assert said.startswith("Could not fetch the weights. ReadTimeout")


def test_the_guided_reading_quotes_the_real_walk():
    guide = next(c.source for c in read_notebook(LESSONS[2]).cells if "### The walk" in c.source)
    quoted = set(re.findall("`(.+?)`", guide)) - {"backward", "grad", "+="}  # the student's own
    assert quoted and [name for name in quoted if name not in inspect.getsource(walk)] == []
