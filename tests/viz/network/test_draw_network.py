import itertools
import re
import subprocess
from xml.etree import ElementTree

import hypothesis
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lectures import WEIGHTS, X, Y, smallest_text, two_two_two, two_two_two_in_scalars, words

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.autograd import InputError


def number(svg, id):
    (text,) = ElementTree.fromstring(svg).iterfind(f".//*[@id='{id}']//{{*}}text")
    return float(text.text.split()[-1].replace("−", "-"))


def by_hand(x, y, W1, b1, W2, b2):
    """Two sigmoid layers with the mean squared error, for a batch."""
    h = 1 / (1 + np.exp(-(x @ W1.T + b1)))
    o = 1 / (1 + np.exp(-(h @ W2.T + b2)))
    late = 2 * (o - y) / o.size * o * (1 - o)
    early = late @ W2 * h * (1 - h)
    return [h, o], [early, late], [early.T @ x, late.T @ h], ((o - y) ** 2).mean()


def check_numbers(svg, x=(X,), y=(Y,), example=0):
    values, deltas, gradients, loss = by_hand(np.array(x), np.array(y), *map(np.array, WEIGHTS))
    close = {"rel": 5e-3}
    assert number(svg, "loss-value") == pytest.approx(loss, **close)
    for at, i in itertools.product(range(2), repeat=2):
        id = f"n{at + 1}-{i}"
        assert number(svg, f"{id}-value") == pytest.approx(values[at][example, i], **close)
        assert number(svg, f"{id}-delta") == pytest.approx(deltas[at][example, i], **close)
        for j in range(2):
            expected = pytest.approx(gradients[at][i, j], **close)
            assert number(svg, f"{id}-in{j}-label-grad") == expected


def test_the_classic_network_and_its_update_fit_one_slide(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)  # so no Graphviz can run
    model = two_two_two()
    svg = viz.draw_network(model, X, Y, lr=0.5).svg
    check_numbers(svg)
    assert number(svg, "n2-0-in0-label-updated") == pytest.approx(0.4 - 0.5 * 0.08217, abs=1e-3)
    assert number(svg, "loss-next") == 0.2805
    assert smallest_text(svg) >= 14
    for parameter, value in zip(model.parameters(), WEIGHTS):
        assert parameter.grad is None and parameter.equal(cg.tensor(value))


def test_a_model_of_pytorch_is_drawn_and_left_as_it_was(torch):
    model = two_two_two(torch)
    svg = viz.draw_network(model, X, Y, lr=0.5).svg
    check_numbers(svg)
    assert number(svg, "loss-next") == 0.2805
    assert model[2].weight.grad is None and model[2].weight.equal(torch.tensor(WEIGHTS[2]))

    def loss(x, y):
        return torch.nn.functional.mse_loss(model(x), y)

    for detail in ("ops", "neurons"):
        steps = viz.explain(loss, torch.tensor(X), torch.tensor(Y), lr=0.5, detail=detail)
        assert steps[-2].value == pytest.approx(0.2805, abs=1e-4)


SPELLINGS = {
    "W @ x": lambda W, b, x: W @ x + b,
    "b + x @ W.T": lambda W, b, x: b + x @ W.T,
    "columns": lambda W, b, x: W @ x.reshape(2, 1) + b[:, None],
    "rows": lambda W, b, x: x.reshape(1, 2) @ W.T + b,
}


@pytest.mark.parametrize("layer", SPELLINGS.values(), ids=SPELLINGS)
def test_layers_of_plain_matrices_are_read(layer):
    W1, b1, W2, b2 = (cg.tensor(value, requires_grad=True) for value in WEIGHTS)
    h = 1 / (1 + cg.exp(-layer(W1, b1, cg.tensor(X))))
    out = layer(W2, b2, h).sigmoid().reshape(2)
    check_numbers(viz.draw_network(((out - cg.tensor(Y)) ** 2).mean()).svg)


def test_a_network_of_scalars_is_read():
    network, *inputs = two_two_two_in_scalars()
    svg = viz.draw_network(network(*inputs)).svg
    check_numbers(svg)
    assert {"h1", "o2"} <= set(words(svg))


def test_a_batch_shows_one_example_and_the_gradients_of_all():
    x, y = [X, [1.0, -2.0], [3.0, 0.5]], [Y, [1.0, 0.0], [0.0, 0.0]]
    picture = viz.draw_network(two_two_two(), x, y, example=1)
    check_numbers(picture.svg, x, y, example=1)
    assert picture.notes[0].startswith("Example 2 of 3.")


def test_a_frozen_layer_is_drawn_without_gradients():
    model = two_two_two()
    model[0].requires_grad_(False)
    svg = viz.draw_network(model, X, Y, lr=0.5).svg
    assert "n1-0-in0-label-grad" not in svg and "n2-0-in0-label-grad" in svg
    assert number(svg, "n1-0-value") == pytest.approx(0.5933, abs=1e-3)


def test_a_dead_relu_blocks_and_width_shows_size():
    model = nn.MLP([1, 2, 1], activation="relu")
    for parameter, value in zip(model.parameters(), [[[-1.0], [4.0]], [0.0, 0], [[1.0, 1]], [0.0]]):
        parameter.data.copy_(cg.tensor(value))
    svg = viz.draw_network(model, [1.0], [0.0]).svg
    assert "n1-0-blocked" in svg and "n1-1-blocked" not in svg
    assert number(svg, "n1-0-delta") == 0 and number(svg, "n1-1-delta") == 8
    dead, live = (re.search(f'id="n1-{i}-in0".*', svg)[0] for i in range(2))
    assert "dasharray" in dead and "dasharray" not in live
    thin, thick = (float(re.search(r'stroke-width="([\d.]+)"', x)[1]) for x in (dead, live))
    assert thick > 3 * thin


def test_wide_layers_are_elided_but_never_the_right_class():
    model = nn.Sequential(nn.Flatten(), nn.MLP([784, 64, 10]))
    picture = viz.draw_network(model, cg.rand(32, 28, 28), [7] * 32, lr=0.1)
    assert picture.size < 24 and 'id="n2-7"' in picture.svg and smallest_text(picture.svg) >= 14
    assert "Layer 0 shows 7 of the 784 neurons." in picture.notes


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 9), min_size=2, max_size=5), st.sampled_from([None, 0.1]))
@hypothesis.example([5, 2, 1], 0.1)
@hypothesis.example([1, 1, 1, 5], 0.1)
def test_no_words_overlap_or_leave_the_slide(widths, lr):
    cg.manual_seed(0)
    x, y = cg.randn(widths[0]), cg.randn(widths[-1])
    svg = viz.draw_network(nn.MLP(widths, activation="relu"), x, y, lr=lr).svg
    boxes = []
    for text in ElementTree.fromstring(svg).iterfind(".//{*}text"):
        x, y, width, size = (float(text.get(key)) for key in ("x", "y", "textLength", "font-size"))
        x -= width / 2 * (text.get("text-anchor") == "middle")
        assert 0 <= x <= x + width <= 960 and size <= y <= 540 and size >= 14
        boxes.append((x + 0.5, x + width - 0.5, y - 0.75 * size, y, text.text))
    for a, b in itertools.combinations(boxes, 2):
        assert a[1] < b[0] or b[1] < a[0] or a[3] < b[2] or b[3] < a[2], (a, b)


first, second = nn.Linear(2, 2), nn.Linear(2, 2)
NO_STACKS = {
    "conv": nn.Sequential(nn.Unflatten(1, (1, 2)), nn.Conv1d(1, 2, 2), nn.Flatten(), first),
    "layer_norm": nn.Sequential(first, nn.LayerNorm(2), second),
    "more than once": lambda x: first(first(x).tanh()),
    "skips a layer": lambda x: (h := first(x).relu()) + second(h),
    "no weights": lambda x: x.tanh(),
}


@pytest.mark.parametrize("reason", NO_STACKS)
def test_what_is_no_stack_of_dense_layers_is_refused(reason):
    with pytest.raises(InputError, match=f"stack of dense layers.*{reason}.*viz.draw"):
        viz.draw_network(NO_STACKS[reason], [X])


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ((), {}, "a model and its input"),
        ((X,), {"lr": 0.5}, "its targets"),
        ((X, [1.0, 2.0, 3.0]), {}, "y has shape"),
        ((X, Y), {"lr": float("nan")}, "lr must be"),
        (([X, X], [Y, Y]), {"example": 2}, "no example 2"),
        ((X, Y), {"example": 1}, "no example 1"),
        (([[1.0], [1.0, 2.0]],), {}, "equal length"),
        ((X, Y), {"loss": lambda out, y: out - y}, "one number"),
    ],
)
def test_bad_input_is_named(inputs, options, message):
    with pytest.raises(InputError, match=message):
        viz.draw_network(two_two_two(), *inputs, **options)


def test_it_saves_as_svg_and_png(tmp_path):
    picture = viz.draw_network(two_two_two(), X, theme="dark")
    assert picture.save(tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "δ" not in "".join(words(picture.save(tmp_path / "a.svg").read_text("utf-8")))
    with pytest.raises(InputError, match=".svg or .png"):
        picture.save(tmp_path / "a.dot")
