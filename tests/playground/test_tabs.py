"""The Python behind the tabs, without a browser."""

import json
import math
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalkgrad.playground.examples import FORMULAS, NETWORK, PROGRAMS
from chalkgrad.playground.tabs.answering import connect
from chalkgrad.playground.tabs.substitutes import substitutes
from chalkgrad.viz.drawing import layout


@pytest.fixture(scope="module")
def ask():
    def ask(question, **request):
        ask.outputs.clear()
        try:
            return json.loads(answer(question, json.dumps(request)))
        finally:
            layout.in_process = None

    ask.outputs = []
    answer = connect(
        lambda dot: layout.render("svg", dot).decode(),
        lambda output: ask.outputs.append(json.loads(output)),
    )
    return ask


def picture(answer):
    return ElementTree.fromstring(re.search("<svg.*</svg>", answer["page"], re.S)[0])


def words(html):
    """Each step's markup, without its question."""
    steps = re.findall('<section class="step">.*?</section>', html, re.S)
    return [re.sub('(?s)<div class="question">.*?role="status"></p>\n', "", x) for x in steps]


@pytest.mark.parametrize("name", FORMULAS)
@settings(max_examples=2, derandomize=True, deadline=None)
@given(seed=st.integers(0, 100))
def test_a_drag_gives_the_numbers_of_a_fresh_page_and_moves_nothing(ask, name, seed):
    boxes, random = {"wrt": ""} | FORMULAS[name], np.random.default_rng(seed)
    before = ask("formula", **boxes)
    boxes["values"] = " ".join(
        f"{name}={random.uniform(-3, 3, np.shape(value)).round(2).tolist()}"
        for name, value in before["variables"]
    )
    dragged = [ask("drag", step=n + 1, **boxes) for n in range(len(words(before["page"])))]
    after, numbers = ask("formula", **boxes), dragged[0]["numbers"]
    old, new = picture(before), picture(after)
    assert [words(answer["step"])[0] for answer in dragged] == words(after["page"])

    def outlines(svg):
        return [shape.get("d") or shape.get("points") for shape in svg.iter()]

    def texts(svg, id):
        return [text.text for text in svg.iterfind(f".//*[@id='{id}']//{{*}}text")]

    assert outlines(old) == outlines(new)
    places = [part.get("id") for part in new.iterfind(".//*[@id]")]
    for id in filter(re.compile(r"-(value|grad|local|share\d+)$").search, places):
        if id in numbers:
            last_words = [text.split()[-1] for text in texts(new, id)]
            assert numbers[id] == last_words[-len(numbers[id]) :]
        else:
            assert texts(old, id) == texts(new, id)


def test_a_nudge_to_one_entry(ask):
    answer = ask("nudge", formula="sum(x^2)", values="x=[1,3]", name="x", index=[1], by="1/2")
    assert (answer["predicted"], answer["real"]) == ("3", "3.25")  # 2·3·½, and 3.5² − 3²


@pytest.mark.parametrize(
    "boxes, words",
    [
        ({"formula": "sigmod(x)"}, "Did you mean sigmoid?"),
        ({"formula": "2*x", "values": "x=[1,2]"}, "Put sum(...)"),
        ({"formula": "1 + 2"}, "no variable"),
        ({"lr": "0,5"}, "learning rate must be a number"),
        ({"lr": "-1"}, "learning rate must be 0 or more"),
        ({"wrt": "q"}, "“Gradients of” names q"),
    ],
)
def test_a_mistake_in_a_box_is_named(ask, boxes, words):
    assert words in ask("formula", **{"formula": "x^2", "values": "x=1"} | boxes)["error"]


def test_a_missing_value_is_one_and_a_nan_is_explained(ask):
    answer = ask("formula", formula="a * log(b)", values="b=-1 unused=2")
    assert answer["variables"] == [["a", 1], ["b", -1]]
    assert "a has no value" in answer["note"] and "NaN" in answer["note"]


def trained(ask, until, **settings):
    while (frame := ask("network", until=until, **NETWORK | settings))["steps"] < until:
        assert not frame["diverged"]
    return frame


@pytest.mark.parametrize("data, steps", [("xor", 100), ("moons", 450), ("spirals", 1500)])
def test_each_data_set_is_learnt(ask, data, steps):
    assert int(trained(ask, steps, data=data, layers="8 8")["right"][:-1]) >= 95


def test_a_link_repeats_a_run(ask):
    first = trained(ask, 30)
    assert trained(ask, 40) != first == trained(ask, 30)


@pytest.mark.parametrize("layers", ["", "2", "12"])
def test_a_point_of_any_network_is_explained(ask, layers):
    trained(ask, 0, layers=layers, data="xor")
    assert "Backward pass" in ask("point", point=4)["page"]
    assert "from 1 to 4" in ask("point", point=5)["error"]


def test_the_gradient_vanishes_in_deep_sigmoids(ask):
    sizes = [
        size for size, _ in trained(ask, 0, layers="4 " * 8, activation="sigmoid")["gradients"]
    ]
    assert len(sizes) == 9 and 0 < sizes[0] < 1e-4 * sizes[-1]


@pytest.mark.parametrize("layers", ["0", "33", "4 " * 11, "4.5", "<b>"])
def test_impossible_layers_are_refused(ask, layers):
    assert "up to 10 layers" in ask("network", **NETWORK | {"layers": layers})["error"]


def test_a_program_shows_its_prints_and_pictures_in_order(ask, monkeypatch):
    for name in [name for name in sys.modules if name.split(".")[0] == "torch"]:
        monkeypatch.delitem(sys.modules, name)  # a browser has no PyTorch
    assert ask("run", source=PROGRAMS["Draw and explain"]) == {"verdict": "done"}
    assert [list(output) for output in ask.outputs] == [["text"], ["svg"], ["page"]]
    a = 1 / (1 + math.exp(2))
    assert f"{2 * (1 - a) ** 2 * a:.4f}" in ask.outputs[0]["text"]
    assert "torch" not in sys.modules


@pytest.mark.parametrize("source", ["x = 1\nx / 0", "x = 1\ndef f(:"])
def test_an_error_names_its_line(ask, source):
    answer = ask("run", source=source)
    assert answer["line"] == 2 and "playground" not in answer["text"]


def test_endless_printing_is_cut_short(ask):
    ask("run", source="for i in range(20_000): print(i)")
    assert len(ask.outputs) == 5001 and "left out" in ask.outputs[-1]["text"]


def test_a_library_that_is_loaded_comes_back_after_a_run(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", real := type(sys)("torch"))
    with substitutes():
        assert __import__("torch") is sys.modules["chalkgrad"]
    assert sys.modules["torch"] is real
