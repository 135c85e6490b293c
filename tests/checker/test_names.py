"""Whose gradient a key names."""

import pytest

from chalkgrad.checker.names import gradient_key


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["dW"], {"w": "dW"}),
        (["dW"], {"w": None, "W": "dW"}),
        (["dW", "db"], {"weights": "dW", "bias": "db"}),
        (["dx"], {"x": "dx", "xs": None}),
        (["x", "dx"], {"x": "dx"}),
        (["x", "dx"], {"x": "x", "dx": "dx"}),
        (["dx", "ddx"], {"x": "dx", "dx": "ddx"}),
        ([0, 1], {"0": 0, "1": 1}),
    ],
)
def test_each_name_gets_its_own_key(keys, expected):
    assert {name: gradient_key(keys, name, expected) for name in expected} == expected
