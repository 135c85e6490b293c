"""Pictures for a lecture: they fit a slide, and show as little or as much as is asked."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from lectures import (
    sigmoid_circuit,
    smallest_text,
    three_steps_of_an_rnn,
    two_two_two_in_scalars,
    words,
)

import chalkgrad as cg
from chalkgrad import viz


def recurrence(weight=0.5, steps=3):
    w, h = cg.tensor(weight, requires_grad=True), cg.tensor(1.0)
    for _ in range(steps):
        h = cg.tanh(w * h)
    h.backward()
    return h


def numbers(svg, ending):
    groups = ElementTree.fromstring(svg).iterfind(".//*[@id]")
    found = ("".join(x.itertext()) for x in groups if re.search(ending, x.get("id")))
    return sorted(float(x.replace("−", "-")) for x in found)


@pytest.mark.parametrize("graphviz", ["the system's", "pygraphviz's"])
def test_a_circuit_and_an_rnn_each_fit_one_slide(graphviz, monkeypatch):
    if graphviz == "pygraphviz's":
        monkeypatch.setattr(shutil, "which", lambda name: None)
    circuit = viz.draw(sigmoid_circuit())
    for picture in (
        circuit,
        viz.draw(recurrence()),
        viz.draw(three_steps_of_an_rnn(), detail="named"),
    ):
        assert smallest_text(picture.svg) >= 14
    heights = {
        x.text: float(x.get("y"))
        for x in ElementTree.fromstring(circuit.svg).iterfind(".//{*}text")
    }
    assert heights["w0"] < heights["exp"] <= heights["f"] + 30  # it reads from the top down


def test_a_chain_wraps_unless_a_direction_is_given():
    f = sigmoid_circuit()
    wrapped, straight = viz.draw(f), viz.draw(f, direction="LR")
    assert "… v" in wrapped.dot and "… v" not in straight.dot
    assert wrapped.size == straight.size and wrapped.dot.count(" -> ") == straight.dot.count(" -> ")


@pytest.mark.parametrize("detail", ["ops", "named"])
def test_a_shared_weight_shows_each_share_and_their_sum(detail):
    w, h = cg.tensor(2.0, requires_grad=True), cg.tensor(1.0)
    for x in (1.0, 2.0, 3.0):
        h = w * h + x
    h.backward(retain_graph=True)
    svg = viz.draw(h, detail=detail).svg
    assert numbers(svg, r"-share\d$") == [4, 6, 8] and numbers(svg, "-grad$").count(18) == 3
    (w * 5).backward()  # now the shares of h no longer explain w.grad
    assert "share<" not in viz.draw(h, detail=detail).dot


def test_named_gives_a_box_to_each_variable_and_wrt_keeps_one_chain():
    network, *inputs = two_two_two_in_scalars()
    assert viz.draw(network, *inputs, detail="named").size == 12 + 2 * 5
    svg = viz.draw(network, *inputs, detail="named", wrt=[inputs[4]]).svg
    names = {word for word in words(svg) if re.fullmatch(r"[a-z]\d", word)}
    assert names == {"w5", "h1", "w6", "h2", "b2", "o1", "o2"}
    assert numbers(svg, "-grad$") == [0.08217, 0.7414, 1]
    assert numbers(svg, "-local$") == [0.1108, 0.7414]


def test_a_skip_connection_is_never_cut():
    x = cg.randn(1, 4, 9, 9)
    picture = viz.draw(cg.nn.BasicBlock(4, 4)(x), depth=1)
    assert len(picture.ids(x.node).box) == 1
