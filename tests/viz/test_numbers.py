"""Numbers as a blackboard writes them."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalkgrad.viz.numbers import format_number, format_shape, norm


@pytest.mark.parametrize(
    ("number", "written"),
    [
        *[
            (2.0, "2"),
            (-0.0, "0"),
            (np.float32(0.1), "0.1"),
            (-0.24412, "−0.2441"),
            (9999.7, "10000"),
        ],
        *[(12345.6, "12346"), (1.5e9, "1.5e9"), (-1.2e-7, "−1.2e−7"), (np.int64(-3), "−3")],
        *[(np.True_, "True"), (math.nan, "NaN"), (-math.inf, "−∞")],
    ],
)
def test_examples(number, written):
    assert format_number(number) == written


@given(st.floats(-1e300, 1e300))
def test_what_is_written_is_close_to_the_number(x):
    assert math.isclose(float(format_number(x).replace("−", "-")), x, rel_tol=5.1e-4)


def test_shapes():
    assert [format_shape(s) for s in [(), (4,), (np.int64(2), 3)]] == ["()", "(4,)", "(2, 3)"]


def test_norm_neither_overflows_nor_underflows():
    for scale in (1.0, 1e30, 1e-30):
        assert norm(np.float32([3, -4]) * np.float32(scale)) == pytest.approx(
            5 * scale, abs=0, rel=1e-6
        )
    assert norm(np.zeros(0)) == 0
    assert math.isnan(norm([1, math.nan]))
    assert norm([1, -math.inf]) == math.inf
