"""A two-exercise assignment, a right solution to it, and ways to mark variations of that."""

import json
import sys
import textwrap

import pytest

from chalkgrad.grading import check
from chalkgrad.grading.sandbox.processes import Sandbox, SandboxError

AFFINE = """
def affine_forward(x, w, b):
    return x @ w + b, (x, w)

def affine_backward(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(0)
"""
RELU = """
def relu_forward(x):
    return np.maximum(x, 0), x

def relu_backward(dout, x):
    return dout * (x > 0)
"""


class Course:
    """A folder that holds an assignment."""

    right = "import numpy as np\n" + AFFINE + RELU

    def __init__(self, folder):
        self.folder = folder
        self.assign()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def assign(self, *exercises, options=""):
        """Set the exercises. `options` go to the default assignment's ReLU."""
        exercises = exercises or (
            f"Exercise('relu', lambda x: x.relu(), [(4, 5)], points=1, {options})",
            "Exercise('affine', lambda x, w, b: x @ w + b, [(4, 3), (3, 5), (5,)], points=2)",
        )
        imports = "import chalkgrad as cg\nfrom chalkgrad.grading import Exercise\n"
        text = f"{imports}EXERCISES = [{', '.join(exercises)}]\n"
        self.assignment = self.write("assignment.py", text)

    def check(self, source):
        return check(self.assignment, self.write("mine.py", textwrap.dedent(source)))

    def with_relu_doing(self, code):
        """The right solution, but for a ReLU forward that first runs `code`."""
        head = "def relu_forward(x):\n"
        return self.right.replace(
            head, head + textwrap.indent(textwrap.dedent(code), "    ") + "\n"
        )

    @staticmethod
    def notebook(*cells):
        cells = [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]
        return json.dumps({"nbformat": 4, "cells": cells})


@pytest.fixture
def course(tmp_path):
    return Course(tmp_path)


@pytest.fixture(scope="session")
def sandbox():
    """A test that asks for this is skipped on a system that has no sandbox."""
    try:
        Sandbox.of_this_system().verify()
    except SandboxError as error:
        pytest.skip(f"no sandbox: {error}")


@pytest.fixture(scope="session")
def linux():
    if sys.platform != "linux":
        pytest.skip("needs Linux")
