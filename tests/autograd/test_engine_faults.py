"""Faults that other engines have shipped. PyTorch gives the expected values."""

import numpy as np
import pytest
from engine_faults import CASES

import chalkgrad as cg


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Using padding='same'")
@pytest.mark.parametrize("name", CASES)
def test_case(torch, name):
    for got, expected in zip(CASES[name](cg), CASES[name](torch), strict=True):
        tolerance = 1e-6 if expected.dtype == np.float32 else 1e-10
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=1e-12, strict=True)
