"""What Python would run right is right, whatever else a submission holds."""

import ast
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalkgrad.grading import check
from chalkgrad.grading.sandbox.processes import Sandbox
from chalkgrad.grading.submissions.parsing import parse_cell
from chalkgrad.grading.submissions.reading import Cell

NOISE = [
    "while True:\n    pass",
    "for epoch in range(10**12):\n    out, cache = relu_forward(np.ones(3))",
    "x = w = dout = cache = input()",
    "if __name__ == '__main__':\n    relu_forward = None",
    "from google.colab import drive\ndrive.mount('/content/drive')",
    "%matplotlib inline",
    "!pip install it's (broken",
    "files = !ls",
    "np.maximum?",
    "def broken(:\n    pass",
    "def empty():",
    "try:\n    pass",
    "values = [1, 2,",
    "print 'Python 2'",
    "text = 'never closed",
    'def f():\n    """A docstring\nat the margin\ndef relu_forward(x): pass\n"""\n    return (',
    "return 1",
    "raise SystemExit",
    "x = " + "(" * 300 + ")" * 300,
    "x = " + "1+" * 20_000 + "undefined",  # the newest Pythons can compile so long a sum
]


@pytest.mark.parametrize("noise", NOISE, ids=lambda noise: noise[:20])
def test_noise_costs_nothing_and_is_listed(course, noise):
    result = course.check(f"{noise}\n{course.right}\n{noise}\n")
    assert result.total == 3
    assert result.skipped


def test_a_notebook_full_of_noise(course):
    cells = [*NOISE, "%%bash\nls", f"%%time\n{course.right}", *NOISE]
    result = check(course.assignment, course.write("mine.ipynb", course.notebook(*cells)))
    assert result.total == 3
    assert (
        "mine.ipynb, cell 6, line 1",
        "%matplotlib inline",
        "a notebook magic",
    ) in result.skipped
    assert ("mine.ipynb, cell 1, line 1", "while True:", "it runs for long") in result.skipped


@pytest.mark.parametrize(
    "definitions",
    [
        "A = 2\nB = A - 2\ndef zero(): return B",
        "Z = 5\nZ -= 5\ndef zero(): return Z",
        "T = {}\nT['z'] = 0\ndef zero(): return T['z']",
        "T = []\nfor i in range(3):\n    T.append(i)\n    print(1 / 0)\ndef zero(): return T[0]",
        "import google.colab, math\ndef zero(): return math.sin(0)",
        "from math import *\ndef zero(): return sin(0)",
        "from numpy import *\ndef zero(): return sum([[0]], axis=(0, 1))",
        "try:\n    import google.colab\n    Z = 1\nexcept ImportError:\n    Z = 0\n"
        "zero = lambda: Z",
        "import dataclasses\n@dataclasses.dataclass\nclass C:\n    z: int = 0\n"
        "zero = lambda: C().z",
        "import torch\ndef zero() -> torch.Tensor: return 0",
        "def zero(): return 1\ndef zero(): return 0",
        "def zero(): return 1\none = zero\ndef zero(): return one() - 1",
        "def less(f): return lambda: f() - 1\n@less\ndef zero(): return 1",
        "Z = 0; print(1 / 0)\ndef zero():\n    %time 1\n    return (Z\n% 2)",
        "Z = 0\ndef zero(): return Z\nfor Z in range(1, 10**12): pass",
        "def zero(): return Z\nif __name__ == '__main__':\n    Z = 0\n    while True: pass",
        "Z = 0\nzero = lambda: max(Z, 0)\nif __name__ == '__main__':\n    Z = max = 1",
        "Z = 1\ndef setup():\n    global Z\n    Z = 0\nsetup()\nzero = lambda: Z",
        "Z = 3\nfor i in range(3): Z -= 1\nzero = lambda: Z",
        "Z = 5000\nwhile Z: Z -= 1\nzero = lambda: Z",
        "T = [0, 1]\nT.pop()\nzero = lambda: T[-1]",
        "T = [1] * 5000\nfor i in range(5000): T.remove(1)\nzero = lambda: len(T)",
        "exec('def zero(): return 0')",
        "class C: pass\nsetattr(C, 'z', 0)\nzero = lambda: C.z",
        "import argparse\nargs = argparse.ArgumentParser().parse_args()\n"
        "zero = lambda: len(vars(args))",
        "from dataclasses import dataclass\nfrom typing import ClassVar\n@dataclass\n"
        "class C:\n    n: ClassVar[int] = 0\n    z: int\nzero = lambda: C(0).z",
        "try:\n    import torch\n    import math\nexcept ImportError:\n    print('pip')\n"
        "zero = lambda: math.sin(isinstance(0, torch.Tensor))",
        "def zero(): return 0\nimport os\nos._exit(0)",
        "T = {}\ndef add(f): T['z'] = f\n@add\ndef z(): return 0\nzero = lambda: T['z']()",
        "def zero():\n    %time z = 0\n    display(z)\n    return z",
        "%pylab inline\nzero = lambda: sin(0)",
        "get_ipython().run_cell_magic('time', '', 'def zero():\\n    return 0')",
    ],
)
def test_what_the_functions_need_is_loaded(course, definitions):
    course.assign(options="seconds=1")
    source = course.right.replace("np.maximum(x, 0)", "np.maximum(x, zero())")
    assert course.check(f"{definitions}\n{source}").total == 3


def test_a_constant_that_is_later_trained_keeps_its_first_value(course):
    course.assign(options="seconds=1")
    source = course.right.replace("(x, 0)", "(x, Z)")
    result = course.check(f"{source}\nZ = 0\ndef train():\n    while True: pass\nZ = train()")
    assert result.total == 3
    assert "runs for long" in result.skipped[0].reason


@pytest.mark.parametrize("later", ["alpha = 0.1", "alpha += 1", "max = 3", "def zero(): return 1"])
def test_a_later_cell_may_reuse_a_name(course, later):
    source = "alpha = 0\ndef zero(): return max(alpha, 0)\n" + course.right
    result = course.check(source.replace("(x, 0)", "(x, zero())") + later)
    assert result.total == 3
    assert result.skipped[-1][1:] == (later, "it would break a function above it")


@pytest.mark.parametrize(
    ("before", "after", "total"),
    [
        ("Z = 1\nzero = lambda: Z", "Z = 0", 3),
        ("Z = 0\nZ = 1\nzero = lambda: Z", "", 2),
        ("def zero(): return 0", "def relu_backward(dout, x): return dout", 2),
    ],
)
def test_otherwise_the_last_value_counts(course, before, after, total):
    source = course.right.replace("(x, 0)", "(x, zero())")
    assert course.check(f"{before}\n{source}{after}").total == total


def test_a_failed_statement_is_given_as_the_cause(course):
    mark = course.check("Z = 1 / 0\n" + course.with_relu_doing("Z")).marks[0]
    assert (mark.score, "mine.py, line 1 failed: ZeroDivisionError" in mark.feedback) == (0, True)


@pytest.mark.parametrize(
    ("head", "use"),
    [
        ("import absent", "absent.f()"),
        ("from absent import *", "f()"),
        ("from absent import jit\n@jit\ndef f(): pass", "f()"),
        ("try:\n    from absent import f\nexcept ImportError:\n    pass", "f()"),
        ("", "import absent"),
    ],
)
def test_a_missing_library_is_held_only_where_it_is_needed(course, head, use):
    source = course.with_relu_doing(use).replace(".sum(", ".mean(")
    relu, affine = course.check(f"{head}\n{source}").marks
    assert (relu.score, relu.mistake, affine.score) == (None, "missing module", 0)
    assert "absent" in relu.feedback


def test_a_last_version_that_is_not_python_is_held(course):
    broken = "def relu_backward(dout, x):\n    return dout * (x > 0"
    path = course.write("mine.ipynb", course.notebook(course.right, broken))
    relu, affine = check(course.assignment, path).marks
    assert (relu.score, affine.score) == (None, 2)
    assert "mine.ipynb, cell 2, line 2" in relu.feedback
    path = course.write("mine.ipynb", course.notebook(broken, course.right))
    assert check(course.assignment, path).total == 3


def test_with_no_sandbox_loading_leaves_the_students_files_alone(course, monkeypatch):
    monkeypatch.setattr(Sandbox, "or_else", lambda self, kind: Sandbox(kind))
    model = course.write("model.txt", "trained")
    lines = f"open({str(model)!r}, 'w')\nimport os\nos.remove({str(model)!r})\nopen('log', 'w')\n"
    result = course.check(lines + course.right)
    assert (result.total, len(result.skipped), model.read_text()) == (3, 2, "trained")


def test_the_marks_come_first_and_unused_files_take_one_line(course):
    for i in range(9):
        course.write(f"ada/tool{i}.py", "")
    course.write("ada/layers.py", course.right)
    lines = str(check(course.assignment, course.folder / "ada")).split("\n")
    assert (lines[0].split(), len(lines)) == (["relu", "1/1", "correct"], 6)


@pytest.mark.parametrize(
    "line",
    [
        "from gates import gate",
        "from .gates import *",
        "from cs231n.gates import gate",
        "import gates; gate = gates.gate",
        "from . import gates; gate = gates.gate",
    ],
)
def test_the_students_other_files_are_loaded_in_the_same_way(course, line):
    course.assign(options="seconds=1")
    gates = "from base import ZERO\ndef gate(x): return x > ZERO\nwhile True: pass"
    course.write("ada/cs231n/__init__.py", "")
    course.write("ada/cs231n/gates.py", gates)
    course.write("ada/base.py", "ZERO = 0\nraise SystemExit")
    course.write("ada/cs231n/layers.py", f"{line}\n" + course.right.replace("(x > 0)", "gate(x)"))
    course.write("ada/run.ipynb", course.notebook("from cs231n.layers import relu_forward"))
    assert check(course.assignment, course.folder / "ada").total == 3


@pytest.mark.parametrize(
    ("cells", "file"),
    [
        (["from gates import gate"], "gates-2.py"),
        (["from gates import gate"], "gates (1).py"),
        (["%run ./gates.py"], "gates.py"),
        (["%run gates.ipynb"], "gates.ipynb"),
        (
            ["%%writefile gates.py\ndef gate(x): return x > 0", "from gates import gate"],
            "unused.py",
        ),
        (["  def gate(x):\n      return x > 0"], "unused.py"),
    ],
)
def test_other_ways_in_which_a_notebook_gets_its_helpers(course, cells, file):
    gates = "def gate(x): return x > 0"
    course.write(f"ada/{file}", course.notebook(gates) if file.endswith("ipynb") else gates)
    course.write(
        "ada/hw.ipynb", course.notebook(*cells, course.right.replace("(x > 0)", "gate(x)"))
    )
    assert check(course.assignment, course.folder / "ada").total == 3


def test_a_file_and_a_notebook_of_one_name_may_share_the_work(course):
    most, _, last = course.right.partition("def relu_backward")
    course.write("ada/hw.py", most)
    course.write("ada/hw.ipynb", course.notebook(f"def relu_backward{last}"))
    assert check(course.assignment, course.folder / "ada").total == 3


def test_libraries_with_compiled_parts_can_be_imported(course):
    pytest.importorskip("scipy")
    course.assign(options="seconds=60")
    source = course.with_relu_doing("assert expit(0) == 0.5")
    assert course.check(f"from scipy.special import expit\n{source}").total == 3


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
    ],
)
def test_files_as_editors_save_them(course, encode):
    (mine := course.folder / "MINE.PY").write_bytes(encode(f"# café\n{course.right}"))
    assert check(course.assignment, mine).total == 3


@given(st.text("abc =:()[]'\"\\\n\t#%!?,1", max_size=60).filter(lambda text: "%%" not in text))
def test_no_text_hides_a_function_that_follows_it(text):
    with warnings.catch_warnings(action="ignore"):
        statements, _ = parse_cell(Cell("f.py", f"{text}\n\npass\ndef kept(): pass\n"))
    assert [node.name for node in statements if isinstance(node, ast.FunctionDef)] == ["kept"]
