"""Ways of writing a right program that are easy to misread. Each also gets one mistake."""

import numpy as np
import pytest

from chalkgrad.checker import check_script
from chalkgrad.checker.tracing.functions import OURS, is_users

NET = """import numpy as np
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(6, 3)), rng.normal(size=(6, 2))
W1, W2, last = rng.normal(size=(3, 4)), rng.normal(size=(4, 2)), np.zeros((4, 2))
for step in range(10**9):
    h = np.tanh(np.dot(X, W1))
    out = np.dot(h, W2)
    loss = np.sum((out - Y) ** 2) / 2
    error = out - Y
    dW1, dW2 = np.dot(X.T, np.dot(error, W2.T) * (1 - h**2)), np.dot(h.T, error)
    W1 = W1 - 0.1 * dW1
    W2 = W2 - 0.1 * dW2
"""
OWN_DOT = """import numpy as np
numpys_dot = np.dot
np.dot = lambda *pair: numpys_dot(*[x.astype("float64") for x in pair]).astype("float32")
"""
SCALARS = """import math, random
random.seed(0)
low, high = -0.4, 0.7
w = [(high - low) * random.random() + low for _ in range(3)]
v = [low + random.random() * (high - low) for _ in range(3)]
for step in range(10**9):
    hs = [math.tanh(0.8 * w[i]) for i in range(3)]
    error = sum(hs[i] * v[i] for i in range(3)) - 0.9
    loss = error**2 / 2
    for i, h in enumerate(hs):
        w[i] -= 0.1 * error * v[i] * (1 - h**2) * 0.8
        v[i] -= 0.1 * error * h
"""
POOL = """import numpy as np
rng = np.random.default_rng(0)
X, y, W = rng.normal(size=(40, 3)), rng.normal(size=40), rng.normal(size=(3, 4))
for step in range(10**9):
    h = np.tanh(X @ W)
    out = h.max(axis=1)
    loss = np.sum((out - y) ** 2) / 2
    dh, top = np.zeros((40, 4)), np.amax(h, axis=1)
    gaps = h - top[:, None]
    for i in range(40):
        for j in range(4):
            if IS_LARGEST:
                dh[i, j] = out[i] - y[i]
    W -= 0.1 * X.T @ (dh * (1 - h**2))
"""
PROGRAMS = {
    "momentum as a third term": NET.replace(
        "W1 - 0.1 * dW1", "W1 - 0.1 * dW1 + 0 * X[0, 0]"
    ).replace("W2 - 0.1 * dW2", "W2 - 0.1 * dW2 - 0.05 * last; last = dW2"),
    "data and weights cast by one line": OWN_DOT + NET,
    "a number put into a layer": NET.replace(
        "np.dot(h, W2)", "np.dot(np.insert(h, 0, -1, axis=1)[:, 1:], W2)"
    ),
    "targets in a list": NET.replace("out - Y", "out - [Y[0, 0], 0.5]"),
    "weights drawn between two bounds": SCALARS,
    "a maximum found again": POOL.replace("IS_LARGEST", "h[i, j] == top[i]"),
    "a branch on a copy": POOL.replace("IS_LARGEST", "gaps[i, j] == 0"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_passes_until_a_slope_is_wrong(name):
    dot, text = np.dot, PROGRAMS[name]
    report = check_script(text, seconds=5)
    assert report, str(report)
    report = check_script(text.replace("(1 - h**2)", "(1 - h)"), seconds=5)
    assert report.findings, str(report)
    assert np.dot is dot


def test_a_layer_behind_a_cast_is_still_missed_if_it_is_never_stepped():
    report = check_script(OWN_DOT + NET.replace("    W2 = W2 - 0.1 * dW2\n", ""))
    assert report.undecided and "W2 is used as a parameter" in report.undecided, str(report)


def test_a_running_mean_is_not_a_weight():
    timer = "    mean += 0.1 * (span - mean)\n"
    report = check_script("mean, span = 0.4, 1.5\nprint(2 * mean)\n" + NET + timer)
    assert report and report.right == ("dW1", "dW2"), str(report)


def test_an_environment_inside_a_clone_holds_libraries():
    assert not is_users(str(OURS / ".venv/lib/python3.11/site-packages/tqdm/std.py"))
    assert is_users(str(OURS / "homework/net.py"))
