"""Gradients that arrive as arrays get the same diagnoses as code that can be run."""

import numpy as np
import pytest
from backward_passes import CASES

from chalkgrad.checker import choose_upstreams, compare_gradients

RIGHT = {case.name.split("/")[0]: case for case in CASES if case.name.endswith("/plain")}
COMPARABLE = [
    case
    for case in CASES
    if case.name.split("/")[0] in RIGHT and not case.hard and case.fault != "non-finite"
]


def gradients(case, inputs, upstream):
    _, cache = case.forward(*[np.copy(x) for x in inputs.values()])
    return dict(zip([f"x{i}" for i in case.wrt], case.backward(upstream[0].copy(), cache)))


@pytest.mark.parametrize("case", COMPARABLE, ids=lambda case: case.name)
def test_case(case):
    inputs = {f"x{i}": x for i, x in enumerate(case.inputs)}
    reference = RIGHT[case.name.split("/")[0]]
    upstreams = choose_upstreams([np.shape(case.forward(*case.inputs)[0])])
    got = [gradients(case, inputs, upstream) for upstream in upstreams]
    report = compare_gradients(inputs, upstreams, got, lambda *a: gradients(reference, *a))
    assert (report.wrong_inputs, report.fault) == (case.wrong_inputs, case.fault), str(report)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (None, "zero"),
        (np.array("text"), "other"),
        (np.zeros((0, 3)), "shape"),
        (np.full(3, np.nan), "non-finite"),
        (np.full(3, 1j), "other"),
    ],
)
def test_a_strange_answer_is_wrong_and_raises_nothing(answer, fault):
    upstreams = choose_upstreams([(3,)])
    got = [{"x": answer}] * len(upstreams)
    report = compare_gradients({"x": np.ones(3)}, upstreams, got, lambda _, u: {"x": u[0]})
    assert (report.ok, report.fault) == (False, fault)


@pytest.mark.parametrize(("got", "fault"), [([2, 4, 6], "scale"), ([1, 5, 2], "other")])
def test_one_upstream_gradient_and_a_reference_that_refuses_other_inputs(got, fault):
    w = np.array([1.0, 2.0, 3.0])

    def reference(inputs, upstream):
        assert np.array_equal(inputs["w"], w)
        return {"x": w * upstream[0]}

    report = compare_gradients({"x": -w, "w": w}, [(np.ones(()),)], [{"x": got}], reference)
    assert report.fault == fault
