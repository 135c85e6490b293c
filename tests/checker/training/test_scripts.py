"""Whole programs.

Those in `scripts/` are right, and `mistakes.json` breaks them (model-labelled).
"""

import json
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkgrad.checker import check_script

SCRIPTS = Path(__file__).with_name("scripts")
MISTAKES = json.loads((SCRIPTS / "mistakes.json").read_text())

NET = """import numpy as np
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(6, 3)), rng.integers(0, 2, (6, 2))
W1, b1, W2 = rng.normal(size=(3, 4)), np.zeros(4), rng.normal(size=(4, 2))
for step in range(10**9):
    h = np.tanh(X @ W1 + b1)
    out = 1 / (1 + np.exp(-h @ W2))
    loss = np.sum((out - Y) ** 2) / 2
    dz2 = (out - Y) * out * (1 - out)
    dW2 = h.T @ dz2
    dh = dz2 @ W2.T
    dz1 = dh * (1 - h**2)
    dW1 = X.T @ dz1
    db1 = dz1.sum(axis=0)
    for w, g in [(W1, dW1), (b1, db1), (W2, dW2)]:
        w -= 0.1 * g
"""
LOSS, UPDATE = "loss = np.sum((out - Y) ** 2) / 2", "w -= 0.1 * g"
CROSS_ENTROPY = "loss = -np.sum(Y * np.log(out) + (1 - Y) * np.log(1 - out))"


def check(*edits, before="", **options):
    text = NET
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return check_script(before + text, **options)


def said(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize("path", sorted(SCRIPTS.glob("*.py")), ids=lambda path: path.stem)
def test_a_right_script_passes(path):
    report = check_script(path.read_text(), path.name)
    assert report and report.line is None, str(report)


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake["name"])
def test_a_mistake_is_found_on_its_line(mistake):
    text = (SCRIPTS / mistake["script"]).read_text().replace(mistake["old"], mistake["new"])
    report = check_script(text, mistake["script"])
    assert report.line and report.line.number in mistake["lines"], str(report)
    assert int(re.search(r"line (\d+)", str(report))[1]) == report.line.number
    assert not report.mend or report.mend not in said(report)


@pytest.mark.parametrize(
    ("edits", "note"),
    [
        ([(LOSS, "loss = np.mean((out - Y) ** 2)")], "6 times"),
        ([(LOSS, "pass")], "took the squared error"),
        ([(LOSS, "print(np.abs(out - Y).mean())")], "took the squared error"),
        ([(LOSS, "pass"), (" * out * (1 - out)", "")], "binary cross-entropy"),
        ([(UPDATE, "w -= 0.1 * (g + 0.01 * w)")], "weight decay"),
        ([(UPDATE, "w *= 0.99; w -= 0.1 * g")], "weight decay"),
        ([(UPDATE, "w -= 0.1 * np.clip(g, -0.01, 0.01)")], "clipping"),
        ([(UPDATE, "g[g > 0.01] = 0.01; w -= 0.1 * g")], "clipping"),
        ([(UPDATE, "w -= 0.1 * g / np.linalg.norm(g)")], "clipping"),
        ([(UPDATE, "rate = 0.3 / w.ndim**0.5; w -= rate * g")], "different learning rates"),
        ([(UPDATE, "w -= 0.1 * g / (np.sqrt(0.1 * g * g) + 1e-8)")], "passed"),
        ([(UPDATE, "for i in np.ndindex(w.shape): w[i] -= 0.1 * g[i]")], "passed"),
        ([(UPDATE, "np.subtract(w, 0.1 * g, out=w)")], "passed"),
        ([("for step", "X = X - X.mean(axis=0)\nfor step")], "dW1, db1 and dW2 are right"),
        ([("10**9", "1")], "passed"),
    ],
)
def test_what_is_let_pass_gets_a_note(edits, note):
    report = check(*edits)
    assert report and note in said(report), str(report)


@pytest.mark.parametrize(
    ("edits", "number", "words"),
    [
        ([("X.T @ dz1", "X.T @ dh")], 13, "`dh`, the gradient after the tanh of line 6"),
        ([("dz1.sum(", "dz1.mean(")], 14, "wrong function"),
        ([("X.T @ dz1", "0.5 * X.T @ dz1")], 13, "no factor `0.5`"),
        ([(" * out * (1 - out)", "")], 9, "right for the binary cross-entropy"),
        ([(UPDATE, "w += 0.1 * g")], 16, "wrong way"),
        ([(LOSS, LOSS + " + np.sum(W2**2)")], 10, "share"),
        (
            [(" * out * (1 - out)", ""), (LOSS, CROSS_ENTROPY.replace(" + ", " - "))],
            8,
            "suspect the cost",
        ),
    ],
)
def test_the_cause_is_told_in_the_programs_names(edits, number, words):
    report = check(*edits)
    assert report.line and report.line.number == number and words in said(report), str(report)


def test_the_mend_passes():
    report = check((" * (1 - h**2)", ""))
    assert report.line and report.mend and check(("dz1 = dh * (1 - h**2)", report.mend))


def test_a_lost_slope_on_one_example_is_not_a_shared_factor():
    text = (
        "import numpy as np\nx, w = np.array([0.9, 0.4]), np.array([0.8, 0.7])\n"
        "for _ in range(9):\n out = np.tanh(w @ x)\n loss = (out - 0.2) ** 2\n"
        " w -= 0.1 * (out - 0.2) * x\n"
    )
    assert check_script(text).findings


def test_a_layer_that_is_never_stepped_is_not_passed():
    text = (SCRIPTS / "house_prices.py").read_text()
    report = check_script(
        text.replace("        for i in range(len(w", "        for i in range(1, len(w")
    )
    assert not report and "weights[0]" in said(report)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.floats(0.01, 3), st.booleans())
def test_a_factor_is_right_only_if_all_gradients_share_it(seed, factor, is_shared):
    old = "dz2 = (out - Y)" if is_shared else "db1 = dz1.sum(axis=0)"
    report = check(("rng(0)", f"rng({seed})"), (old, f"{old} * {factor + 1.01}"))
    assert report.ok == is_shared, str(report)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = (", "not valid Python"),
        ("print 'hello'", "not valid Python"),
        ("a\0b", "not valid Python"),
        ("", "without training"),
        ("import numpy as np\nnp.ones(2) @ np.ones(3)", "line 2"),
        ("import numpy as np\nnp.loadtxt('absent.csv')", "absent.csv"),
        ("import no_such_module", "no_such_module"),
        ("n = int(input('How many? '))", "asks for input"),
        ("import sys\nsys.exit('no data')", "no data"),
        ("while True:\n try: pass\n except: pass", "within 0.2 seconds"),
    ],
)
def test_a_program_that_does_not_train_is_told_why(text, cause):
    report = check_script(text, seconds=0.2 if "seconds" in cause else 30)
    assert not report and not report.findings and cause in said(report), str(report)


def test_files_and_the_process_are_left_as_they_were(tmp_path, capsys):
    (tmp_path / "log.txt").write_text("precious")
    before = (
        "import os, pathlib, numpy\nprint('hello')\nos.makedirs('out/plots')\n"
        "with open('log.txt', 'a') as file: file.write('!')\n"
        "assert pathlib.Path('log.txt').read_text() == 'precious!'\n"
        "numpy.save('out/w.npy', [1])\nos.remove('log.txt')\n"
    )
    state = Path.cwd(), list(sys.path), sys.modules["__main__"]
    assert check(before=before, filename=str(tmp_path / "net.py"))
    refused = check(
        before="import os\nos.truncate('log.txt', 0)\n", filename=str(tmp_path / "a.py")
    )
    assert "change files" in said(refused)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"log.txt": "precious"}
    assert state == (Path.cwd(), sys.path, sys.modules["__main__"]) and not capsys.readouterr().out


def test_the_line_may_be_in_a_module_of_the_program(tmp_path):
    (tmp_path / "slopes.py").write_text("def slope(h):\n    return 1 - h\n")
    edit, name = ("(1 - h**2)", "slope(h)"), str(tmp_path / "net.py")
    report = check(edit, before="from slopes import slope\n", filename=name)
    assert report.line and (Path(report.line.file).name, report.line.number) == ("slopes.py", 2)
    assert "slopes" not in sys.modules and len(list(tmp_path.iterdir())) == 1
