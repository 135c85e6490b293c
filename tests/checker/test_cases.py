"""Every model-labelled case gets its verdict, its inputs and its name."""

import backward_passes
import numpy as np
import pytest
from chalkgrad.autograd.checker import check_backward

CASES = backward_passes.CASES


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    before = [np.copy(x) for x in case.inputs]
    report = check_backward(case.forward, case.backward, case.inputs, case.wrt)
    assert (report.ok, bool(report)) == (case.correct, case.correct), report
    assert (report.wrong_inputs, report.fault) == (case.wrong_inputs, case.fault), report
    assert all(np.array_equal(x, old) for x, old in zip(case.inputs, before))
