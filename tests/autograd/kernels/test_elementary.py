"""The quick forms of expm1 and log1p, against NumPy's in float64."""

import numpy as np
import pytest

from chalkgrad.autograd import kernels
from chalkgrad.autograd.ops import elementary

pytestmark = pytest.mark.filterwarnings("error")

SIZES = np.logspace(-37, 38, 20_000).astype(np.float32)


@pytest.fixture(autouse=True)
def without_avx512(monkeypatch):
    monkeypatch.setattr(kernels.elementary, "HAS_AVX512", False)


@pytest.mark.parametrize(
    ("name", "a"),
    [
        ("expm1", [*-SIZES, *SIZES[SIZES <= 1], 0, -np.inf]),
        ("expm1", [*SIZES[SIZES < 80], np.nan]),
        ("log1p", [*SIZES, *-SIZES[SIZES < 1], 0, np.nextafter(np.float32(-1), np.float32(0))]),
        ("log1p", [*SIZES, np.inf, np.nan]),
    ],
    ids=["expm1", "expm1 beyond the quick form", "log1p", "log1p beyond the quick form"],
)
def test_each_size_keeps_its_digits(name, a):
    a = np.array(a, np.float32)
    found = getattr(elementary, name)(a)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, getattr(np, name)(a.astype(np.float64)), rtol=5e-7)
