"""Each mistake's message says what happened, in the user's names and numbers, and the mend."""

import numpy as np
import pytest

import chalkgrad as cg


def message(action, kind=cg.ChalkgradError):
    with pytest.raises(kind) as caught:
        action()
    return str(caught.value)


def test_matmul_names_both_operands_and_the_transpose():
    x, W = cg.zeros(64, 784), cg.zeros(128, 784)
    assert message(lambda: x @ W, RuntimeError) == (
        "cannot multiply x (64, 784) by W (128, 784): the inner sizes 784 and 128 differ.\n"
        "Did you mean x @ W.T?"
    )


def test_broadcasting_names_both_operands_and_the_mend():
    scores, totals, weights = cg.zeros(4, 3), cg.zeros(4), cg.zeros(3, 5, name="W")
    assert "scores (4, 3) and totals (4,)" in message(lambda: scores / totals)
    assert "totals.unsqueeze(-1)" in message(lambda: scores / totals)
    assert "scores @ W" in message(lambda: scores * weights)
    assert "scores (4, 3) and W (3, 5)" in message(lambda: cg.cat([scores, weights]))
    assert "scores (4, 3) and totals (4,)" in message(lambda: cg.stack([scores, totals]))
    assert "12 entries" in message(lambda: scores.view(5, -1))


def test_backward_on_a_vector():
    losses = cg.ones(3, requires_grad=True) * 2
    assert "losses.sum().backward()" in message(lambda: losses.backward())
    assert "shape of losses (3,)" in message(lambda: losses.backward(cg.ones(2)))


def test_backward_with_nothing_to_differentiate():
    assert "requires_grad=True" in message(cg.ones(1).backward)


def test_an_integer_that_asks_for_a_gradient():
    assert "Write 2.0 instead of 2" in message(lambda: cg.tensor(2, requires_grad=True))


@pytest.mark.parametrize("write", [lambda w: w.sub_(1), lambda w: w[0].zero_()])
def test_updating_a_leaf_while_recording(write):
    w = cg.ones(2, requires_grad=True)
    assert "with no_grad():" in message(lambda: write(w))
    assert w.tolist() == [1, 1]


@pytest.mark.parametrize(
    "leave",
    [
        np.median,
        np.asarray,
        np.add.reduce,
        lambda x: x.numpy(),
        lambda x: np.exp(x, out=np.ones(2)),
    ],
)
def test_no_gradient_is_dropped_in_silence(leave):
    x = cg.ones(2, requires_grad=True)
    assert "x.detach()" in message(lambda: leave(x))
    assert np.all(np.asarray(leave(x.detach())) >= 1)


def test_copying_tensors_with_gradients_warns():
    x = cg.tensor(1.0, requires_grad=True)
    with pytest.warns(UserWarning, match="stack"):
        assert cg.tensor([x, x * 2]).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("action", "mend"),
    [
        (lambda: cg.tensor([[1, 2], [3]]), "differ in length"),
        (lambda: cg.tensor(["a"]), "Convert it"),
        (lambda: cg.arange(3).mean(), ".float()"),
        (lambda: cg.arange(3).div_(2), ".float()"),
        (lambda: cg.zeros(4 / 2), "//"),
        (lambda: bool(cg.ones(2)), ".any()"),
        (lambda: cg.ones(2).to("cuda"), "is_available()"),
        (lambda: cg.ones(2).masked_fill(cg.ones(2), 0), "mask != 0"),
        (lambda: cg.multinomial(cg.tensor([1.0, -1.0]), 1), "softmax"),
        (lambda: cg.ones(2) @ cg.tensor(1.0), "Use *"),
        (lambda: cg.einsum("ij,jk", cg.ones(2, 3), cg.ones(2, 3)), "both 3 and 2"),
    ],
)
def test_bad_input(action, mend):
    assert mend in message(action)


def test_bad_indices():
    x = cg.zeros(2, 3)
    assert ".long()" in message(lambda: x[cg.zeros(1)], IndexError)
    assert "-2 to 1" in message(lambda: x.sum(2), IndexError)
    assert "0 to 2" in message(lambda: x.gather(1, cg.tensor([[-1]])), IndexError)


def test_numpy_warns_of_the_users_own_log_of_zero():
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        cg.zeros(2).log()


def test_a_constructor_names_the_keywords_that_it_takes():
    text = message(lambda: cg.zeros(2, layout="strided"), TypeError)
    assert "'layout' is not supported" in text and "requires_grad" in text


@pytest.mark.filterwarnings("error")
def test_the_maximum_of_a_nan_goes_back_without_a_warning():
    x = cg.tensor([1.0, np.nan], requires_grad=True)
    x.max().backward()
    assert x.grad.tolist() == [0, 1]
