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
        (ENGINE, "((v := Value(x)).tanh() * dout).backward(); return v.grad", "pasted engine"),
    ],
    ids=["loop", "one line", "one side", "complex step", "engine"],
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
