"""Faults and gaps that other people's programs have shown: each case gives PyTorch's answer."""

import numpy as np
import pytest
import pytorch_cases

import chalkgrad as cg

CASES = [name for name in vars(pytorch_cases) if name.startswith("case_")]


def assert_same(found, expected):
    if hasattr(expected, "numpy"):
        found, expected = found.numpy(force=True), expected.numpy(force=True)
    if isinstance(expected, np.ndarray):
        np.testing.assert_allclose(found, expected, rtol=1e-6, strict=True)
    elif isinstance(expected, list | tuple):
        for ours, theirs in zip(found, expected, strict=True):
            assert_same(ours, theirs)
    else:
        assert found == expected


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CASES)
def test_case(torch, name):
    case = getattr(pytorch_cases, name)
    assert_same(case(cg), case(torch))
