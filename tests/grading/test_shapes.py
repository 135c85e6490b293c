"""Assignments as courses set them. The solutions in `courses/` are derived on paper."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from chalkgrad.autograd import InputError
from chalkgrad.grading import check
from chalkgrad.grading.assignment.loading import AssignmentFile
from chalkgrad.grading.marking.marker import Marker
from chalkgrad.grading.sandbox.processes import Sandbox
from chalkgrad.grading.submissions.reading import read_one

COURSES = Path(__file__).with_name("courses")


@pytest.mark.parametrize("style", ["cs231n", "coursera", "cmu", "uva", "eecs498", "minitorch"])
def test_a_right_solution_earns_everything(style):
    if style == "eecs498":
        pytest.importorskip("torch")
    result = check(COURSES / style / "assignment.py", COURSES / style / "solution.py")
    assert (result.ok, result.total) == (True, result.points), result


def mark_of(tmp_path, style, exercise, old, new):
    """The mark for one exercise, with a change to the solution."""
    source = (COURSES / style / "solution.py").read_text()
    assert old in source
    (mine := tmp_path / "mine.py").write_text(source.replace(old, new))
    assignment = AssignmentFile.read(COURSES / style / "assignment.py").run()
    one = tuple(each for each in assignment.exercises if each.name == exercise)
    marker = Marker(dataclasses.replace(assignment, exercises=one), 0, Sandbox("none"))
    return marker.mark(read_one(mine)).marks[0]


@pytest.mark.parametrize(
    ("style", "exercise", "old", "new", "score", "said"),
    [
        ("cs231n", "affine", "dout, dout.sum(0)", "dout, dout.mean(0)", 3, "dw 1/1, db 0/1"),
        ("cs231n", "affine", ".reshape(x.shape)", ".reshape(4, 2, 3)", 1, "hidden case"),
        ("cs231n", "test mode", '== "train"', "", 0, "The output of batchnorm_forward is wrong"),
        ("cs231n", "statistics", "x.var(0) - var", "x.std(0) - var", 0, "The running_var"),
        ("cs231n", "dropout", "x.shape) <", "x.shape) >", 0, "not about 70%"),
        ("cs231n", "dropout", ') / dropout_param["p"]', ")", 0, "is wrong"),
        ("cs231n", "dropout", "dout * cache", "dout * (cache > 0)", 0, "dx is wrong"),
        ("cs231n", "network", "dW + self.reg * W", "dW", 0, "at layer 3"),
        ("cs231n", "adam", 'c.get("t", 0) + 1', "1", 0, "The output of your code is wrong"),
        ("coursera", "linear_activation", "A > 0 if", "1 if", 0, "dA_prev"),
        ("coursera", "network", "(AL - Y) /", "(Y - AL) /", 0, "sign"),
        ("coursera", "update", "value - learning", "value + learning", 0, "The W1"),
        ("cmu", "linear", "dLdZ.T @ self.A,", "2 * dLdZ.T @ self.A,", 3, "dW 0/2"),
        ("cmu", "linear", "dLdZ @ self.W", "dLdZ @ self.W.T", 1, "line 14"),
        ("cmu", "linear", "class Linear", "class Liner", 0, "You have Liner"),
        ("cmu", "test mode", "if eval else", "if False else", 0, "is wrong"),
        ("uva", "linear", "bias=dout.sum", "bias=dout.mean", 3, "dbias 0/1"),
        ("uva", "loss", " / len(y)", "", 0, "6 times too large"),
        ("minitorch", "mul", "b, d_output * a", "a, d_output * b", 0, "wrong"),
        ("minitorch", "engine", "derivative += d", "derivative = d", 0, "da"),
        ("minitorch", "chain rule", "derivative += d", "derivative = d", 0, "da"),
        ("eecs498", "linear", "dout.sum(dim=0)", "dout.mean(dim=0)", 0.5, "db is 4 times"),
        (
            "eecs498",
            "relu",
            "dout * (cache > 0)",
            "cache.requires_grad_().relu().backward(dout) or cache.grad",
            0,
            "uses torch.autograd",
        ),
    ],
)
def test_a_mistake_costs_its_own_points(tmp_path, style, exercise, old, new, score, said):
    if style == "eecs498":
        pytest.importorskip("torch")
    mark = mark_of(tmp_path, style, exercise, old, new)
    assert mark.score == score, mark.feedback
    assert said in mark.feedback


@pytest.mark.parametrize(
    ("style", "exercise", "old", "new", "line"),
    [
        ("coursera", "linear", "dZ @ A.T / A.shape[1]", "dZ @ A.T", 10),
        ("coursera", "linear_activation", "A * (1 - A)", "A * (1 + A)", 21),
        ("eecs498", "linear", "dout.sum(dim=0)", "dout.mean(dim=0)", 12),
        ("eecs498", "relu", "(cache > 0)", "(cache < 0)", 22),
    ],
)
def test_the_line_is_found_with_a_factor_and_on_torch(tmp_path, style, exercise, old, new, line):
    if style == "eecs498":
        pytest.importorskip("torch")
    feedback = mark_of(tmp_path, style, exercise, old, new).feedback
    assert feedback.startswith(f"The mistake is at mine.py, line {line}:"), feedback


def test_a_hidden_case_tells_nothing_of_its_inputs(tmp_path):
    tell = "    assert len(x) > 1, print(x.shape) or x.shape\n    return x.reshape(len(x), -1) @"
    mark = mark_of(tmp_path, "cs231n", "affine", "    return x.reshape(len(x), -1) @", tell)
    assert (mark.score, mark.mistake, mark.printed) == (0, "hidden case", "")
    assert "(1, 7)" not in mark.feedback


ADAPTED = """
import numpy as np
from chalkgrad.grading import Exercise

def reference(x, W, b):
    return x @ W + b

def linear(student, x, W, b):
    layer = student.Linear(3, 5)
    layer.W, layer.b = W.T, b[:, None]
    return layer.forward(x), lambda dout: (layer.backward(dout), layer.dLdW.T, layer.dLdb[:, 0])

points = {"forward": 1, "x": 1, "W": np.int64(2), "b": 1}
EXERCISES = [Exercise("linear", reference, [(4, 3), (3, 5), (5,)], adapter=linear, points=points)]
"""


def test_an_adapter_finds_definitions_in_any_file(course):
    course.write("assignment.py", ADAPTED)
    course.write("ada/minitorch/__init__.py", "from .nn import *")
    source = (COURSES / "cmu/solution.py").read_text()
    source = source.replace("dLdZ @ self.W", "dLdZ @ self.W * (minitorch.ReLU is ReLU)")
    course.write("ada/minitorch/nn.py", "import minitorch\n" + source)
    assert check(course.assignment, course.folder / "ada").total == 5


@pytest.mark.parametrize(
    ("line", "said"),
    [("reference(x, W, b)", "leads to a reference"), ("Exercise", "uses chalkgrad")],
)
def test_an_adapter_cannot_take_the_reference_along(course, line, said):
    course.write("assignment.py", ADAPTED.replace("    layer = ", f"    {line}\n    layer = "))
    with pytest.raises(InputError, match=said):
        course.check("")


def test_an_adapter_of_the_wrong_form_is_nobodys_zero(course):
    course.assign("Exercise('f', lambda x: x, [(3,)], adapter=lambda student, x: x)")
    mark = course.check("pass").marks[0]
    assert (mark.score, "the output and a function" in mark.feedback) == (None, True)


NOTEBOOK = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in {cells!r}:
    shell.run_cell(cell, store_history=True)
"""


def test_the_running_notebook_is_marked(course):
    pytest.importorskip("IPython")
    with pytest.raises(InputError, match="outside a notebook"):
        check(course.assignment)
    mark = "from chalkgrad.grading import check\nprint('total', check('assignment.py').total)"
    cells = ["%%writefile gates.py\ndef gate(x): return x > 0", "from gates import gate"]
    cells += [course.right.replace("(x > 0)", "~gate(x)"), mark]
    cells += ["def relu_backward(dout, x): return dout * gate(x)", mark]
    environment = os.environ | {"IPYTHONDIR": str(course.folder / "ipython")}
    command = [sys.executable, "-c", NOTEBOOK.format(cells=cells)]
    printed = subprocess.check_output(command, cwd=course.folder, env=environment, text=True)
    assert re.findall("total (.*)", printed) == ["2", "3"], printed


def test_a_library_that_only_a_hidden_case_needs_is_held_too(course):
    course.assign(options="hidden=[[(3,)]]")
    mark = course.check(course.with_relu_doing("if x.ndim == 1: import absent")).marks[0]
    assert (mark.score, mark.mistake) == (None, "missing module")


DENSE = """
import numpy as np

class Dense:
    def __init__(self):
        self.{W}, self.{b} = np.ones((3, 5)), np.zeros({shape})

    def forward(self, x):
        self.x = x
        return x @ self.{W} + self.{b}

    def backward(self, dout):
        self.grad_{W}, self.grad_{b} = self.x.T @ dout, dout.{db}
        return dout @ self.{W}.T
"""


@pytest.mark.parametrize(
    ("W", "b", "shape", "db", "score", "said"),
    [
        ("weights", "bias", 5, "sum(0)", 3, ""),
        ("w", "biases", 5, "mean(0)", 2, "4 times too small"),
        ("W", "b", (1, 5), "sum(0, keepdims=True)", 3, ""),
        ("W", "b", (1, 5), "sum(0)", 3, ""),
        ("W", "bias", (1, 5), "mean(0, keepdims=True)", 2, "4 times too small"),
        ("W", "b", 5, "sum(0, keepdims=True)", 2, "has shape (1, 5)"),
        ("theta", "b", 5, "sum(0)", 0, "should keep a parameter called W"),
    ],
)
def test_a_layer_keeps_its_parameters_in_its_own_way(course, W, b, shape, db, score, said):
    course.assign(
        "Exercise('dense', lambda x, W, b: x @ W + b, [(4, 3), (3, 5), (5,)], layer='Dense', "
        "points={'x': 1, 'W': 1, 'b': 1})"
    )
    (mark,) = course.check(DENSE.format(W=W, b=b, shape=shape, db=db)).marks
    assert mark.score == score, mark.feedback
    assert said in mark.feedback


WRAPPED = """
import numpy as np

class Parameter:
    def __init__(self, *shape):
        self.data, self.grad = np.zeros(shape), np.zeros(shape)

class Dense:
    def __init__(self):
        self.weight, self.b = Parameter(3, 5), Parameter(1, 5)

    def forward(self, x):
        self.x = x
        return x @ self.weight.data + self.b.data

    def backward(self, dout):
        self.weight.grad += self.x.T @ dout
        self.b.grad += dout.sum(0)
        return dout @ self.weight.data.T
"""
PLAIN = DENSE.format(W="W", b="b", shape=5, db="sum(0)")
SLOTS = "Dense:\n    __slots__ = ('W', 'b', 'x', 'grad_W', 'grad_b')"
UPDATING = """lr=0.01):
        dx = dout @ self.W.T
        self.W -= lr * self.x.T @ dout
        self.b = self.b - lr * dout.sum(0)
        return dx
"""


@pytest.mark.parametrize(
    ("source", "score", "said"),
    [
        (WRAPPED, 3, ""),
        (WRAPPED.replace("sum(0)", "mean(0)"), 2, "4 times too small"),
        (PLAIN.replace("Dense:", SLOTS), 3, ""),
        (PLAIN.partition("dout):")[0] + "dout, " + UPDATING, 3, ""),
        (PLAIN.replace("return dout", "dx = dout"), 2, "dx is missing (None)"),
        (PLAIN.partition("    def backward")[0], 0, "Dense needs a forward and a backward method."),
    ],
    ids=["objects", "objects, wrong", "slots", "an update", "no return", "no backward"],
)
def test_a_layer_is_marked_however_it_is_built(course, source, score, said):
    course.assign(
        "Exercise('dense', lambda x, W, b: x @ W + b, [(4, 3), (3, 5), (5,)], layer='Dense', "
        "points={'x': 1, 'W': 1, 'b': 1})"
    )
    (mark,) = course.check(source).marks
    assert (mark.score, said in mark.feedback) == (score, True), mark.feedback
