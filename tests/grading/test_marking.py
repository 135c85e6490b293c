"""Scores and feedback. The right gradients in these submissions are derived on paper."""

import pytest

from chalkgrad.autograd.support.errors import InputError
from chalkgrad.grading import check, grade


def test_a_right_solution_earns_everything(course):
    result = course.check(course.right)
    assert (result.ok, result.total, result.skipped) == (True, 3, ())


@pytest.mark.parametrize(
    ("old", "new", "mistake", "said"),
    [
        ("dout.sum(0)", "dout.mean(0)", "backward: scale", "db"),
        ("dout.sum(0)", "-dout.sum(0)", "backward: sign", "db"),
        ("x.T @ dout", "dout.T @ x", "backward: transpose", "dw"),
        ("dout.sum(0)", "dout", "backward: shape", "(5,)"),
        ("dout.sum(0)", "np.full(5, np.nan)", "backward: non-finite", "db"),
        ("dout.sum(0)", "np.ones((1,) * 40)", "backward: shape", "1, 1, 1"),
        ("dout.sum(0)", "np.ones(2_000_000)", "wrong return value", "far larger"),
        (", dout.sum(0)", "", "wrong return value", "each of x, w and b, but 2 came back"),
        ("x @ w + b,", "x @ w,", "forward: values", "wrong in 20 of 20 entries"),
        ("x @ w + b,", "(x @ w + b).T,", "forward: shape", "(5, 4), but should have shape (4, 5)"),
        ("x @ w + b,", "x @ w * np.nan,", "forward: values", "is nan"),
        ("x @ w + b,", "object(),", "wrong return value", "not an array of numbers"),
        ("x @ w + b, (x, w)", "x @ w + b", "wrong return value", "should return (out, cache)"),
        ("dout @ w.T", "dout @ w", "raised an error", "mine.py, line 8:  return dout @ w,"),
        ("x, w = cache", "x, w = (cache", "syntax error", "mine.py, line 7"),
        ("x, w = cache", "raise NotImplementedError", "not attempted", "not written yet"),
        ("affine_backward", "afine_backward", "not attempted", "You have afine_backward"),
    ],
)
def test_a_mistake_costs_its_exercise_and_is_named(course, old, new, mistake, said):
    relu, affine = course.check(course.right.replace(old, new)).marks
    assert (relu.score, affine.score, affine.mistake) == (1, 0, mistake)
    assert said in affine.feedback


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return np.maximum(x, 0), x", "x[x < 0] = 0; return x, x"),
        ("return dout * (x > 0)", "dout[x <= 0] = 0; return (dout,)"),
        ("return dout * (x > 0)", "return (dout * (x > 0)).tolist()"),
        ("return dout * (x > 0)", "return [row for row in dout * (x > 0)]"),
        ("return dout * (x > 0)", "return {'dX': dout * (x > 0)}"),
        (
            "dout @ w.T, x.T @ dout, dout.sum(0)",
            "[g.tolist() for g in (dout @ w.T, x.T @ dout, sum(dout))]",
        ),
        ("x @ w + b, (x, w)", "(x @ w + b).astype('f4'), (x.astype('f4'), w.astype('f4'))"),
        ("x @ w + b, (x, w)", "x.astype('f4') @ w + b, (x.astype('f4'), w)"),
        (
            "dout @ w.T, x.T @ dout, dout.sum(0)",
            "dict(db=dout.sum(0), dx=dout @ w.T, w=x.T @ dout)",
        ),
    ],
)
def test_other_right_ways_to_write_it(course, old, new):
    assert old in course.right
    assert course.check(course.right.replace(old, new)).total == 3


def test_feedback_uses_the_students_names(course):
    source = course.right.replace("(x, w, b):", "(x, w, bias):").replace("+ b,", "+ bias,")
    assert "dbias" in course.check(source.replace(".sum(", ".mean(")).marks[1].feedback


def test_a_variable_of_the_students_own_test_is_pointed_out(course):
    source = course.right.replace("x, w = cache", "_, w = cache") + "x = np.ones((4, 3))"
    mark = course.check(source).marks[1]
    assert mark.score == 0
    for said in (mark.feedback, mark.feedback_html):
        assert "affine_backward reads x from outside" in said


@pytest.mark.parametrize(
    ("layer", "local", "score"),
    [
        ("relu", "x > 0", 1),
        ("relu", "x >= 0", 1),
        ("relu", "np.heaviside(x, 0.5)", 1),
        ("relu", "(x > 0) + 2 * (x == 0)", 0),
        ("relu", "x != 0", 0),
        ("amax", "[1, 0, 0, 0]", 1),
        ("amax", "[0, 0, 0, 1]", 1),
        ("amax", "(x == x.max()) / 2", 1),
        ("amax", "x == x.max()", 0),
    ],
)
def test_any_side_of_a_kink_or_a_tie_is_right(course, layer, local, score):
    course.assign(f"Exercise('f', cg.{layer}, lambda rng: [rng.random() * np.r_[2.0, 0, -1, 2]])")
    course.write("assignment.py", "import numpy as np\n" + course.assignment.read_text())
    out = "x.max()" if layer == "amax" else "np.maximum(x, 0)"
    source = f"""
        import numpy as np
        def f_forward(x): return {out}, x
        def f_backward(dout, x): return dout * np.array({local})
    """
    assert course.check(source).total == score


def test_state_left_between_calls_is_caught(course):
    source = course.right.replace("dout.sum(0)", "np.add(DB, dout.sum(0), out=DB)")
    assert course.check(source + "DB = np.zeros(5)").marks[1].score == 0


@pytest.mark.parametrize(
    ("old", "new", "score"),
    [
        ("dout * (x > 0)", "dout", 0.25),
        ("dout * (x > 0)", "1 / 0", 0.25),
        ("dout * (x > 0)", "__import__('os')._exit(0)", 0.25),
        ("relu_backward", "unfinished", 0.25),
        ("np.maximum(x, 0)", "x", 0),
        ("dout * (x > 0)", "__import__('torch')", 0),
    ],
)
def test_the_forwards_share(course, old, new, score):
    course.assign(options="forward_share=0.25")
    assert course.check(course.right.replace(old, new)).marks[0].score == score


@pytest.mark.parametrize(
    ("exercise", "source", "right", "wrong"),
    [
        (
            "Exercise('mse', lambda p, t: ((p - t) ** 2).mean(), [(5,), (5,)], "
            "wrt='p', loss='mse')",
            "def mse(p, t): return float(((p - t) ** 2).mean()), 2 * (p - t) / 5",
            "/ 5",
            "",
        ),
        (
            "Exercise('two', lambda a, b: (a * b, a + b), [(3,), (3,)])",
            "def two_forward(a, b): return a * b, a + b, (a, b)\n"
            "def two_backward(dp, ds, c): return dp * c[1] + ds, dp * c[0] + ds",
            "c[0] + ds",
            "c[0]",
        ),
        (
            "Exercise('pick', lambda w, i, p: w[i] * p['k'], "
            "lambda rng: (rng.normal(size=(3, 2)), rng.integers(3, size=6), {'k': 2}))",
            "import numpy as np\n"
            "def pick_forward(w, i, p): return w[i] * p.pop('k'), (w, i)\n"
            "def pick_backward(d, c): return np.eye(3)[c[1]].T @ d * 2, None, None",
            "* 2",
            "",
        ),
        (
            "Exercise('z', lambda A, W: W @ A, [(3, 4), (2, 3)], gradient_scale={'W': 1 / 4}, "
            "forward='linear', backward='back')",
            "def linear(A, W): return W @ A, (A, W)\n"
            "def back(dZ, c): return c[1].T @ dZ, dZ @ c[0].T / 4",
            "/ 4",
            "",
        ),
    ],
    ids=["loss", "several outputs", "integers and a dict", "1/m"],
)
def test_courses_conventions(course, exercise, source, right, wrong):
    course.assign(exercise)
    assert course.check(source).total == 1
    assert course.check(source.replace(right, wrong)).total == 0


USES_OUR_ENGINE = """
import numpy as np
import chalkgrad as cg

def relu_forward(x):
    return np.maximum(x, 0), x

def relu_backward(dout, x):
    x = cg.tensor(x, requires_grad=True)
    x.relu().backward(cg.tensor(dout))
    return x.grad
"""


@pytest.mark.parametrize(
    "spelling",
    [
        "import chalkgrad as cg",
        "cg = __import__('chalk' + 'grad')",
        "try:\n    import chalkgrad as cg\nexcept ImportError:\n    cg = None",
        "import torch as cg",
    ],
)
def test_an_autograd_library_earns_nothing(course, spelling):
    mark = course.check(USES_OUR_ENGINE.replace("import chalkgrad as cg", spelling)).marks[0]
    assert (mark.score, mark.mistake) == (0, "autograd library")
    assert "does not allow" in mark.feedback


def test_unless_the_assignment_allows_it(course):
    course.assign(options="allow=['chalkgrad']")
    assert course.check(USES_OUR_ENGINE).marks[0].score == 1


def test_a_library_used_only_to_test_ones_own_work_costs_nothing(course):
    assert course.check(f"import torch\n{course.right}\nprint(torch.ones(3))").total == 3


def test_a_module_of_the_course_can_be_allowed(course):
    course.write("course_gates.py", "def gate(x): return x > 0")
    course.assign(options="allow='course_gates'")
    source = "from course_gates import gate\n" + course.right.replace("(x > 0)", "gate(x)")
    assert course.check(source).total == 3


@pytest.mark.parametrize(
    ("exercise", "said"),
    [
        ("Exercise('f', lambda x: x, [(3)])", "Give a list of shapes"),
        ("Exercise('max pool', lambda x: x, [(3,)])", "cannot define a function"),
        ("Exercise('total', lambda x: x, [(3,)])", "other than"),
        ("Exercise('f', lambda x: x, [(3,)], points=-1)", "points is -1"),
        ("Exercise('f', lambda x: x, [(3,)], forward_share=50)", "from 0 to 1"),
        ("Exercise('f', lambda x: x, [(3,)], wrt=['y'])", "which are: x"),
        ("Exercise('f', lambda x: x, [(3,)], allow=['no_such_thing'])", "neither an installed"),
        ("Exercise('f', lambda x: x @ x, [(3, 2)])", "the reference raised ShapeError"),
        ("Exercise('f', lambda x: x.log(), [(30,)])", "NaN or infinite"),
        ("Exercise('f', lambda x: x * cg.rand(3), [(3,)])", "is random"),
        ("Exercise('f', lambda x: x, [(3,)], loss='f')", "one number"),
        ("Exercise('f', lambda x: x, lambda rng: [print])", "plain data"),
        ("Exercise('f', lambda x: x, [(3,)]), Exercise('f', lambda x: x, [(3,)])", "two exercises"),
        ("Exercise('f', lambda x: x, [(3,)], {'y': 1})", "choices are: forward, x"),
        ("Exercise('f', lambda x, m: x * m, [(3,)], keep=0.5)", "larger inputs"),
        ("undefined", "assignment.py, line 3: NameError"),
        ("1", "must define EXERCISES"),
    ],
)
def test_a_teachers_mistake_is_explained(course, exercise, said):
    course.assign(exercise)
    with pytest.raises(InputError, match=said):
        course.check(course.right)


def test_swapped_arguments_do_not_run_the_students_file(course):
    trace = course.folder / "ran"
    mine = course.write("mine.py", f"open({str(trace)!r}, 'w')")
    with pytest.raises(InputError, match="first argument"):
        check(mine, course.assignment)
    assert not trace.exists()


@pytest.mark.parametrize("form", ["grad_{}", "d_{}", "dLd{}", "{}_grad"])
def test_gradients_are_keyed_as_the_checker_takes_them(course, form):
    keys = [form.format(name) for name in "xwb"]
    returned = "dout @ w.T, x.T @ dout, dout.sum(0)"
    source = course.right.replace(returned, f"dict(zip({keys}, [{returned}]))")
    assert source != course.right
    assert course.check(source).total == 3
    assert course.check(source.replace(".sum(", ".mean(")).marks[1].mistake == "backward: scale"


def test_full_marks_are_no_mistake(course):
    course.assign(options="forward_share=1")
    mark = course.check(course.right.replace("dout * (x > 0)", "1 / 0")).marks[0]
    assert (mark.score, mark.mistake) == (1, None)


def test_a_part_of_the_points_is_explained(course):
    course.assign(
        "Exercise('relu', cg.relu, [(4, 5)], __import__('numpy').int64(6), forward_share=0.5)"
    )
    mark = course.check(course.right.replace("dout * (x > 0)", "dout")).marks[0]
    assert (mark.score, type(mark.points)) == (3, int)
    for said in (mark.feedback, mark.feedback_html):
        assert "Points: forward 3/3, backward 0/3." in said


def test_two_exercises_may_share_a_function(course):
    again = "Exercise('again', cg.relu, [(3,)], forward='relu_forward', backward='relu_backward')"
    course.assign("Exercise('relu', cg.relu, [(4, 5)])", again)
    result = course.check(course.right)
    assert (result.total, result.problems) == (2, ())


def test_feedback_has_the_wrong_line_and_not_its_mend(course):
    wrong = "db = dout.mean(0)\n    dx = dout @ w.T\n    return dx, x.T @ dout, db"
    source = course.right.replace("return dout @ w.T, x.T @ dout, dout.sum(0)", wrong)
    mark = course.check(f"{source}\n%pwd\nprint 'Python 2'").marks[1]
    for said in (mark.feedback, mark.feedback_html):
        assert "mine.py, line 8:\n    db = dout.mean(0)" in said
        assert "dout.sum" not in said


def test_the_same_mistake_is_shown_at_each_students_own_line(course):
    source = course.right.replace(".sum(", ".mean(")
    course.write("class/ada.py", source)
    course.write("class/bob.py", "\n\n" + source)
    folder = course.folder
    ada, bob = grade(
        course.assignment, folder / "class", folder / "out", jobs=1, unconfined=True
    ).results
    assert "ada.py, line 8:" in ada.marks[1].feedback
    assert bob.marks[1].feedback == ada.marks[1].feedback.replace(
        "ada.py, line 8", "bob.py, line 10"
    )
