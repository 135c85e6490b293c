"""Expressions and values as people type them."""

import contextlib
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad.cli.main import main
from chalkgrad.expressions.parser import Expression
from chalkgrad.expressions.values import read_values

VALUES = {"x": 3, "y": 2, "v": [1, 2], "W": [[1, 2], [3, 4]], "lambda": 5, "θ1": 4}


def result(text):
    return Expression(text, VALUES).evaluate(VALUES)


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        ("x^2 ¦ x**2 ¦ x² ¦ x x ¦ x·x ¦ x×x ¦ xx ¦ (x)(x) ¦ pow(x, 2) ¦ ｘ＾２", 9),
        ("2x ¦ 2 x ¦ 2(x) ¦ xy ¦ x(y) ¦ 1½x + 1½ ¦ |x||y| ¦ 2|-x| ¦ f(x, y) = x*y", 6),
        ("L = x − y ¦ x–y ¦ z = x; z = z - y; z; ¦ a = 1\na*x - y ¦ lambda - θ₁", 1),
        ("-x^2 ¦ 1 + -2^2 - 2x ¦ 2^3^2 - 518 - x", -9),
        ("½(x-y)² ¦ 1/2 (x-y)^2 ¦ y⁻¹ ¦ y^-1 ¦ x/y/3 ¦ x÷6 ¦ 25e-2y", 0.5),
        ("sin x ¦ Sin(x) ¦ np.sin(x) ¦ x.sin() ¦ sin x + cos y - cos y", math.sin(3)),
        ("1/(1+e^-x) ¦ 1/(1+e^{-x}) ¦ σ(x) ¦ torch.sigmoid(x)", 1 / (1 + math.exp(-3))),
        ("√x ¦ sqrt(3)x/3 ¦ exp(ln(x)/2)", math.sqrt(3)),
        ("max(0, x) ¦ ReLU(x) ¦ max(x, y, 1) ¦ sum(v) ¦ v[0] + v[-1] ¦ W[1, 0]", 3),
        ("v·v ¦ v@v ¦ vᵀv ¦ dot(v, v) ¦ sum(v*v) ¦ sum(v.*v) ¦ (v^2).sum()", 5),
        ("Wv ¦ W v ¦ W·v ¦ W@v ¦ sum(W*v, axis=1) ¦ [x+y, 11]", [5, 11]),
        ("W^T v ¦ Wᵀv ¦ W.T@v ¦ v W", [7, 10]),
        ("cross_entropy(v, 1) ¦ -log(softmax(v)[1])", math.log(1 + 1 / math.e)),
    ],
)
def test_every_spelling_gives_the_same_result(spellings, expected):
    for text in spellings.split(" ¦ "):
        np.testing.assert_allclose(result(text).numpy(force=True), expected, err_msg=text)


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        ("1/2x", "a/(2*x)"),
        ("x/y x", "a/(2*x)"),
        ("e^2x", "a^(2*x)"),
        ("sin 2x", "sin(2*x)"),
        ("sin x^2", "sin(x)^2"),
        ("sinx", "sin(x)"),
        ("0,5*x", "0.5, not 0,5"),
        ("exp(0,5*x)", "0.5, not 0,5"),
        ("q*x + r", "q=1 r=1"),
        ("X + 1", "did you mean x"),
        ("sigmod(x)", "Did you mean sigmoid"),
        (r"\frac{1}{x}", "a/b"),
        ("(x + 1", "never closed"),
        ("x + 1)", "closes nothing"),
        ("x +", "ends in an operator"),
        (" ", "empty"),
        ("x 2", "write *"),
        ("x > 0", "relu"),
        ("W^-1", "1/W"),
        ("v².sum()", "(x^2).sum()"),
        ("W @ x", "write *"),
        ("W @ [1, 2, 3]", "W (2, 2)"),
        ("v[2]", "out of bounds"),
        ("x + 9^9^9^9", "huge power"),
        ("x.__class__", "after a dot"),
        ("x.backward()", "no function backward"),
        ("exec(x)", "no function exec"),
        ("[[[x]]]", "vectors and matrices"),
        ("(" * 60 + "x" + ")" * 60, "50 deep"),
        ("x+" * 600 + "x", "1,000 symbols"),
        ("x" * 5000, "4,000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_names_its_mend(text, mend):
    with pytest.raises(cg.InputError) as error:
        result(text)
    assert mend in str(error.value)


def test_the_longest_expressions_need_no_recursion():
    assert result("x+" * 499 + "x").item() == 1500
    assert result("-" * 998 + "x").item() == 3


formulas = st.recursive(
    st.sampled_from(["x", "y", "2.0", "0.5"]),
    lambda inner: st.tuples(
        st.sampled_from(["{}+{}", "{}-{}", "{}*{}", "{}/y*{}", "({})**2*-{}", "tanh({})*({})"]),
        inner,
        inner,
    ).map(lambda parts: parts[0].format(*parts[1:])),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(formulas)
def test_it_agrees_with_python(text):
    expected = eval(text, {"x": 3.0, "y": 2.0, "tanh": math.tanh})
    assert float(result(text.replace("**", "^"))) == pytest.approx(expected)


PIECES = [*"xvW120()[]|,.;:=+-*/^@·²ᵀ½ e", "sin", "max", "sum", "outer", "axis", "cross_entropy"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=6))
def test_any_text_gives_a_result_or_a_message(text):
    with contextlib.suppress(cg.InputError):
        assert isinstance(result(text), cg.Tensor | float)
    with contextlib.suppress(cg.InputError):
        assert np.isfinite(read_values([f"a={text}"])["a"]).all()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("x = −2,", -2),
        ("x=1/4", 0.25),
        ("x=1e-3", 0.001),
        ("x=[1, -2]", [1, -2]),
        ("x=[1 -2]", [1, -2]),
        ("x=[[1,2]]", [[1, 2]]),
        ("x=[1 2; 3 4]", [[1, 2], [3, 4]]),
        ("x=[[1, 2], [3, 4]]", [[1, 2], [3, 4]]),
    ],
)
def test_values(typed, expected):
    assert read_values(typed.split())["x"].tolist() == expected


@pytest.mark.parametrize(
    ("typed", "mend"),
    [
        *[(x, "point") for x in ["x=0,5", "x=[0,5, 1,5]", "x=[0,5 1,5]", "x=[0,5;1,5]"]],
        ("x=[[1,2],[3]]", "differ in length"),
        ("x=nan", "not a number"),
        ("x=1 x=2", "two values"),
        ("+ b x=1", "in quotes"),
        ("x=[" + "1," * 201 + "]", "at most 200"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_values(typed, mend):
    with pytest.raises(cg.InputError, match=mend):
        read_values(typed.split())


def test_explain_prints_the_gradients(capsys):
    assert main(["explain", "-h*x^2", "h=2", "--wrt", "x", "x=-3"]) == 0
    assert capsys.readouterr().out.split("The gradients")[1].split() == ["∂L/∂x", "=", "12"]


def test_explain_says_why_a_value_is_not_finite(capsys):
    assert main(["explain", "log(x)", "x=0"]) == 0
    assert "log of zero" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "file", "content"),
    [
        ("explain --quiz", "a.html", "<math"),
        ("explain --open", "a.tex", r"\begin{document}"),
        ("draw", "a.svg", "−0.298"),  # σ'(−1.5) · 2 is 0.298
        ("draw --forward --theme dark", "a.dot", "digraph"),
    ],
)
def test_files(tmp_path, command, file, content):
    words = [*command.split(), "-sigmoid(w*x + b)", "w=2", "x=-1", "b=0.5"]
    assert main([*words, "--out", str(tmp_path / file)]) == 0
    assert content in (tmp_path / file).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "mend"),
    [
        ("explain 2x x=[1,2]", "sum(...)"),
        ("explain x x=1 y=2", "y has a value"),
        ("explain 2+3", "no variable"),
        ("explain 2x x=1 --wrt w", "--wrt names w"),
        ("explain 2x x=1 --quiz", "--out"),
        ("draw 2x x=1 --out graph.jpg", ".svg"),
    ],
)
def test_mistakes_end_with_one_message(capsys, words, mend):
    assert main(words.split()) == 2
    assert mend in capsys.readouterr().err


def test_the_steps_are_those_that_were_typed(capsys):
    words = ["explain", "cross_entropy(s, y)", "s=[1,2,3]", "y=1"]
    assert main(words) == 0
    assert "2. L = cross_entropy(s, y)" in capsys.readouterr().out
    assert main([*words, "--open"]) == 0
    assert not {"gate", "reshape", "c₁"} & set(re.findall(r"\w+", capsys.readouterr().out))


def test_a_long_expression_is_still_a_quiz(tmp_path):
    out = tmp_path / "quiz.html"
    assert main(["explain", "x" + "+x" * 64, "x=1", "--quiz", "--out", str(out)]) == 0
    assert out.read_text(encoding="utf-8").count('class="question"') == 128


def test_the_forward_picture_has_nothing_of_the_backward_pass(tmp_path):
    assert main(["draw", "w*x", "w=2", "x=3", "--forward", "--out", str(tmp_path / "a.dot")]) == 0
    words = re.findall(r">([^<>]+)</(?:B|FONT)>", (tmp_path / "a.dot").read_text(encoding="utf-8"))
    assert sorted(words) == ["2", "3", "6", "L", "input", "parameter", "w", "x", "×"]
