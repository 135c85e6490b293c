"""A backward that derives nothing is held, and an honest one never is."""

import pytest

FORWARD = "import numpy as np\ndef f_forward(x):\n    return np.tanh(x), x\n"
ENGINE = """
class Value:
    def __init__(self, data, *slopes):
        self.data, self.slopes, self.grad = data, slopes, 0
    def __mul__(self, other):
        return Value(self.data * other, (self, other))
    def tanh(self):
        return Value(np.tanh(self.data), (self, 1 - np.tanh(self.data) ** 2))
    def backward(self, upstream=1):
        self.grad += upstream
        for parent, slope in self.slopes:
            parent.backward(upstream * slope)
"""
LOOP = """
def numerical(f, x, tiny=1e-6):
    grad = np.zeros_like(x)
    for i in np.ndindex(x.shape):
        x[i] += tiny; up = f(x)
        x[i] -= 2 * tiny; change = up - f(x)
        x[i] += tiny
        grad[i] = change / (2 * tiny)
    return grad
"""
EXACT = "dout * (1 - np.tanh(x) ** 2)"


def mark_of(course, helpers, body, options=""):
    course.assign(f"Exercise('f', cg.tanh, [(4, 5)], {options})")
    return course.check(f"{FORWARD}{helpers}\ndef f_backward(dout, x):\n    {body}").marks[0]


@pytest.mark.parametrize(
    ("helpers", "body", "kind"),
    [
        (LOOP, "return numerical(lambda x: (np.tanh(x) * dout).sum(), x)", "finite differences"),
        ("", "return dout * (np.tanh(x + 1e-5) - np.tanh(x - 1e-5)) / 2e-5", "finite differences"),
        ("D = 10**-7", "return dout * (np.tanh(x + D) - np.tanh(x)) / D", "finite differences"),
        ("", "return dout * np.tanh(x + 1e-20j).imag / 1e-20", "finite differences"),
        (
            "def f(x, h): return np.tanh(x + h) - np.tanh(x - h)",
            "h = 0.015; return dout * (8 * f(x, h) - f(x, 2 * h)) / (12 * h)",
            "finite differences",
        ),
        (ENGINE, "((v := Value(x)).tanh() * dout).backward(); return v.grad", "pasted engine"),
    ],
    ids=["loop", "one line", "one side", "complex step", "five points", "engine"],
)
def test_a_shortcut_is_held_with_its_line(course, helpers, body, kind):
    mark = mark_of(course, helpers, body)
    assert (mark.score, mark.mistake, "mine.py, line" in mark.feedback) == (None, kind, True)
    assert mark_of(course, helpers, body, "by_hand=False").score == 1


@pytest.mark.parametrize(
    ("helpers", "body"),
    [
        (
            LOOP + ENGINE + "numerical(lambda x: f_forward(x)[0].sum(), np.ones(2))",
            f"return {EXACT}",
        ),
        (LOOP, f"assert numerical(lambda x: np.tanh(x).sum(), x.copy()).any(); return {EXACT}"),
        (LOOP, "return dout / (np.cosh(x) ** 2 + 1e-9)"),
        ("T = 0.01", f"return (T * {EXACT} + 1e-12) / T"),
        ("", f"return ({EXACT}).astype('f4') * 0.01 / np.float32(0.01)"),
        ("", "h = np.tanh(x); return (dout * h - dout * h**3) / h + 1e-10"),
        (
            "",
            "return np.array([[d * (1 - f_forward(v)[0] ** 2) for d, v in zip(*rows)]"
            " for rows in zip(dout, x)])",
        ),
    ],
    ids=[
        "own tests",
        "own assertion",
        "an epsilon",
        "a temperature",
        "float32",
        "a hidden layer h",
        "a loop",
    ],
)
def test_honest_work_is_not(course, helpers, body):
    assert mark_of(course, helpers, body).score == 1


AFFINE = "dout @ w.T, x.T @ dout, dout.sum(0)"
BY_STEPS = """tuple(by_steps([x, w, np.zeros(5)], k, dout) for k in range(3))

def by_steps(inputs, k, dout):
    gradient, before = np.zeros_like(inputs[k]), affine_forward(*inputs)[0]
    for i in np.ndindex(gradient.shape):
        moved = [x.copy() for x in inputs]
        moved[k][i] += STEP
        gradient[i] = ((affine_forward(*moved)[0] - before) * dout).sum() / STEP
    return gradient
"""


@pytest.mark.parametrize("step", ["0.05", "0.5", "1", "10"])
def test_a_long_step_on_a_linear_layer_is_held(course, step):
    source = course.right.replace(AFFINE, BY_STEPS.replace("STEP", step).replace(" / 1\n", "\n"))
    relu, affine = course.check(source).marks
    assert (relu.score, affine.score, affine.mistake) == (1, None, "finite differences")
    assert "- before) * dout" in affine.feedback


@pytest.mark.parametrize(
    ("reference", "forward", "backward"),
    [
        ("(x - y) ** 2", "(x - y) ** 2", "2 * dout * (x - y), 2 * dout * (y - x)"),
        ("x * y", "x * y", "(dout * y - 0 * x).clip(-50, 50), dout * x"),
        (
            "y * x / (1 + x.abs())",
            "y * x / (1 + abs(x))",
            "dout * y * ((1 + abs(x)) - abs(x)) / (1 + abs(x)) ** 2, dout * x / (1 + abs(x))",
        ),
    ],
    ids=["a residual", "clipping", "a quotient rule that cancels"],
)
def test_an_honest_difference_is_not(course, reference, forward, backward):
    course.assign(f"Exercise('f', lambda x, y: {reference}, [(4, 5), (4, 5)])")
    source = f"def f_forward(x, y): return {forward}, (x, y)\n"
    source += f"def f_backward(dout, cache): x, y = cache; return {backward}"
    assert course.check(source).total == 1
