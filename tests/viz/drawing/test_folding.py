"""Large graphs fold to a readable size, stay truthful, and say what they folded."""

import graphlib
import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import Seen, arrows

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.autograd.graph import history


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.branch = nn.Sequential(nn.Linear(12, 12), nn.Tanh())

    def forward(self, x):
        return x + self.branch(x)


def test_depth_opens_modules_level_by_level():
    block, x = Residual(), cg.ones(1, 12)
    y = block(x)
    closed, layers, whole = (Seen(viz.draw(y, depth=depth)) for depth in (0, 2, None))
    assert closed.op(y) == ["block: Residual", "weight (12, 12)"]
    assert closed.drawing.notes == ["Folded at depth 0: 1 module with 3 ops."]
    assert [box[0] for box in layers.of_class("module")] == ["0: Linear", "1: Tanh"]
    assert layers.of_class("cluster") == [["block", "Residual"], ["branch"]]
    assert whole.card(block.branch[0].bias)[0] == "branch.0.bias"
    assert whole.drawing.notes == []


@pytest.mark.parametrize("depth", [1, 2, None])
def test_a_skip_connection_shows_though_the_input_has_no_gradient(depth):
    block, x = Residual(), cg.ones(1, 12)
    y = block(x)
    drawing = viz.draw(y, depth=depth)
    assert (*drawing.ids(x.node).box, *drawing.ids(y.node).op) in arrows(drawing)


def test_a_closed_module_keeps_a_nameless_input_in_sight():
    model = nn.MLP([2, 3, 1])
    assert len(Seen(viz.draw(model(cg.ones(1, 2) / 2), depth=0)).of_class("input")) == 1


def test_a_closed_module_shows_its_gradient_and_any_nan():
    layer = nn.Linear(3, 1, bias=False)
    y = layer(cg.tensor([[3.0, 4.0, 0.0]]))
    y.backward()
    assert Seen(viz.draw(y, depth=0)).op(y)[-1] == "‖grad‖ 5"
    layer.weight.grad[0, 0] = np.nan
    assert Seen(viz.draw(y, depth=0)).op(y)[-1] == "NaN inside"


def test_a_chain_of_20000_ops_is_one_box():
    y = x = cg.tensor(0.5, requires_grad=True)
    for _ in range(20_000):
        y = y + 1
    y.backward()
    seen = Seen(viz.draw(y))
    assert seen.op(y) == ["add × 20,000"]
    assert seen.gradient(x) == ["1"]
    assert seen.drawing.notes == ["Folded repeats: add × 20,000."]


def recurrence(steps):
    w, h = cg.tensor(0.5, requires_grad=True), cg.tensor(1.0)
    for _ in range(steps):
        h = cg.tanh(w * h)
    return w, h


def test_a_loop_shows_its_first_and_last_round():
    _, h = recurrence(100)
    seen = Seen(viz.draw(h))
    assert [box[0] for box in seen.of_class("op")] == ["×", "tanh", "×", "tanh"]
    assert seen.of_class("repeat") == [["(mul, tanh) × 98"]]
    assert "(mul, tanh) × 100" in seen.drawing.notes[0]
    assert viz.draw(h, max_nodes=1000).size == 501


def test_a_shared_weight_is_redrawn_at_each_use():
    w, h = recurrence(3)
    drawing = viz.draw(h)
    assert len(drawing.ids(w.node).box) == 3
    assert all("shared" in card for card in Seen(drawing).of_class("parameter"))


def test_a_crowd_of_values_shares_a_card():
    total = cg.stack([cg.tensor(1.0, requires_grad=True) for _ in range(400)]).sum()
    total.backward()
    assert Seen(viz.draw(total)).of_class("parameter")[0][-2:] == ["400 scalars", "‖grad‖ 20"]


def tangle(seed, steps):
    """A graph with forks, loops and modules in no pattern."""
    rng = random.Random(seed)
    layer, values = nn.Linear(1, 1), [cg.ones(1, requires_grad=True) for _ in range(3)]
    moves = [cg.add, cg.maximum, lambda a, b: layer(a), lambda a, b: a * cg.rand(1)]
    while len(values) < steps:
        move = rng.choice(moves)
        for _ in range(rng.choice([1, 1, 1, 8])):
            values.append(
                move(values[-1], rng.choice(values).detach() if seed % 2 else rng.choice(values))
            )
    return values[-1]


def test_a_graph_with_no_pattern_is_cut_short():
    with np.errstate(all="ignore"):
        seen = Seen(viz.draw(tangle(0, 3000)))
    assert seen.drawing.size <= 300
    assert any("in the middle" in note for note in seen.drawing.notes)
    assert set(seen.drawing.notes) <= set(seen.words)


@given(st.integers(0, 1000), st.integers(4, 80), st.integers(20, 100), st.sampled_from([None, 0]))
def test_folding_loses_no_op_and_no_dependency(seed, steps, most, depth):
    y = tangle(seed, steps)
    drawing = viz.draw(y, max_nodes=most, depth=depth, values=False, direction="TB")
    assert drawing.size <= most
    ends = arrows(drawing)
    sources = {head: {tail for tail, other in ends if other == head} for _, head in ends}
    graphlib.TopologicalSorter(sources).prepare()  # raises on a cycle
    for node in history(y.node):
        for parent in node.parents:
            if parent and parent.op:
                (maker,), (user,) = drawing.ids(parent).op, drawing.ids(node).op
                assert maker == user or any(maker in sources.get(c, ()) for c in sources[user])


def test_a_100_step_lstm_is_readable():
    cell, state = nn.LSTMCell(3, 16), None
    for x in cg.randn(100, 1, 3):
        state = cell(x, state)
    drawing = viz.draw(state[0])
    assert Seen(drawing).of_class("repeat")
    assert drawing.size <= 80


def test_the_gallery_builds_and_each_picture_is_on_its_page():
    docs = Path(__file__).parents[3] / "docs"
    page = (docs / "gallery.md").read_text(encoding="utf-8")
    for picture in runpy.run_path(str(docs / "gallery" / "build.py"))["PICTURES"]:
        seen = Seen(picture())
        assert seen.drawing.size <= 80
        assert f"gallery/{picture.__name__}.svg" in page
        assert (docs / "gallery" / f"{picture.__name__}.svg").exists()


@pytest.mark.parametrize("recorded", [True, False])
def test_parallel_branches_are_not_mistaken_for_repeats(recorded):
    block, x = nn.InceptionBlock(4, 2, 2, 2, 2, 2, 2), cg.randn(1, 4, 9, 9, requires_grad=recorded)
    y = block(x)
    seen = Seen(viz.draw(y))
    (card,) = seen.drawing.ids(x.node).box
    assert not seen.of_class("repeat")
    assert sum(tail == card for tail, _ in arrows(seen.drawing)) == (4 if recorded else 3)
    assert any("not recorded" in note for note in seen.drawing.notes) != recorded


def test_repeated_blocks_fold_whether_open_or_closed():
    model = nn.models.resnet50()
    y = model(cg.randn(2, 3, 16, 16))
    for depth in None, 3:
        assert "Bottleneck × 5" in viz.draw(y, depth=depth).notes[1]
