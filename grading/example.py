"""The example assignment, its starter notebook, and a class of made-up submissions.

Each submission is the worked solution with some mistakes planted in it. No real student wrote any.
"""

import ast
import itertools
import json
from pathlib import Path

from ..autograd import InputError
from ..files import write_atomically
from ..installing import install_cell
from .reports.spreadsheet import to_csv

# Each mistake is a piece of the solution, and what stands in its place.
MISTAKES = {
    "mean for sum": ("db = dout.sum(axis=0)", "db = dout.mean(axis=0)"),
    "transposed dw": ("dw = x.T @ dout", "dw = dout.T @ x"),
    "missing transpose": ("dx = dout @ w.T", "dx = dout @ w"),
    "no gate": ("dout * (cache > 0)", "dout"),
    "no upstream": ("dout * (cache > 0)", "1.0 * (cache > 0)"),
    "no 1/N": ("dx / len(x)", "dx"),
    "conv overwrites": ("+= dwindow", "= dwindow"),
    "flipped kernel": ("dout[:, :, i, j], w)", "dout[:, :, i, j], w[:, :, ::-1, ::-1])"),
    "whole window": ("+= is_largest * dout", "+= dout"),
    "sample variance": ("x.var(axis=0)", "x.var(axis=0, ddof=1)"),
    "swapped": ("return dx, dgamma, dbeta", "return dx, dbeta, dgamma"),
    "syntax error": ("dnormal = dout * gamma", "dnormal = (dout * gamma"),
    "autograd library": (
        "    return dout * (cache > 0)",
        "    import chalkgrad\n\n"
        "    x = chalkgrad.tensor(cache, requires_grad=True)\n"
        "    x.relu().backward(chalkgrad.tensor(dout))\n"
        "    return x.grad.numpy()",
    ),
}
CLASS = {
    "synthetic-01.py": [],
    "synthetic-02.ipynb": [],
    "synthetic-03.py": ["mean for sum", "no 1/N"],
    "synthetic-04.ipynb": ["no 1/N", "conv overwrites", "whole window"],
    "synthetic-05/layers.py": ["transposed dw", "flipped kernel"],
    "synthetic-06.py": ["no gate", "no 1/N", "swapped"],
    "synthetic-07.ipynb": ["no upstream", "conv overwrites", "syntax error"],
    "synthetic-08.py": ["missing transpose", "sample variance"],
    "synthetic-09.py": ["autograd library"],
    "synthetic-10.py": ["mean for sum", "no 1/N"],
}
BANNER = "# A synthetic submission: chalkgrad's worked solution, with mistakes planted in some.\n"
COLAB_CELL = "%matplotlib inline\nfrom google.colab import drive\ndrive.mount('/content/drive')"
TRAINING_CELL = """\
x, y = np.random.randn(512, 20), np.random.randint(3, size=512)
w, b = np.zeros((20, 3)), np.zeros(3)
for step in range(1_000_000):
    scores, cache = affine_forward(x, w, b)
    loss, dscores = softmax_loss(scores, y)
    _, dw, db = affine_backward(dscores, cache)
    w, b = w - 0.1 * dw, b - 0.1 * db"""
INTRODUCTION = """\
# Layers and their backward passes

Write each function in NumPy alone. A forward returns its output and a `cache` of whatever its
backward will need. A backward takes the upstream gradient `dout` and that cache, and returns the
gradient of the loss with respect to each input.

Keep the functions' names. Add any cells that you like: only these functions are marked. The last
cell checks your work as often as you want."""
CHECK_CELL = """\
from chalkgrad.grading import check

check("assignment.py")"""


def write_example(folder: Path, source: str | None = None) -> None:
    """Write the example into `folder`. If that would change any file, write nothing.

    The starter installs chalkgrad from `source` where it is missing.
    """
    write_new_files({folder / name: text.encode() for name, text in example_files(source).items()})


def write_new_files(contents: dict[Path, bytes]) -> None:
    """Write all of these files or, if that would change one that exists, none."""
    for path, content in contents.items():
        is_there = path.exists() or path.is_symlink()
        if is_there and not (path.is_file() and path.read_bytes() == content):
            raise InputError(f"{path} exists, and would be overwritten. Choose another folder.")
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)


def example_files(source: str | None = None) -> dict[str, str]:
    """The text of each file of the example, by its path."""
    solution = _template("solution.py.txt")
    found = {
        "assignment.py": _template("assignment.py.txt"),
        "solution.py": solution,
        "starter.ipynb": _starter(solution, source),
        "canvas-export.csv": _canvas_export(),
        "classes/assignment.py": _template("classes_assignment.py.txt"),
        "classes/solution.py": _template("classes_solution.py.txt"),
    }
    for name, mistakes in CLASS.items():
        found[f"submissions/{name}"] = submission(mistakes, as_notebook=name.endswith(".ipynb"))
    return found


def submission(mistakes: list[str], as_notebook: bool = False) -> str:
    """The solution with `mistakes` planted. A notebook also gets cells that get in the way."""
    source = BANNER + _template("solution.py.txt")
    for mistake in mistakes:
        source = source.replace(*MISTAKES[mistake])
    if not as_notebook:
        return source
    return _notebook(
        [("code", cell) for cell in [COLAB_CELL, *source.split("\n\n\n"), TRAINING_CELL]]
    )


def _template(name: str) -> str:
    return (Path(__file__).with_name("templates") / name).read_text(encoding="utf-8")


def _starter(solution: str, source: str | None) -> str:
    """Each function of the solution, cut off after its docstring."""
    lines = solution.split("\n")
    functions = [node for node in ast.parse(solution).body if isinstance(node, ast.FunctionDef)]
    cells = [
        ("markdown", INTRODUCTION),
        ("code", install_cell(source)),
        ("code", "import numpy as np"),
    ]
    for layer, group in itertools.groupby(functions, lambda node: node.name.rpartition("_")[0]):
        cells.append(("markdown", f"## {layer}"))
        for node in group:
            stub = [
                *lines[node.lineno - 1 : node.body[0].end_lineno],
                "    raise NotImplementedError",
            ]
            cells.append(("code", "\n".join(stub)))
    return _notebook([*cells, ("markdown", "## Check your work"), ("code", CHECK_CELL)])


def _notebook(cells: list[tuple[str, str]]) -> str:
    unrun = {"execution_count": None, "outputs": []}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "cells": [
            {"id": f"cell-{i}", "cell_type": kind, "metadata": {}, "source": text.splitlines(True)}
            | (unrun if kind == "code" else {})
            for i, (kind, text) in enumerate(cells)
        ],
    }
    return json.dumps(notebook, indent=1) + "\n"


def _canvas_export() -> str:
    rows = [
        ["Student", "ID", "SIS Login ID", "Section", "Layers (1001)"],
        ["    Points Possible", "", "", "", "20.00"],
    ]
    for i in range(1, len(CLASS) + 1):
        rows.append(
            [f"Student {i:02}, Synthetic", str(100 + i), f"synthetic-{i:02}", "Example", ""]
        )
    return to_csv(rows).decode()
