"""The kernels' order in memory shows only in batches of images, and no result is its input."""

import numpy as np
import pytest
from image_cases import noise

import chalkgrad as cg
from chalkgrad import nn

SIGNALS, IMAGE = (4, 6, 8), (6, 8, 8)


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        *[(nn.Conv1d(6, 4, 3), shape) for shape in (SIGNALS, SIGNALS[1:])],
        *[(pool(k), SIGNALS) for pool in (nn.MaxPool1d, nn.AvgPool1d) for k in (1, 2)],
        *[(pool(k), IMAGE) for pool in (nn.MaxPool2d, nn.AvgPool2d) for k in (1, 2)],
        *[(pool(3), SIGNALS) for pool in (nn.AdaptiveAvgPool1d, nn.AdaptiveMaxPool1d)],
        *[(nn.Upsample(n, mode=mode), SIGNALS) for n in (8, 11) for mode in ("nearest", "linear")],
        *[(nn.BatchNorm1d(6), shape) for shape in (SIGNALS, SIGNALS[:2])],
        *[(nn.GroupNorm(2, 6, affine=False), shape) for shape in (SIGNALS, (2, 6, 2, 3, 4))],
        (nn.LayerNorm(8, elementwise_affine=False), SIGNALS),
        (nn.ConvTranspose1d(6, 4, 3), SIGNALS),
        (nn.Conv2d(6, 4, 3), IMAGE),
        (nn.ConvTranspose2d(6, 4, 3), IMAGE),
        (lambda x: nn.functional.unfold(x, 1), IMAGE),
        (lambda x: nn.functional.fold(x, (2, 2), 1, padding=1), (3, 16)),
    ],
    ids=lambda x: type(x).__name__ if callable(x) else str(x),
)
def test_other_results_are_fresh_and_in_c_order(layer, shape):
    x = cg.tensor(noise(*shape), dtype=cg.float32)
    out = layer(x).array
    assert out.flags.c_contiguous and not np.shares_memory(out, x.array)
