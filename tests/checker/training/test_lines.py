"""One small program for each way in which the line was once missed."""

import re

import numpy as np
import pytest

from chalkgrad.checker import check_script, check_training

DATA = """import math
import numpy as np
rng = np.random.default_rng(0)
X, Y = rng.normal(size=(6, 3)), rng.integers(0, 2, (6, 1))
W1, b1, W2 = rng.normal(size=(3, 4)), np.zeros(4), rng.normal(size=(4, 1))
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
"""
PLAIN = """for step in range(50):
    h = sigmoid(X @ W1 + b1)
    out = sigmoid(h @ W2)
    error = Y - out
    delta = error * out * (1 - out)
    dh = delta @ W2.T
    dh *= h * (1 - h)
    db1 = np.sum(dh, axis=0)
    W2 += 0.1 * h.T @ delta
    W1 += 0.1 * X.T @ dh
    b1 += 0.1 * db1
"""
LAYERS = """class Net:
    def __slope(self, z):
        return sigmoid(z) * (1 - sigmoid(z))
    def gradients(self, x, y):
        self.zs, self.hs = [], [x]
        for w in weights:
            self.zs.append(self.hs[-1] @ w)
            self.hs.append(sigmoid(self.zs[-1]))
        up = self.hs[-1] - y
        found = [0 * w for w in weights]
        for k in range(2, -1, -1):
            z = self.zs[k]
            dz = up * self.__slope(z)
            found[k] = np.outer(self.hs[k], dz)
            up = weights[k] @ dz
        return found
weights = [W1, rng.normal(size=(4, 4)), W2]
for step in range(50):
    sums = [np.zeros(w.shape) for w in weights]
    for x, y in zip(X[:3], Y):
        sums = [s + g for s, g in zip(sums, Net().gradients(x, y))]
    weights = [w - 0.1 * s for w, s in zip(weights, sums)]
"""
NUMBERS = """def dot(a, b):
    return sum(p * q for p, q in zip(a, b))
first, last = [[0.3, -0.2], [0.5, 0.4]], [0.7, -0.6]
for step in range(50):
    x = [0.9, 0.4]
    h = [math.tanh(dot(row, x)) for row in first]
    error = dot(last, h) - 1.5
    back = [dot([last[j]], [error]) for j in range(2)]
    for j in range(2):
        dz = back[j] * (1 - h[j] ** 2)
        last[j] -= 0.1 * error * h[j]
        for i in range(2):
            first[j][i] -= 0.1 * dz * x[i]
"""
RELU = """X, W1, W2 = abs(X), abs(W1), abs(W2)
for step in range(50):
    h = np.maximum(X @ W1, 0)
    error = h @ W2 - Y
    dh = error @ W2.T
    dh[h <= 0] = 0
    W1 -= 0.01 * X.T @ dh
    W2 -= 0.01 * h.T @ error
"""
SUMS = """total, squares, speed = np.zeros(3), np.zeros(3), np.zeros(3)
w = rng.normal(size=3)
for step in range(50):
    for x, y in zip(X, Y):
        total += (x @ w - y) * x
    squares += total**2
    speed = 0.9 * speed + total
    w -= 0.1 * speed / np.sqrt(squares + 1e-8)
    total[:] = 0
"""
LIKELIHOOD = """for step in range(50):
    h = np.tanh(X @ W1)
    p = sigmoid(h @ W2)
    likelihood = np.sum(Y * np.log(p) + (1 - Y) * np.log(1 - p))
    dz = (Y - p) @ W2.T * (1 - h**2)
    W2 += 0.1 * np.asarray(np.asmatrix(h).T * np.asmatrix(Y - p))
    W1 += 0.1 * X.T @ dz
"""
WHOLE_SET = """w = rng.normal(size=3)
for epoch in range(9):
    loss = sum((x @ w - y[0]) ** 2 for x, y in zip(X, Y))
    for x, y in zip(X, Y):
        w -= 0.01 * (x @ w - y[0]) * x
"""
COURSE = """def relu_slope(z):
    return z > 0
def linear_back(dz, a, w):
    dw = a.T @ dz / 6
    da = dz @ w.T
    return da, dw
def relu_back(da, z, a, w):
    dz = da * relu_slope(z)
    return linear_back(dz, a, w)
W2, Y = rng.normal(size=(4, 3)), np.eye(3)[[0, 1, 2, 2, 1, 0]]
for step in range(50):
    z = X @ W1
    h = np.maximum(z, 0)
    p = np.exp(h @ W2)
    p = p / p.sum(axis=1, keepdims=True)
    cost = -np.sum(Y * np.log(p)) / 6
    dh, dW2 = linear_back(p - Y, h, W2)
    _, dW1 = relu_back(dh, z, X, W1)
    W1, W2 = W1 - 0.1 * dW1, W2 - 0.1 * dW2
"""
ENGINE = """class Value:
    def __init__(self, data, parts=()):
        self.data, self.grad, self.parts = data, 0.0, parts
        made.append(self)
    def __add__(self, other):
        return Value(self.data + other.data, [(self, 1.0), (other, 1.0)])
    def __mul__(self, other):
        return Value(self.data * other.data, [(self, other.data), (other, self.data)])
made = []
a, b = Value(0.3), Value(0.8)
for step in range(50):
    made, loss = [], Value(0.0)
    for x, y in [(1.0, 0.5), (-0.5, 0.2)]:
        error = a * Value(x) + b + Value(-y)
        loss = loss + error * error
    a.grad = 0.0; b.grad = 0.0
    loss.grad = 1.0
    for value in reversed(made):
        for part, slope in value.parts:
            part.grad += slope * value.grad
    for p in (a, b):
        p.data -= 0.1 * p.grad
"""
DECAY = """W, b = rng.normal(size=(3, 1)), np.zeros(1)
for step in range(50):
    n = len(X)
    error = sigmoid(X @ W + b) - Y
    dW = (1 / n) * np.dot(X.T, error) + 0.01 * W
    db = np.mean(error, axis=0)
    W -= 0.1 * dW
    b -= 0.1 * db
"""
GATES = """def through_sigmoid(up, z):
    return up * sigmoid(z) * (1 - sigmoid(z))
def through_tanh(up, z):
    return up / np.cosh(z) ** 2
def slope(a):
    return 1 - a**2
W0 = rng.normal(size=(3, 3))
for step in range(50):
    first = np.tanh(X @ W0)
    z = first @ W1
    h = np.tanh(z)
    score = h @ W2
    out = sigmoid(score)
    loss = np.sum((out - Y) ** 2) / 2
    dscore = through_sigmoid(out - Y, score)
    dz = through_tanh(dscore @ W2.T, z)
    back = (dz @ W1.T) * slope(first)
    W0, W1, W2 = W0 - X.T @ back, W1 - first.T @ dz, W2 - h.T @ dscore
"""
BATCH = """def gradients(x, y):
    h = np.tanh(x @ W1 + b1)
    error = h @ W2 + b2 - y
    dz = (W2 @ error) * (1 - h**2)
    return [dz, error], [np.outer(x, dz), np.outer(h, error)]
b2 = np.zeros(1)
for step in range(50):
    dbs, dWs = [0 * b1, 0 * b2], [0 * W1, 0 * W2]
    for x, y in zip(X, Y):
        bs, Ws = gradients(x, y)
        dbs = [total + db for total, db in zip(dbs, bs)]
        dWs = [total + dW for total, dW in zip(dWs, Ws)]
    W1, W2 = [W - 0.1 * dW for W, dW in zip([W1, W2], dWs)]
    b1, b2 = [b - 0.1 * db for b, db in zip([b1, b2], dbs)]
"""
ENTRIES = """w, b, v = [0.3, -0.2], [0.1, 0.4], [0.6, -0.8]
xs, ys = [0.9, -0.4, 0.5], [0.2, 0.7, -0.3]
for step in range(50):
    hs = [[math.tanh(w[j] * x + b[j]) for j in range(2)] for x in xs]
    errors = [v[0] * h[0] + v[1] * h[1] - y for h, y in zip(hs, ys)]
    loss = sum(error**2 / 2 for error in errors)
    dz = [[e * v[j] * (1 - h[j] ** 2) for j in range(2)] for h, e in zip(hs, errors)]
    dw, db = [0, 0], [0, 0]
    for i in range(3):
        for j in range(2):
            dw[j] += dz[i][j] * xs[i]
            db[j] += dz[i][j]
    for j in range(2):
        w[j] -= 0.1 * dw[j]
        b[j] -= 0.1 * db[j]
        v[j] -= 0.1 * sum(e * h[j] for h, e in zip(hs, errors))
"""
PROGRAMS = [ENGINE, COURSE, PLAIN, LAYERS, NUMBERS, RELU, SUMS, LIKELIHOOD, WHOLE_SET]
PROGRAMS += [DECAY, GATES, BATCH, ENTRIES]


def said(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_a_right_program_passes(program):
    report = check_script(DATA + program)
    assert report, str(report)


@pytest.mark.parametrize(
    ("program", "old", "new"),
    [
        (PLAIN, "dh = delta", "dh = error"),
        (PLAIN, "dh *=", "dh +="),
        (PLAIN, "dh, axis=0", "dh"),
        (PLAIN, "Y - out", "out - Y"),
        (PLAIN, "W1 +=", "W1 -="),
        (PLAIN, "np.sum(dh", "np.average(dh"),
        (LAYERS, "(1 - sigmoid(z))", "(1 - z)"),
        (LAYERS, "(1 - sigmoid(z))", "(sigmoid(z) - 1)"),
        (LAYERS, "z = self.zs[k]", "z = self.hs[k + 1]"),
        (LAYERS, "__slope(z)", "__slope(up)"),
        (LAYERS, "s + g for", "g for"),
        (LAYERS, "s + g for", "s - g for"),
        (LAYERS, "range(2, -1, -1)", "range(2, 0, -1)"),
        (NUMBERS, "back[j] * (1 - h[j] ** 2)", "back[j]"),
        (COURSE, "return linear_back(dz", "return linear_back(da"),
        (COURSE, "dz @ w.T", "dz @ w.T / 6"),
        (COURSE, "np.log(p)", "np.log(1 - p)"),
        (COURSE, "return z > 0", "return z"),
        (RELU, "dh[h <= 0]", "dh[h < 0]"),
        (LIKELIHOOD, " * (1 - h**2)", ""),
        (DECAY, "np.mean(error", "np.sum(error"),
        (DECAY, "np.mean(error", "2.7 * np.sum(error"),
        (GATES, "dz = through_tanh", "dz = through_sigmoid"),
        (GATES, "dz = through_tanh(dscore @ W2.T, z)", "dz = through_sigmoid(dscore @ W2.T, h)"),
        (GATES, "(dz @ W1.T) * slope(first)", "(dz * slope(h)) @ W1.T"),
        (GATES, "1 - a**2", "np.cos(a) + 0.3"),
        (BATCH, "total + db for", "db for"),
        (ENTRIES, "db[j] += dz", "db[j] = dz"),
    ],
    ids=lambda text: "" if "\n" in text else text,
)
def test_a_mistake_is_blamed_on_its_line(program, old, new):
    text = DATA + program
    report = check_script(text.replace(old, new))
    number = text[: text.index(old)].count("\n") + 1
    assert report.line and report.line.number == number, str(report)


def test_a_lost_share_is_not_blamed_on_the_update_that_goes_without_it():
    text = BATCH.replace("[total + db for total, db in zip(dbs, bs)]", "list(bs)")
    report = check_script(DATA + text)
    assert report.findings and (not report.line or "list(bs)" in report.line.text), str(report)


def test_numbers_that_are_stepped_before_the_way_back():
    step = "    for j in range(2): last[j] -= 0.1 * error * h[j]\n"
    text = NUMBERS.replace("        last[j] -= 0.1 * error * h[j]\n", "")
    report = check_script(DATA + text.replace("    back =", step + "    back ="))
    assert report.line and report.line.text.startswith("back ="), str(report)


def test_an_engine_whose_gradients_are_never_zeroed():
    report = check_script(DATA + ENGINE.replace("a.grad = 0.0; b.grad = 0.0", "pass"))
    assert report.findings and "back to zero" in said(report), str(report)


def test_a_running_mean_is_no_forgotten_sum():
    assert check_script(DATA + SUMS.replace("= 0.9 * speed + total", "+= 0.1 * (total - speed)"))


def test_gradients_that_are_never_zeroed():
    report = check_script(DATA + SUMS.replace("total[:] = 0", "pass"))
    assert report.wrong_names == ("w",) and "back to zero" in said(report)
    assert report.line and report.line.text.startswith("total +=")


@pytest.mark.parametrize("is_zeroed", [True, False])
def test_a_function_is_watched_into_its_second_step(is_zeroed):
    x, w, total = np.array([1.0, 2.0]), np.array([0.3, -0.4]), np.zeros(2)

    def step():
        if is_zeroed:
            total.fill(0)
        np.add(total, (x @ w - 1) * x, out=total)
        w[:] = w - 0.1 * total

    assert check_training(step).ok == is_zeroed
    assert list(w) == [0.3, -0.4] and not total.any()


@pytest.mark.parametrize("name", ["b1", "W1", "W2"])
def test_a_parameter_that_is_never_stepped_is_neither_passed_nor_wrong(name):
    text = re.sub(rf"    {name} \+=.*\n", "", DATA + PLAIN)
    report = check_script(text)
    assert not report and not report.findings and f"{name} is used as a parameter" in said(report)
    assert check_script(text.replace(name, f"{name}_frozen"))


def test_the_weights_that_made_the_data_are_no_parameters():
    data = "    W, b = np.ones((3, 1)), np.ones(1)\n    Y = sigmoid(X @ W + b)\n    h ="
    assert check_script(DATA + PLAIN.replace("    h =", data))


def test_without_a_loss_a_lost_output_slope_is_named_as_a_possibility():
    report = check_script(DATA + PLAIN.replace(" * out * (1 - out)", ""))
    assert report and "If you meant the squared error, the slope" in said(report)
