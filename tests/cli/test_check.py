"""`chalkgrad check` on a program of one's own."""

import json
import multiprocessing
import re
from pathlib import Path

import pytest

from chalkgrad.cli import check
from chalkgrad.cli.main import main

SETUP = "import numpy as np\nX, y, w = np.eye(2) + 1, np.array([0.3, -0.6]), np.ones(2) / 9\n"
LOOP = """for _ in range(9):
    out = np.tanh(X @ w)  # é
    loss = np.sum((out - y) ** 2)
    dz = (out - y) * (1 - out**2)
    w -= 0.1 * X.T @ dz
"""
WRONG = LOOP.replace("out**2", "out")


@pytest.fixture
def run(tmp_path, capsys):
    def run(data, *options, name="net.py"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        code = main(["check", str(tmp_path / name), *options])
        return code, "".join(capsys.readouterr())

    return run


def test_exit_codes_and_the_mend(run):
    assert run(SETUP + LOOP)[0] == 0 and run(SETUP)[0] == 2 and run("1 / 0")[0] == 2
    code, text = run(SETUP + WRONG)
    assert code == 1 and re.search(r"line \d+", text)[0] == "line 6" and "out ** 2" not in text
    assert "dz = (out - y) * (1 - out ** 2)" in run(SETUP + WRONG, "--mend")[1]


def test_a_file_as_windows_saves_it(run):
    assert "line 6" in run((SETUP + WRONG).replace("\n", "\r\n").encode("utf-8-sig"))[1]
    assert "Save it as UTF-8" in run((SETUP + LOOP).encode("utf-16"))[1]


def test_a_notebook(run):
    texts = ["%matplotlib inline\n!pip install numpy\n" + SETUP, "%%time\n" + WRONG, "broken ("]
    cells = [{"cell_type": "code", "source": text} for text in texts]
    code, text = run(json.dumps({"cells": cells}), name="net.ipynb")
    assert code == 1 and "line 5 of net.ipynb, cell 2" in text
    assert run("{", name="net.ipynb")[0] == 2


def test_a_program_that_is_stuck_or_dies(run, monkeypatch):
    monkeypatch.setattr(check, "PATIENCE", 1)
    code, text = run("import threading\nthreading.Event().wait()", "--timeout", "0.1")
    assert code == 2 and "was stopped" in text
    assert "ended its whole process" in run("import os\nos._exit(0)")[1]


def test_a_fault_in_the_check_is_not_blamed_on_the_program():
    receiver, sender = multiprocessing.Pipe(duplex=False)
    check._check(sender, [("net.py", None)], Path("net.py"), 1)
    assert "fault in chalkgrad" in receiver.recv().undecided


def test_an_assignment_gives_no_mend(run):
    code, text = run("", "solution.py", "--mend")
    assert code == 2 and "no mends" in text
