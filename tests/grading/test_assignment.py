"""A teacher's tools: the test of an assignment's inputs, and the handout."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad.cli.main import main
from chalkgrad.grading import Exercise, check
from chalkgrad.grading.assignment.blind_spots import blind_spots
from chalkgrad.grading.example import write_example
from chalkgrad.nn import functional as F


def normal(*shapes, then=()):
    return lambda rng: (*map(rng.standard_normal, shapes), *then)


def pool(x, size, stride):
    return F.max_pool2d(x, size, stride)


@pytest.mark.parametrize(
    ("reference", "blind", "sighted", "said"),
    [
        (cg.matmul, [(4, 3), (3, 3)], [(4, 3), (3, 5)], "Axes 0 and 1"),
        (cg.matmul, [(4, 3), (3, 4)], [(4, 3), (3, 5)], "of the output"),
        (cg.matmul, [(1, 3), (3, 5)], [(4, 3), (3, 5)], "one example"),
        (cg.mul, lambda rng: (rng.random(3), np.ones(3)), [(3,), (3,)], "all 1s"),
        (cg.relu, lambda rng: rng.random(9), [(30,)], "lower values"),
        (lambda x: x.clamp(-1, 6), [(30,)], lambda rng: 9 * rng.normal(size=30), "higher values"),
        (
            lambda x, eps: x / (x.var() + eps),
            normal((9,), then=[1e-8]),
            normal((9,), then=[0.1]),
            "eps is so small",
        ),
        (pool, normal((2, 3, 8, 10), then=[2, 2]), normal((2, 3, 9, 11), then=[3, 2]), "overlap"),
        (pool, normal((2, 3, 8, 10), then=[3, 1]), normal((2, 3, 9, 11), then=[3, 2]), "is 1"),
        (
            lambda table, i: table[i],
            normal((5, 2), then=[np.array([0, 1, 3])]),
            normal((5, 2), then=[np.array([0, 3, 3])]),
            "comes twice",
        ),
    ],
)
def test_a_blind_spot_is_named_until_a_case_covers_it(reference, blind, sighted, said):
    assert said in " ".join(blind_spots(Exercise("f", reference, blind)))
    assert blind_spots(Exercise("f", reference, blind, hidden=[sighted])) == []


def test_a_smooth_function_has_no_gate():
    for function in (cg.tanh, cg.sigmoid, F.gelu, F.elu, lambda x: x.softmax(1)):
        assert blind_spots(Exercise("f", function, [(4, 5)])) == []


def test_the_examples_have_no_blind_spot(tmp_path):
    write_example(tmp_path)
    for folder in (tmp_path, tmp_path / "classes"):
        assert main(["assignment", "--test", str(folder / "assignment.py")]) == 0
    assert check(tmp_path / "classes/assignment.py", tmp_path / "classes/solution.py").total == 18
    solution = tmp_path / "solution.py"
    solution.write_text(solution.read_text().replace("height, width =", "width, height ="))
    assert check(tmp_path / "assignment.py", solution).total == 17


def test_a_blind_spot_fails_the_command(course, capsys):
    course.assign("Exercise('square', cg.tanh, [(3, 3)])")
    assert main(["assignment", "--test", str(course.assignment)]) == 1
    assert "square:\n    Axes 0 and 1" in capsys.readouterr().out


WITH_SECRETS = '''"""Título."""
from chalkgrad.grading import Exercise

ROWS = 4
SECRET_SIZE = 17

# The secret is a column.
def secret(rng):
    return rng.standard_normal((ROWS, SECRET_SIZE))

settings = dict(hidden=3)
EXERCISES = [
    Exercise("relu", lambda x: x.relu(), [(ROWS, 5)], hidden=secret),
    Exercise(
        "tanh",  # é
        lambda x: x.tanh(),
        [(ROWS, 5)],
        # a secret shape
        hidden=[
            [(17,)],
        ],  # and a secret remark
        points=2,
    ),
]
'''


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_handout_has_no_trace_of_the_hidden_cases(course, ending):
    course.assignment.write_bytes(WITH_SECRETS.replace("\n", ending).encode())
    command = ["assignment", "--hand-out", str(course.assignment)]
    assert main([*command, str(course.folder)]) == 2  # it would overwrite the original
    assert main([*command, str(course.folder / "out")]) == 0
    text = (course.folder / "out/assignment.py").read_text(encoding="utf-8")
    assert "secret" not in text.lower() and "17" not in text
    assert all(kept in text for kept in ("ROWS = 4", "hidden=3", "# é", "points=2"))


def test_hidden_cases_that_cannot_be_cut_out_are_refused(course):
    course.assign(options="**{'hidden': [[(3,)]]}")
    assert main(["assignment", "--hand-out", str(course.assignment), str(course.folder / "o")]) == 2
    assert not (course.folder / "o").exists()
