"""The notebooks' first cell. `.ci/run` also has it do a real install."""

import importlib.util
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalkgrad import InputError
from chalkgrad.cli.main import main
from chalkgrad.installing import install_cell

WHEEL = "https://example.org/chalkgrad-0.1.0-py3-none-any.whl"


def commands_run(cell, *, installed):
    commands, find_spec = [], importlib.util.find_spec

    def run(command, **options):
        commands.append(command)
        return subprocess.CompletedProcess(command, 0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "ipykernel", sys)
        patch.setattr(subprocess, "run", run)
        if not installed:
            patch.setattr(importlib.util, "find_spec", lambda n: n != "chalkgrad" and find_spec(n))
        exec(cell, {})
    return commands


def test_it_does_nothing_where_chalkgrad_is_installed():
    assert commands_run(install_cell(WHEEL), installed=True) == []


@given(st.text())
def test_the_source_reaches_pip_as_one_argument_and_numpy_stays(tail):
    (command,) = commands_run(install_cell(f"./{tail}"), installed=False)
    assert command[-3:] == [f"./{tail}", "matplotlib", f"numpy=={np.__version__}"]


def test_without_a_source_it_says_whom_to_ask():
    with pytest.raises(SystemExit, match="teacher"):
        commands_run(install_cell(None), installed=False)


@pytest.mark.parametrize("source", ["chalkgrad", "chalkgrad[course]", "chalkgrad>=0.1", "-U x.whl"])
def test_a_name_is_no_source(source):
    with pytest.raises(InputError, match="not on PyPI"):
        install_cell(source)


@pytest.mark.parametrize("command", ["tutorials", "assignment"])
def test_every_notebook_for_students_starts_with_the_cell(command, tmp_path):
    pytest.importorskip("jupytext")
    assert main([command, str(tmp_path), "--source", WHEEL]) == 0
    notebooks = [json.loads(path.read_bytes()) for path in tmp_path.glob("*.ipynb")]
    first = [next(c for c in each["cells"] if c["cell_type"] == "code") for each in notebooks]
    assert {"".join(cell["source"]) for cell in first} == {install_cell(WHEEL)}
