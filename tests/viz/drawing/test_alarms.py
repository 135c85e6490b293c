"""A mask's −∞ is meant. Any other infinity is news."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.viz.drawing.themes import THEMES

ALARM = THEMES["light"].alarm


class Attention(nn.Module):
    def __init__(self, hide):
        super().__init__()
        self.query, self.hide = nn.Linear(2, 2), hide

    def forward(self, x):
        return (self.hide(self.query(x) @ x.T) / 2).softmax(-1) @ x


def later(scores):
    return cg.ones_like(scores).triu(1).bool()


@pytest.mark.parametrize("depth", [0, None])
@pytest.mark.parametrize("length", [3, 40])
@pytest.mark.parametrize(
    ("hide", "alarming"),
    [
        (lambda s: s.masked_fill(later(s), -np.inf), False),
        (lambda s: s + cg.full_like(s, -np.inf).triu(1), False),
        (lambda s: (s.exp() * ~later(s)).log(), True),
        (lambda s: s.masked_fill(later(s), np.inf), True),
    ],
)
def test_a_causal_mask_raises_no_alarm(hide, alarming, length, depth):
    with np.errstate(all="ignore"):
        loss = Attention(hide)(cg.rand(length, 2)).sum()
        loss.backward()
    assert (ALARM in viz.draw(loss, depth=depth).dot) == alarming


def test_a_transformers_own_mask_raises_no_alarm():
    mask = nn.Transformer.generate_square_subsequent_mask(3)
    loss = nn.TransformerEncoderLayer(4, 2, 8)(cg.randn(3, 1, 4), mask).sum()
    assert ALARM not in viz.draw(loss, depth=0).dot + viz.draw(loss, max_nodes=300).dot


def test_a_loss_that_the_mask_has_reached_raises_one():
    w = cg.ones(2, requires_grad=True)
    assert ALARM in viz.draw((w + cg.tensor([0, -np.inf])).sum()).dot
