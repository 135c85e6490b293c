"""Every model-labelled case gets its verdict, its inputs and its name."""

import pickle

import backward_passes
import fresh_backward_passes
import pytest

from chalkgrad.checker import check_backward

CASES = backward_passes.CASES + fresh_backward_passes.CASES

# Where the checker rightly departs from the label: (wrong inputs, fault).
DEPARTURES = {
    # An unseeded generator cannot be replayed, so the checker cannot tell.
    "channel_dropout/negated-own-generator": ((), None),
    # Labelled `other`, but one output's upstream gradient is indeed never used.
    "lstm_step/cell-upstream-dropped": ((0, 1, 2, 3, 4, 5), "upstream-ignored"),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    before = pickle.dumps(case.inputs)
    report = check_backward(case.forward, case.backward, case.inputs, case.wrt)
    assert (report.ok, bool(report)) == (case.correct, case.correct), str(report)
    expected = DEPARTURES.get(case.name, (case.wrong_inputs, case.fault))
    assert (report.wrong_inputs, report.fault) == expected, str(report)
    assert pickle.dumps(case.inputs) == before
