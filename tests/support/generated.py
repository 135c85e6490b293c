"""Formulas made at random, for properties that must hold of any graph."""

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from chalkgrad.expressions.parser import Expression

_NAMES = ["x", "w", "b", "learning_rate"]
_FUNCTIONS = ["tanh({})", "sigmoid({})", "relu({})", "({})^2", "cos({})", "log(1 + ({})^2)"]
_PAIRS = ["({} + {})", "({} - {})", "{}*{}", "max({}, {})", "({})/(2 + ({})^2)"]


@st.composite
def formulas(draw, most_ops=7):
    """A formula, and its values. Variables are used again, and each may be a vector."""
    parts = list(draw(st.permutations(_NAMES))[:2])
    for _ in range(draw(st.integers(2, most_ops))):
        template = draw(st.sampled_from(_PAIRS + _FUNCTIONS))
        parts.append(template.format(parts[-1], draw(st.sampled_from([*_NAMES, parts[1]]))))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    length, text = draw(st.sampled_from([0, 0, 3, 6])), parts[-1]
    shapes = {name: (length,) * (length and name in "xw") for name in Expression(text).variables}
    values = {name: random.uniform(-3, 3, shape).round(2) for name, shape in shapes.items()}
    return f"sum({text})" if any(shapes.values()) else text, values


@st.composite
def losses(draw):
    text, values = draw(formulas())
    loss = Expression(text).evaluate(values)
    assume(abs(loss.item()) < 1e9)
    return loss
