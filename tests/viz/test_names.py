"""Nodes get the user's own names, with no labelling."""

import os
import subprocess
import sys
import textwrap
import unicodedata
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.autograd.graph import history
from chalkgrad.viz.names import name_nodes


def names_of(tensor, **settings):
    return name_nodes(history(tensor.node), **settings)


def chosen(tensor):
    names = names_of(tensor)
    return [name for node, name in names.items() if node in names.chosen]


def after_return(body, repeats=1):
    """The name and value of each named scalar that a function made, once its variables are gone."""
    space = {"cg": cg, "box": SimpleNamespace}
    source = f"w = cg.tensor(2.0, requires_grad=True)\n{body}"
    exec(f"def f():\n{textwrap.indent(source, '    ')}", space)
    for _ in range(repeats - 1):
        space["f"]()
    names = name_nodes(history(space["f"]().node))
    results = [node for node in names if node in names.chosen and node.op]
    return {names[node]: node.values[-1].sum().item() for node in results}


STATEMENTS = [
    ("a = w * 3; return a + 1", {"a": 6}),
    ("a = (w * 3 + 1) * 2; return -a", {"a": 14}),
    ("a: float = abs(w); return -a", {"a": 2}),
    ("a = cg.sum(w * 3, dim=None); return -a", {"a": 6}),
    ("a, b = w * 3, w * 4; return a + b", {"a": 6, "b": 8}),
    ("a, b, c = w * 3, cg.abs(w), w.neg(); return a + b + c", {"a": 6, "b": 2, "c": -2}),
    ("a, b, c, d = w*3, w*4, w*5, w*6; return a+b+c+d", {"a": 6, "b": 8, "c": 10, "d": 12}),
    ("a, b = w * 3, w * 4 + w * 5; return a + b", {"a": 6, "b": 18}),
    ("a = b = w * 3; return a + b", {"a": 6}),
    ("return (a := w * 3) + a", {"a": 6}),
    ("a = w * 3 if w > 0 else w * 4; return -a", {"a": 6}),
    ("a = w * 3 if w < 0 else w * 4; return -a", {"a": 8}),
    ("a = w * 3; a += 1; return -a", {"a₁": 6, "a₂": 7}),
    ("a = w * 3; g = lambda: a; return -g()", {"a": 6}),
    ("o = box(); o.h = w * 3; return -o.h", {"h": 6}),
    ("d = {}; d['z'] = w * 3; return -d['z']", {"z": 6}),
    ("h = {}; t = 0; h[t] = w * 3; return -h[t]", {"h": 6}),
    ("a, b = cg.stack([w, w * 2]).chunk(2); return a - b", {"a": 2, "b": 4}),
    ("a = w\nfor _ in range(3): a = a * 2\nreturn -a", {"a₁": 4, "a₂": 8, "a₃": 16}),
    (
        "t = 0\nfor r in cg.stack([w, -w]): t = t + r\nreturn -t",
        {"r₁": 2, "t₁": 2, "r₂": -2, "t₂": 0},
    ),
    # These store something else, so the results on the way must stay nameless.
    ("items = [w * 3, w * 4]; return items[0] + items[1]", {}),
    ("pair = w * 3, w * 4; return pair[0] + pair[1]", {}),
    ("o = box(h=w * 3); return -o.h", {}),
    ("_ = w * 3; return -_", {}),
]


@pytest.mark.parametrize("repeats", [1, 100], ids=["cold", "specialised"])
@pytest.mark.parametrize(("body", "expected"), STATEMENTS, ids=[body for body, _ in STATEMENTS])
def test_a_function_that_has_returned_still_names_its_results(body, expected, repeats):
    assert after_return(body, repeats) == expected


def test_a_script_names_its_variables():
    script = """
w = cg.tensor(2.0, requires_grad=True)
x, b = cg.tensor(-1.0), cg.tensor(0.5).requires_grad_()
loss = (w * x + b) ** 2
found = list(names_of(loss).values())
"""
    space = {"cg": cg, "names_of": names_of}
    exec(script, space)
    assert space["found"] == ["w", "x", "b", "v₁", "v₂", "loss"]


def test_notebook_cells_name_their_variables(tmp_path):
    pytest.importorskip("IPython")
    cells = [
        "import chalkgrad as cg; w = cg.tensor(2.0, requires_grad=True)",
        "z = w * 3",
        "z * 2",  # now the notebook's `_` holds it
        "z = _ + 1",
        "from chalkgrad.viz.names import *; from chalkgrad.autograd.graph import history",
        "print(list(name_nodes(history(z.node)).values()) == ['w', 'z₁', 'v₁', 'z₂'])",
    ]
    script = (
        "from IPython import InteractiveShell\n"
        f"for cell in {cells!a}: InteractiveShell.instance().run_cell(cell, store_history=True)"
    )
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split()[-1] == "True"


def test_a_given_name_wins_over_a_variable_and_a_known_one_over_both():
    w = cg.tensor(2.0, requires_grad=True, name="θ")
    y = w * 3
    assert chosen(y) == ["θ", "y"]
    assert names_of(y, known={w.node: "k"})[w.node] == "k"


def test_the_caller_names_what_a_function_returned():
    def double(a):
        out = a * 2
        return out  # noqa: RET504

    w = cg.tensor(2.0, requires_grad=True)
    y = double(w)
    assert chosen(y) == ["w", "y"]


def test_a_state_is_numbered_from_zero():
    w, h = cg.tensor(0.5, requires_grad=True), cg.tensor(1.0)
    for _ in range(2):
        h = cg.tanh(w * h)
    assert chosen(h) == ["w", "h₀", "h₁", "h₂"]


def test_unrecorded_results_are_named_by_their_variables():
    w, pixels = cg.ones(2, requires_grad=True), cg.ones(2) / 255
    y = w * pixels
    assert chosen(y) == ["w", "pixels", "y"]


def test_lists_dicts_and_objects_name_what_they_hold():
    ws = [cg.tensor(1.0, requires_grad=True) for _ in range(2)]
    table = {"W1": cg.tensor(1.0, requires_grad=True)}
    net = SimpleNamespace(cells=[SimpleNamespace(b=cg.tensor(1.0))])
    for p in ws:  # p is left holding the last, but that is not its name
        p.grad = None
    y = ws[0] * ws[1] * table["W1"] * net.cells[0].b
    assert chosen(y) == ["ws[0]", "ws[1]", "W1", "net.cells[0].b", "y"]


def test_looking_for_names_runs_none_of_the_users_code():
    class Touchy(list):
        def __getattribute__(self, name):
            raise AssertionError(name)

        def __iter__(self):
            raise AssertionError

    class Guarded:
        def __getattribute__(self, name):
            raise AssertionError(name)

    bystanders = Touchy([1]), Guarded()  # noqa: F841
    w = cg.tensor(2.0, requires_grad=True)
    assert chosen(-w)[0] == "w"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(2, 3), nn.Linear(3, 1)

    def forward(self, x):
        hidden = self.fc1(x).tanh()
        return self.fc2(hidden)


def test_parameters_have_their_names_in_the_model():
    model, x = Net(), cg.ones(1, 2)
    y = model(x)
    names = names_of(y)
    assert {names[p.node]: p for p in model.parameters()}.keys() == dict(model.state_dict()).keys()
    assert chosen(y)[-3:] == ["x", "hidden", "y"]
    assert list(names.scopes.values()) == ["model", "fc1", "fc2"]


def test_two_models_are_told_apart():
    encoder, decoder = nn.Linear(2, 2), nn.Linear(2, 2)
    y = decoder(encoder(cg.ones(1, 2)))
    assert chosen(y) == ["encoder.weight", "encoder.bias", "decoder.weight", "decoder.bias", "y"]


def test_only_the_result_of_a_librarys_call_gets_the_variable():
    def run(model):
        logits = model(cg.ones(1, 2))
        return -logits

    model = nn.Sequential(nn.Linear(2, 2), Net(), nn.Tanh(), nn.Tanh())
    y = run(model)
    names = names_of(y)
    assert [node for node in names if names[node].startswith("logits")] == [y.node.parents[0]]
    assert names[model[0].weight.node] == "model.0.weight"


def test_a_model_that_is_gone_still_has_a_weight_and_a_bias():
    def run():
        layer = nn.Linear(2, 2)
        return layer(cg.ones(1, 2))

    y = run()
    assert chosen(y) == ["weight", "bias", "y"]


def test_fallbacks_say_what_a_node_is():
    names = name_nodes(history((cg.ones(2, requires_grad=True) * cg.ones(2)).sum().node))
    assert list(names.values()) == ["p₁", "c₁", "v₁", "L"]


@given(st.lists(st.sampled_from([None, "v", "v1", "v₁", "v₂", "L", "p", "p₁", "h"]), min_size=1))
def test_no_two_nodes_share_a_name(labels):
    total = cg.tensor(0.0)
    for label in labels:
        total = total + cg.tensor(1.0, requires_grad=True, name=label) * 2
    names = names_of(total)
    assert list(names) == history(total.node)
    assert len({unicodedata.normalize("NFKC", name) for name in names.values()}) == len(names)


def test_an_unrolled_cell_keeps_its_names_to_the_last_step():
    def unrolled():
        cell, steps = nn.LSTMCell(3, 4), cg.randn(2, 1, 3)
        h, c = cg.zeros(1, 4), cg.zeros(1, 4)
        for t in range(2):
            h, c = cell(steps[t], (h, c))
        return h.sum()

    assert {"h₀", "h₁", "h₂", "c₁", "x₁", "x₂"} <= {*name_nodes(history(unrolled().node)).values()}


def test_an_attribute_of_many_objects_goes_by_its_path():
    class Neuron:
        def __init__(self):
            self.b = cg.tensor(0.0, requires_grad=True)

    neurons = [Neuron(), Neuron()]
    names = name_nodes(history((neurons[0].b + neurons[1].b).node))
    assert [names[neuron.b.node] for neuron in neurons] == ["neurons[0].b", "neurons[1].b"]


def test_a_models_result_is_not_named_after_the_picture():
    picture = viz.draw(nn.Linear(2, 1), cg.ones(2))
    steps = viz.explain(nn.Linear(2, 1), cg.ones(2))
    assert "picture" not in picture.dot and "steps" not in steps.gradients
