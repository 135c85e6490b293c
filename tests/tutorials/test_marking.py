import math
import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad.tutorials import hint, mark
from chalkgrad.tutorials.notebooks import LESSONS, read_notebook, solutions_to


@pytest.mark.parametrize("form", [int, float, np.float32, np.array, cg.tensor])
def test_a_number_may_come_in_any_form(form):
    assert mark("2.1", form(-10), form(15))


def test_a_tensor_with_a_history_is_an_answer_even_under_no_grad():
    du = cg.tensor(5.0, requires_grad=True) * -2
    with cg.no_grad():
        assert mark("2.1", du, 15)


def test_a_gradient_may_be_a_list_built_in_a_loop():
    def backward(dout, cache):
        table, positions = cache
        dtable = [0.0] * len(table)
        for position, share in zip(positions, dout):
            dtable[position] += share
        return dtable

    assert mark("6.2", lambda table, positions: (table[positions], (table, positions)), backward)


def test_a_bias_may_have_the_shape_that_a_layer_gives_it():
    assert mark("4.2", cg.tensor([[-1.0, -1.0]]), [-1])


def test_an_adversarial_example_may_be_kept_between_black_and_white():
    def fool(model, images, labels, size):
        cg.nn.functional.cross_entropy(model(images.requires_grad_()), labels).backward()
        return (images + size * images.grad.sign()).clamp(0, 1)

    assert mark("10.4", fool)


def test_one_blank_is_not_yet():
    assert mark("4.1", [-1, ...], 1.5).verdict == "not yet"


def test_a_blank_function_is_not_yet_inside_the_gradient_checker_too():
    def backward(dZ, cache):
        raise NotImplementedError

    result = mark("5.2", lambda W, X, b: (W @ X + b, None), backward)
    assert result.verdict == "not yet" and not result


def test_a_blank_inside_a_function_is_not_yet():
    def returns_blank(x):
        return ...

    def uses_blank(dP, P):
        total = ...
        return P * (dP - total)

    def only_indexes(x):
        return np.array([x])[..., 0]

    assert mark("1.2", returns_blank).reason.startswith("`returns_blank` is unfinished")
    assert (
        mark("5.3", lambda Z: (cg.tensor(Z).softmax(1).numpy(),) * 2, uses_blank).verdict
        == "not yet"
    )
    assert mark("1.2", only_indexes).verdict == "wrong"


def test_an_unfinished_earlier_stage_is_named():
    pytest.importorskip("jupytext")
    engine = {"math": math, "mark": lambda *answers: None}
    sources = [cell.source for cell in read_notebook(LESSONS[2]).cells]
    exec(next(source for source in sources if "class Value" in source), engine)
    exec(next(source for source in sources if "def add" in source), engine)
    solutions = solutions_to(LESSONS[2])
    for number in ["3.1", "3.3", "3.4"]:
        exec(solutions[number], engine)
    for blank in ["raise NotImplementedError", "return ..."]:
        exec(f"def power(a, n): {blank}", engine)
        result = mark("3.4", engine["Value"])
        assert result.verdict == "not yet" and "`power` is unfinished" in result.reason


def test_a_random_answer_always_gets_the_same_mark_and_disturbs_no_generator():
    def draw():
        return cg.rand(1).item() + np.random.rand() + random.random()

    def answer(x):
        raise ValueError(draw())

    reasons = set()
    for seed in range(3):
        draws = []
        for marked in (True, False):
            cg.manual_seed(seed), np.random.seed(seed), random.seed(seed)
            if marked:
                reasons.add(mark("1.2", answer).reason)
            draws.append(draw())
        assert draws[0] == draws[1]
    assert len(reasons) == 1


def test_a_wrong_number_is_not_told_the_right_one():
    result = mark("2.2", 6, 15, 1, 45)
    assert result.verdict == "wrong"
    assert re.findall(r"\d+", repr(result)) == ["2", "2"]  # the exercise's number, and not 36


def test_an_easier_forward_pass_does_not_count():
    result = mark("5.3", lambda Z: (Z, None), lambda dP, cache: dP)
    assert "forward pass has been changed" in result.reason


def test_a_missing_gradient_does_not_count():
    def forward(W, X, b):
        return W @ X + b, (W, X)

    assert not mark("5.2", forward, lambda dZ, cache: (dZ @ cache[1].T, cache[0].T @ dZ, None))


def test_a_forgotten_return_is_named():
    assert "`return` missing" in mark("1.2", lambda x: None).reason


def test_an_exception_is_shown_with_its_line_and_stays_text():
    def answer(x):
        raise ValueError("<i>oops</i>")

    result = mark("1.2", answer)
    assert 'raise ValueError("<i>oops</i>")' in result.reason
    assert "<i>" not in result._repr_html_()


@given(
    number=st.sampled_from(["1.2", "2.1", "2.3", "3.4", "4.1", "5.1", "6.1"]),
    answers=st.lists(
        st.recursive(st.none() | st.text(max_size=3) | st.just(np.nan), st.lists, max_leaves=4),
        max_size=3,
    ),
)
def test_nonsense_is_marked_wrong_and_never_raises(number, answers):
    assert mark(number, *answers).verdict == "wrong"


@pytest.mark.parametrize("number", ["1.99", "99.1", "one", "", None])
def test_an_unknown_exercise_is_refused(number):
    for call in (mark, hint):
        with pytest.raises(cg.InputError, match="there is no exercise"):
            call(number)
