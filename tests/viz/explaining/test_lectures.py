"""The update, less detail, and the network as a view of the steps."""

import contextlib

import numpy as np
import pytest
from formula_values import worked_out
from hypothesis import example, given, settings
from hypothesis import strategies as st
from lectures import X, Y, two_two_two, two_two_two_in_scalars, two_two_two_loss, words
from typeset import compile_latex

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.autograd import InputError
from chalkgrad.cli.main import main
from chalkgrad.viz.explaining.quizzing import question
from chalkgrad.viz.formulas.expressions import Entries, parts


def leaf(value):
    return cg.tensor(value, dtype=cg.float64, requires_grad=True)


def said(steps):
    return " ".join(str(steps).split())


def test_the_update_goes_on_to_the_next_loss():
    w = leaf(3.0)
    update, after, change = viz.explain(lambda w: w**2, w, lr=0.1).update
    assert "w ← w − η · ∂L/∂w = 3 − 0.1 · 6 = 2.4" in said(update)
    assert after.value == pytest.approx(2.4**2) and change.value == pytest.approx(2.4**2 - 9)
    assert "= −0.1 · 36 = −3.6" in said(change) and r"\leftarrow" in update.latex
    assert w.item() == 3 and w.grad is None
    assert "too far" in said(viz.explain(lambda w: w**2, w, lr=1.5)[-1])


def test_the_update_compiles_in_latex(tmp_path):
    compile_latex(viz.explain(*two_two_two_loss(), lr=0.5, detail="neurons").latex, tmp_path)


def test_the_next_pass_takes_its_own_branches_and_masks():
    def loss(w):
        return 2 * w if w > 0 else (w < 0) * w * 10

    assert viz.explain(loss, leaf(1.0), lr=1)[-2].value == -10


@pytest.mark.parametrize("detail", ["ops", "named", "neurons", "layers"])
def test_the_next_loss_is_that_of_the_optimizer(detail):
    cg.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Dropout(0.3), nn.Linear(4, 3))
    x, y = cg.randn(5, 2), cg.tensor([0, 1, 2, 1, 0])

    def loss():
        return nn.functional.cross_entropy(model(x), y)

    cg.manual_seed(1)
    steps = viz.explain(loss, lr=0.3, detail=detail)
    loss().backward()
    cg.optim.SGD(model.parameters(), lr=0.3).step()
    cg.manual_seed(1)
    assert steps[-2].value == pytest.approx(loss().item(), rel=1e-5)
    assert steps.html and steps.latex and steps.markdown


@pytest.mark.parametrize(
    ("lecture", "detail"),
    [(two_two_two_loss, detail) for detail in ("ops", "named", "neurons", "layers")]
    + [(two_two_two_in_scalars, detail) for detail in ("neurons", "layers")],
)
def test_the_classic_network_and_its_update_take_at_most_20_steps(lecture, detail):
    steps = viz.explain(*lecture(), lr=0.5, detail=detail)
    assert len(steps) <= 20 and "0.08217" in steps.text and "0.3589" in steps.text


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 3), min_size=2, max_size=4),
    st.sampled_from(["relu", "tanh", "sigmoid"]),
    st.sampled_from(["named", "neurons", "layers"]),
)
@example([1, 2, 1], "relu", "named")
def test_the_sides_of_each_equation_agree(widths, activation, detail):
    cg.manual_seed(0)
    model = nn.MLP(widths, activation=activation).double()
    x = cg.randn(widths[0]).double()
    steps, checked = viz.explain(lambda: (model(x) ** 2).sum(), lr=0.1, detail=detail), 0
    for equation in (equation for step in steps for equation in step.equations):
        *sides, result = equation.sides
        for side in sides if isinstance(result, Entries) else ():
            if np.ndim(result.value) and any(isinstance(x, Entries) for x in parts(side)):
                continue  # vectors are written as rows or as columns, which NumPy would broadcast
            with contextlib.suppress(LookupError):  # a function that only the engine knows
                worked = worked_out(side)
                np.testing.assert_allclose(np.ravel(worked), np.ravel(result.value), 1e-6, 1e-9)
                checked += 1
    assert checked > 3


def test_wrt_keeps_only_the_chain():
    network, *inputs = two_two_two_in_scalars()
    steps = viz.explain(network, *inputs, wrt=[inputs[4]], detail="named", lr=0.5)
    assert [step.name for step in steps if step.kind == "forward"] == ["o1", "L"]
    assert [step.name for step in steps if step.kind == "backward"] == ["o1", "w5"]
    assert [step.name for step in steps if step.kind == "update"] == ["w5"]
    assert "∂L/∂o1 · o1 · (1 − o1) · h1" in said(steps)
    assert steps.gradients["w5"] == pytest.approx(0.082167, rel=1e-4)
    assert viz.explain(network, *inputs, wrt="h1").gradients["h1"] == pytest.approx(0.03635, 1e-4)


def test_a_shared_weight_has_a_share_for_each_use():
    w, h = leaf(2.0), cg.tensor(1.0)
    for x in (1.0, 2.0, 3.0):
        h = w * h + x
    (step,) = (x for x in viz.explain(h, detail="named") if x.name == "w")
    assert "= 8 + 6 + 4 = 18" in said(step)  # h₂, w·h₁ and w²·h₀


def test_named_steps_through_a_broadcast_and_a_nameless_fork():
    W, b, x = leaf([[1.0, 2.0], [3.0, 4.0]]), leaf([1.0, -1.0]), cg.ones(3, 2).double()
    both = [(x @ W + b).tanh()] * 2
    p, q = both.pop() * 2, both.pop() ** 2
    loss = (p + q).sum()
    steps = viz.explain(loss, detail="named")
    loss.backward()
    (step,) = (step for step in steps if step.name == "b")
    np.testing.assert_allclose(step.gradient, b.grad.numpy())
    assert "axis=0" in said(step)


def test_a_picture_has_only_the_numbers_found_so_far():
    for detail in ("neurons", "ops"):
        steps = viz.explain(*two_two_two_in_scalars(), detail=detail, limit=None)
        first = next(at for at, step in enumerate(steps) if "0.08217" in str(step))
        before, after = (" ".join(words(steps[at].picture.svg)) for at in (first - 1, first))
        assert "0.0822" not in before and "0.08217" not in before
        assert "0.0822" in after or "0.08217" in after


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lr": 0.5}, "needs the function"),
        ({"lr": "big"}, "lr must be"),
        ({"wrt": ["nobody"]}, "not computed from"),
        ({"wrt": []}, "empty"),
        ({"wrt": [3]}, "tensors or their names"),
        ({"wrt": "x"}, "x has no gradient"),
        ({"detail": "few"}, "detail must be"),
    ],
)
def test_bad_options_are_named(options, message):
    w, x = leaf(1.0), cg.tensor(2.0, dtype=cg.float64)
    with pytest.raises(InputError, match=message):
        viz.explain(w * x, **options)


def test_a_parameter_made_inside_the_function_is_refused():
    with pytest.raises(InputError, match="outside the function"):
        viz.explain(lambda: leaf(2.0) ** 2, lr=0.1)


def test_a_deck_has_a_slide_for_each_step_and_nothing_leaves_it(tmp_path):
    pptx = pytest.importorskip("pptx")
    steps = viz.explain(*two_two_two_loss(), lr=0.5, detail="neurons")[9:13]
    deck = pptx.Presentation(steps.save(tmp_path / "deck.pptx"))
    assert deck.slide_width * 9 == deck.slide_height * 16
    for slide, step in zip(deck.slides, steps, strict=True):
        assert slide.shapes.title.text == step.title
        (picture,) = (shape for shape in slide.shapes if not shape.has_text_frame)
        assert picture.image.content_type == "image/png"
        for shape in slide.shapes:
            assert 0 <= shape.left <= shape.left + shape.width <= deck.slide_width + 1
            assert 0 <= shape.top <= shape.top + shape.height <= deck.slide_height
    assert any("= 0.3589" in x.text for x in deck.slides[2].shapes if x.has_text_frame)


@pytest.mark.parametrize("detail", ["named", "neurons", "layers"])
def test_the_quiz_asks_for_gradients_and_for_the_update(detail):
    steps = viz.explain(*two_two_two_in_scalars(), lr=0.5, detail=detail)
    answers = {step.kind: asked["answer"] for step in steps if (asked := question(step))}
    update = next(step for step in steps if step.kind == "update")
    assert set(answers) == {"backward", "update"}
    np.testing.assert_allclose(answers["update"], np.ravel(update.value))
    assert steps.stepper(quiz=True).html


def test_a_worksheet_asks_for_the_update(tmp_path):
    out = tmp_path / "sheet.html"
    words = ["(w*x - 1)^2", "w=2", "x=3", "--wrt", "w", "--lr", "0.05", "--out", str(out)]
    assert main(["worksheet", *words]) == 0
    sheet, key = (path.read_text("utf-8") for path in (out, tmp_path / "sheet-key.html"))
    assert "w − 0.05 · gradient" in sheet and ">0.25<" not in sheet
    assert ">0.5<" in (after := key.partition("After the step")[2]) and ">0.25<" in after


def test_the_command_updates_what_wrt_names(capsys):
    assert main(["explain", "w = 2; L = (w*x - 1)^2", "x=3", "--wrt", "w", "--lr", "0.05"]) == 0
    out = " ".join(capsys.readouterr().out.split())
    assert "= 2 − 0.05 · 30 = 0.5" in out and "L′ = 0.25" in out and "x ←" not in out


@pytest.mark.parametrize("library", ["chalkgrad", "torch"])
def test_a_model_and_an_example_need_no_loss_function(library):
    model = two_two_two(pytest.importorskip(library))
    steps = viz.explain(model, X, Y, lr=0.5, detail="neurons")
    assert steps.text == viz.explain(*two_two_two_loss(), lr=0.5, detail="neurons").text
    assert "cross_entropy" in viz.explain(model, [X], [1]).text
