"""A printed formula means what its tree means, and simplifying it does not change its value."""

import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from formula_values import worked_out
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkgrad.viz.formulas import Symbol, latex, mathml, text
from chalkgrad.viz.formulas.expressions import Entries, Number, call
from chalkgrad.viz.formulas.simplifying import factor_out, simplify

VALUES = {"x": 1.37, "y": -0.61, "z": 2.23}
x, y, z = (Symbol(name, shape=(), value=value) for name, value in VALUES.items())

formulas = st.recursive(
    st.sampled_from([x, y, z, *map(Number, [1, -1, 2, -3, 0.5])]),
    lambda inner: st.one_of(
        st.builds(call, st.sampled_from("+-*/"), inner, inner),
        st.builds(call, st.sampled_from(["neg", "sin"]), inner),
        st.builds(call, st.just("**"), inner, st.sampled_from([-2, 1, 2, 3]).map(Number)),
    ),
    max_leaves=8,
)


def read_back(printed):
    """The value of printed text, by Python's rules of precedence."""
    python = printed.replace("−", "-").replace("·", "*")
    python = re.sub(r"(?<=\d)(?=[xyz(])", "*", python)
    python = re.sub("[⁻¹²³⁴⁵⁶⁷⁸⁹]+", lambda m: f"**{m[0]}", python)
    python = python.translate(str.maketrans("⁻¹²³⁴⁵⁶⁷⁸⁹", "-123456789"))
    python = re.sub(r"[\d.]+", lambda m: f"F({m[0]})", python)
    return eval(python, {"sin": np.sin, "F": np.float64, **VALUES})


@settings(max_examples=150)
@given(formulas)
def test_text_has_the_brackets_that_it_needs(formula):
    with np.errstate(all="ignore"):
        value = worked_out(formula)
        if np.isfinite(value):
            assert read_back(text(formula)) == pytest.approx(value, rel=1e-6, abs=1e-9)
    ET.fromstring(mathml(formula))


@settings(max_examples=150)
@given(formulas)
def test_simplifying_keeps_the_value_and_leaves_no_clutter(formula):
    simple = simplify(formula)
    with np.errstate(all="ignore"):
        value = worked_out(formula)
        if np.isfinite(value) and abs(value) < 1e6:
            assert worked_out(simple) == pytest.approx(value, rel=1e-6, abs=1e-9)
            if local := factor_out(simple, x):
                assert x.value * worked_out(local) == pytest.approx(value, rel=1e-6, abs=1e-9)
    assert not re.search(
        r"(^|[ (−])1 ·|· 1($|[ )])|− ?−|\+ −|[+−] ?\(−[\w.]+\)($| [+−])", text(simple)
    )


def test_a_matrix_product_keeps_its_brackets_beside_a_product_entry_by_entry():
    a, b, c = (Symbol(name, shape=(2, 2)) for name in "ABC")
    assert text(call("*", call("@", a, b), c)) == "(A · B) ⊙ C"
    assert text(call("@", call("*", a, b), c)) == "(A ⊙ B) · C"
    assert text(call("*", a, call("@", b, c))) == "A ⊙ (B · C)"
    assert text(call("@", a, call("*", b, c))) == "A · (B ⊙ C)"


def test_two_constant_arrays_are_not_taken_for_one():
    a, b = (Entries(shape=(2,), value=np.array(v)) for v in ([1, 2], [3, 4]))
    assert text(simplify(call("*", a, b))) == "[1  2] ⊙ [3  4]"


@pytest.mark.parametrize(
    "name, printed",
    [
        ("w1", r"w_{\mathrm{1}}"),
        ("h₁₂", r"h_{\mathrm{12}}"),
        ("theta", r"\theta"),
        ("y_hat", r"\hat{y}"),
        ("h_prev", r"h_{\mathrm{prev}}"),
        ("my_loss", r"\mathrm{my\_loss}"),
    ],
)
def test_names_are_set_as_a_textbook_would(name, printed):
    assert latex(Symbol(name)) == printed


def test_a_small_number_has_a_power_of_ten_in_latex():
    assert latex(Number(-1.5e-7)) == r"-1.5 \times 10^{-7}"
