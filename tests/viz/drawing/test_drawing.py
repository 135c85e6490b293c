"""What a small picture says."""

import gc
import math
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from op_table import ROWS
from pictures import Seen, arrows

import chalkgrad as cg
from chalkgrad import viz
from chalkgrad.viz.drawing import draw_nodes
from chalkgrad.viz.drawing.layout import render
from chalkgrad.viz.drawing.themes import THEMES


def neuron():
    w = cg.tensor(2.0, requires_grad=True)
    x, b = cg.tensor(-1.0), cg.tensor(0.5, requires_grad=True)
    z = w * x + b
    a = cg.sigmoid(z)
    loss = (a - 1) ** 2
    return w, x, z, a, loss


def number(words):
    return float(words[-1].split()[-1].replace("−", "-"))


def test_a_neuron_shows_names_values_gradients_and_local_gradients():
    w, x, z, a, loss = neuron()
    loss.backward()
    seen = Seen(viz.draw(loss))
    s = 1 / (1 + math.exp(1.5))
    assert seen.card(x) == ["x", "−1"]
    assert seen.card(w)[:3] == ["w", "2", "grad"]
    assert number(seen.gradient(w)) == pytest.approx(2 * (s - 1) * s * (1 - s) * -1, rel=5e-3)
    assert number(seen.value(a)) == pytest.approx(s, rel=5e-3)
    assert seen.op(a) == ["sigmoid"]
    assert seen.op(z) == ["+"]
    assert number([seen.local(a, 0)]) == pytest.approx(s * (1 - s), rel=5e-3)
    assert seen.local(z, 1) == "1"
    assert seen.of_class("constant") == [["1"]]
    assert seen.of_class("input") == [["x", "−1"]]
    assert [card[0] for card in seen.of_class("parameter")] == ["w", "b"]


def test_arrows_run_between_data_and_ops():
    ends = arrows(viz.draw(neuron()[-1]))
    assert len(ends) == 13
    assert all(tail.startswith("op") != head.startswith("op") for tail, head in ends)


def test_not_computed_does_not_look_like_zero():
    w = cg.tensor(-2.0, requires_grad=True)
    y = w.relu()
    before = viz.draw(y)
    assert w.grad is None
    y.backward()
    assert Seen(before).gradient(w) == ["?"]
    assert Seen(viz.draw(y)).gradient(w) == ["0"]
    assert w.grad.item() == 0


def test_a_value_used_twice_has_two_arrows():
    x = cg.tensor(3.0, requires_grad=True)
    y = x * x
    seen = Seen(viz.draw(y))
    assert seen.local(y, 0) == seen.local(y, 1) == "x = 3"
    assert len(seen.drawing.ids(x.node).box) == 1


def test_the_order_of_operands_is_shown_where_it_matters():
    a, b = cg.tensor(3.0, requires_grad=True), cg.tensor(4.0)
    y = b / a
    assert Seen(viz.draw(y)).op(y) == ["b ÷ a"]


def test_small_tensors_are_tables_and_large_ones_shapes():
    W, big = cg.tensor([[1.0, 2], [3, 4]], requires_grad=True), cg.ones(40, 40, requires_grad=True)
    loss = (W * W).sum() + big.sum()
    assert Seen(viz.draw(loss)).card(big) == ["big", "(40, 40)"]
    loss.backward()
    seen = Seen(viz.draw(loss))
    assert seen.value(W) == ["1", "2", "3", "4"]
    assert seen.gradient(W) == ["2", "4", "6", "8"]
    assert seen.card(big) == ["big", "(40, 40)", "‖grad‖ 40"]
    assert Seen(viz.draw(loss, values=False)).card(W) == ["W", "(2, 2)"]


def test_a_tiny_entry_is_not_written_as_zero():
    x = cg.tensor([100.0, 1e-4, 0.0], requires_grad=True)
    assert [float(word.replace("−", "-")) for word in Seen(viz.draw(x)).value(x)] == [100, 1e-4, 0]


def test_a_value_is_the_one_that_the_op_saw():
    w = cg.tensor(2.0, requires_grad=True)
    y = w * 3
    with cg.no_grad():
        w -= 1
    assert Seen(viz.draw(y)).value(w) == ["2"]


@pytest.mark.parametrize("size", [2, 2000])
def test_nan_and_infinity_stand_out(size):
    x = cg.zeros(size, requires_grad=True)
    assert THEMES["light"].alarm not in viz.draw(x.exp()).dot
    with np.errstate(all="ignore"):
        y = x.log()
        (y * 0).sum().backward(retain_graph=True)
    seen = Seen(viz.draw(y))
    assert any("∞" in word for word in seen.card(y))
    assert any("NaN" in word for word in seen.card(x))
    assert THEMES["light"].alarm in seen.drawing.svg


def contrast(a, b):
    """WCAG 2's ratio between two colours."""

    def luminance(colour):
        rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    return max(luminance(a) / luminance(b), luminance(b) / luminance(a))


@pytest.mark.parametrize("name", THEMES)
def test_all_text_can_be_read_on_its_background(name):
    theme = THEMES[name]
    fills = [theme.paper, *theme.panels, theme.fold[0], theme.input[0], theme.parameter[0]]
    for ink in theme.ink, theme.faint, theme.gradient, theme.local:
        assert min(contrast(ink, fill) for fill in fills) >= 4.5
    assert min(contrast(theme.paper, fill) for fill in (theme.op[0], theme.alarm)) >= 4.5
    background = Seen(viz.draw(neuron()[-1], theme=name)).root.find(".//{*}polygon")
    assert background.get("fill") in (theme.paper, "white")


ODD_NAMES = ['<b>a|b</b> & "c" \\N', "x_1^2 %", "θ₁", "&amp; &#65; \\", "]>]; a -> b {", "<a href>"]


def test_names_stay_text(either_graphviz):
    leaves = [cg.tensor(1.0, requires_grad=True, name=name) for name in ODD_NAMES]
    seen = Seen(viz.draw(math.prod(leaves)))
    assert [seen.card(x)[0] for x in leaves] == ODD_NAMES


@settings(max_examples=15)
@given(st.text(st.characters(), min_size=1, max_size=50))
def test_any_name_gives_a_well_formed_picture(name):
    x = cg.tensor(1.0, requires_grad=True, name=name)
    assert Seen(viz.draw(x / x)).value(x) == ["1"]


def test_the_same_graph_gives_the_same_dot():
    assert viz.draw(neuron()[-1]).dot == viz.draw(neuron()[-1]).dot


def test_a_drawing_does_not_keep_the_graph():
    def run():
        y = cg.ones(2000, requires_grad=True).exp()
        return weakref.ref(y.array), viz.draw(y)

    array, drawing = run()
    gc.collect()
    assert array() is None
    assert "exp" in drawing.dot


def test_a_users_own_ops_are_drawn_even_with_a_broken_rule():
    @cg.autograd.op("{a} ** 3")
    def cube(a):
        return a**3

    x = cg.tensor(2.0, requires_grad=True)
    y = cube(x)
    assert viz.draw(y).ids(y.node).locals == {}
    cube.gradient("a")(lambda upstream, a: upstream * 3 * a**2)
    y = cube(x)
    seen = Seen(viz.draw(y))
    assert seen.op(y)[0] == "cube"
    assert seen.local(y, 0).endswith("= 12")

    class Twice(cg.autograd.Function):
        forward = staticmethod(lambda ctx, a: a * 2)
        backward = staticmethod(lambda ctx, upstream: upstream * 2)

    y = Twice.apply(x)
    seen = Seen(viz.draw(y))
    assert (seen.op(y), number([seen.local(y, 0)]), seen.drawing.size) == (["Twice"], 2, 3)


def test_every_op_draws():
    sources = []
    for row in ROWS:
        out = row.call(cg, *row.tensors(cg))
        if out.requires_grad:
            out.backward(cg.ones_like(out))
        drawing = viz.draw(out)
        ids = drawing.ids(out.node)
        assert ids.box and bool(ids.op) == bool(out.node.op), row
        sources.append(drawing.dot)
    assert render("svg", *sources).count(b"</svg>") == len(ROWS)  # one process for all


def test_several_outputs_share_a_picture():
    w = cg.tensor(2.0, requires_grad=True)
    a, b = w.exp(), w.sin()
    assert viz.draw(a, b).dot == viz.draw([a, b]).dot
    assert viz.draw(a, b).size == 5


def test_a_tensor_with_no_graph_says_why():
    y = cg.tensor(2.0) * 3
    seen = Seen(viz.draw(y))
    assert seen.card(y) == ["y", "6"]
    assert "No ops were recorded" in seen.words[0]


def test_blanks_hold_no_answers():
    w, x, z, a, loss = neuron()
    loss.backward()
    seen = Seen(draw_nodes([loss.node], blanks=["values", "gradients", "locals"], prefix="q1-"))
    assert seen.value(w) == ["2"]
    assert seen.value(a) == seen.gradient(w) == []
    assert seen.local(a, 0) == ""
    assert not any(answer in seen.drawing.dot for answer in ["0.182", "0.244", "0.149", "1.64"])
    assert all(id.startswith("q1-") for id in seen.groups)


def test_gradients_can_be_supplied():
    w, *_, loss = neuron()
    assert Seen(draw_nodes([loss.node], gradients={w.node: np.float32(7)})).gradient(w) == ["7"]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ([], {}, "draw takes the tensor"),
        ([np.ones(2)], {}, "not ndarray"),
        ([cg.ones(1)], {"depth": -1}, "depth must be"),
        ([cg.ones(1)], {"depth": 1.5}, "depth must be"),
        ([cg.ones(1)], {"max_nodes": 0}, "max_nodes must be"),
        ([cg.ones(1)], {"direction": "up"}, "'LR', 'TB'"),
        ([cg.ones(1)], {"theme": "neon"}, "'light', 'dark'"),
    ],
)
def test_bad_input_is_explained(arguments, settings, message):
    with pytest.raises(cg.InputError, match=message):
        viz.draw(*arguments, **settings)
