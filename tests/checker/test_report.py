"""What the student reads."""

import pickle

import numpy as np
import pytest

from chalkgrad.checker import check_backward, check_loss

rng = np.random.default_rng(0)
X, W = rng.normal(size=(4, 5)), rng.normal(size=(5, 3))


def summed_loss(X, W):
    scores = X @ W
    return np.sum(scores**2) / len(X), 2 * X.T @ scores


def test_it_reads_like_a_teaching_assistant():
    text = " ".join(str(check_loss(summed_loss, (X, W))).split())
    assert (
        "dW is 4 times too large, and 4 is the batch size: did you sum where the loss takes a mean?"
    ) in text
    assert "entry expected got dW[" in text


def test_the_table_holds_the_true_gradient_and_the_students():
    students = summed_loss(X, W)[1]
    rows = check_loss(summed_loss, (X, W)).findings[0].rows
    assert len(rows) == 5
    for row in rows:
        assert row.got == pytest.approx(students[row.entry])
        assert row.expected == pytest.approx(students[row.entry] / 4)


def test_a_failed_assert_shows_the_hint():
    with pytest.raises(AssertionError, match="batch size"):
        assert check_loss(summed_loss, (X, W))


def test_an_exception_is_told_by_the_students_line():
    def backward(dout, w):
        return np.dot(dout, w)

    report = check_backward(lambda x, w: (x @ w, w), backward, (X, W), 0)
    assert (report.ok, report.fault) == (False, "other")
    line = backward.__code__.co_firstlineno + 1
    assert f"test_report.py, line {line}:\n    return np.dot(dout, w)\nValueError" in str(report)


def test_names_stay_text_in_html():
    name = "<script>alert(1)</script>"
    page = check_loss(lambda p: (p[name].sum(), {name: p[name]}), {name: W})._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_what_the_code_prints_is_shown_once(capsys):
    assert check_loss(lambda w: (print("hello") or w.sum(), np.ones_like(w)), W)
    assert capsys.readouterr().out == "hello\n"


def test_a_report_can_cross_between_processes():
    report = check_loss(summed_loss, (X, W))
    assert pickle.loads(pickle.dumps(report)) == report


def test_layers_that_only_inherit_a_mistake_get_no_table():
    def loss(W1, W2):
        return np.sum(X @ W1 @ W2), (-X.T @ np.ones((4, 5)) @ W2.T, -W1.T @ X.T @ np.ones((4, 5)))

    report = check_loss(loss, (W, W.T))
    assert report.wrong_names == ("W2", "W1")
    assert "dW2[" in str(report)
    assert "dW1[" not in str(report)


def test_a_missing_gradient_gets_no_table():
    report = check_backward(lambda x: (2 * x, None), lambda dout, cache: (None,), X)
    assert (report.fault, report.findings[0].rows) == ("zero", ())
