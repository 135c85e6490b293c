"""A script may keep its settings and its cache in a dataclass or a named tuple."""

import pytest

from chalkgrad.checker import check_script

SCRIPT = """
import numpy as np
from dataclasses import dataclass
from typing import NamedTuple

{head}
    h: object
    error: object
    rate: float = 0.1

rng = np.random.default_rng(0)
x, y, v, w = {numbers}
for step in range(5):
    h = np.tanh(x * v)
    kept = Record(h, error=h * w - y)
    loss = np.sum(kept.error ** 2) / 2
    dv = kept.error * w * (1 - kept.h {power}) * x
    dw = kept.error * kept.h
    v = v - kept.rate * dv
    w = w - kept.rate * dw
"""


@pytest.mark.parametrize("numbers", ["0.7, 0.2, 0.9, -1.3", "[rng.normal(size=3) for _ in 'xyvw']"])
@pytest.mark.parametrize("head", ["@dataclass\nclass Record:", "class Record(NamedTuple):"])
def test_numbers_are_followed_through_a_record(head, numbers):
    right, wrong = (SCRIPT.format(head=head, numbers=numbers, power=p) for p in ("** 2", ""))
    report = check_script(right, "right.py")
    assert report.ok, report
    report = check_script(wrong, "wrong.py")
    assert report.line and report.line.text.startswith("dv ="), report
