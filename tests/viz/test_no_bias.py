"""A linear layer with no bias is the op `linear`, whose bias is None. No view shows that None."""

import pytest

import chalkgrad as cg
from chalkgrad import nn, viz


def test_a_layer_with_no_bias():
    layer, x = nn.Linear(2, 1, bias=False), cg.tensor([1.0, 2.0])
    layer.weight.data.copy_(cg.tensor([[3.0, 4.0]]))
    told = str(viz.explain(layer(x).sum()))
    assert "x · Wᵀ" in told and "None" not in told
    assert "None" not in viz.draw(layer(x).sum(), depth=2).svg
    # The output is 11, so dL/dw is 2 * (11 - 10) * x, and a step of 0.1 takes 1 off the output.
    steps = viz.explain(lambda: (layer(x) - 10).pow(2).sum(), lr=0.1, detail="neurons")
    assert steps[-2].value == pytest.approx(0, abs=1e-9)
