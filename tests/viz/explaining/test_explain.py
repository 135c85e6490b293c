"""What an explanation says, and that it leaves the graph alone."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typeset import compile_latex

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.autograd.support.errors import GradientError, InputError, ShapeError

AWKWARD = ['<b>a|b</b> & "c" \\N', "x_1^2 %", "θ₁", "$#{}~`*[é中]\n\x1b[2J", r"\input{x}"]


def leaf(value):
    return cg.tensor(value, requires_grad=True)


def said(steps):
    return " ".join(str(steps).split())


def neuron():
    w, x, b = leaf(2.0), cg.tensor(-1.0), leaf(0.5)
    z = w * x + b
    a = cg.sigmoid(z)
    L = (a - 1) ** 2
    return L, w, b


def awkward():
    tensors = [leaf([1.0, 2.0]) for _ in AWKWARD]
    out = (tensors[0] * tensors[1] ** 2 / tensors[2] + tensors[3].sqrt() @ tensors[4]).sum()
    return viz.explain(out, names=dict(zip(AWKWARD, tensors)))


def test_a_neuron_is_told_as_on_the_board():
    L, w, b = neuron()
    steps = viz.explain(L)
    kinds = ["given", *["forward"] * 5, "start", *["backward"] * 6, "result"]
    assert [step.kind for step in steps] == kinds
    assert "a = σ(z) = σ(−1.5) = 0.1824" in said(steps)
    assert (
        "∂L/∂z = ∂L/∂a · ∂a/∂z = ∂L/∂a · a · (1 − a) "
        "= −1.635 · 0.1824 · (1 − 0.1824) = −1.635 · 0.1491 = −0.2439"
    ) in said(steps)
    a = 1 / (1 + np.exp(1.5))
    (step,) = [step for step in steps.backward if step.name == "z"]
    assert (step.upstream, step.local) == pytest.approx((2 * (a - 1), a * (1 - a)))
    assert steps.gradients["w"] == pytest.approx(-2 * (a - 1) * a * (1 - a))


def test_it_is_the_same_before_and_after_backward_and_changes_no_grad():
    L, w, b = neuron()
    before = viz.explain(L).text
    assert w.grad is None and L.grad is None
    L.backward()
    w.grad += 10
    expected = w.grad.item()
    assert viz.explain(L).text == before
    assert "0.2439" in viz.explain(L, open=True).text
    assert w.grad.item() == expected


def test_a_layer_has_its_rule_its_shapes_and_its_blocked_entries():
    W, x, b = leaf([[1.0, -2, 0.5], [0, 1, 3]]), cg.tensor([1.0, 2, -1]), leaf([0.5, 2])
    z = W @ x
    L = (z + b).relu().sum()
    words = said(viz.explain(L))
    assert "∂L/∂W = ∂L/∂z · xᵀ" in words
    assert "Shape: (2, 3) = (2, 1) · (1, 3)" in words
    assert "ReLU blocks the gradient at 1 of 2 entries" in words


def test_a_max_blocks_the_loser():
    x, y = leaf(3.0), leaf(1.0)
    steps = viz.explain(cg.maximum(x, y) * 2).backward
    assert [step.name for step in steps if "The max blocks" in said(step)] == ["y"]
    image = leaf(np.arange(16.0).reshape(1, 1, 4, 4))
    assert "at 12 of 16 entries" in said(viz.explain(nn.functional.max_pool2d(image, 2).sum()))


def test_shares_add_up_at_a_fork():
    x = leaf(3.0)
    L = x * x + 2 * x
    steps = viz.explain(L)
    assert [step.gradient for step in steps if not step.complete] == [2, 3, 3]
    assert "∂L/∂x = (∂L/∂x)₁ + (∂L/∂x)₂ + (∂L/∂x)₃ = 2 + 3 + 3 = 8" in said(steps)


def test_each_slice_keeps_its_own_share():
    x = leaf([1.0, 2.0])
    steps = viz.explain(x[0] * 3 + x[1] * 5 + x[0])
    assert [step.gradient.tolist() for step in steps if not step.complete] == [
        [1, 0],
        [0, 5],
        [3, 0],
    ]


def test_a_broadcast_is_summed_away():
    x, b = cg.ones(4, 3), leaf([1.0, 2, 3])
    z = x + b
    L = (z**2).sum()
    words = said(viz.explain(L))
    assert "∂L/∂b = sum(∂L/∂z, axis=0)" in words
    assert "b was broadcast from (3,) to (4, 3)" in words


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 99), st.integers(0, 99)), max_size=6))
def test_a_gradient_is_complete_before_it_is_used_and_matches_finite_differences(program):
    def run(x):
        values = [x]
        for kind, i, j in program:
            a, b = values[i % len(values)], values[j % len(values)]
            values.append([a + b, a * b.tanh(), a - b.sum(), a.sigmoid(), a[0] * b.sin()][kind])
        return sum(values).sum()

    point, h = np.array([0.3, -0.8]), 1e-6
    x = leaf(point)
    steps = viz.explain(run(x), names={"x": x}, open=True, limit=None)
    complete = set()
    for step in steps.backward[:-1]:
        assert complete.issuperset(step.through) and not complete.intersection(step.nodes)
        complete.update(step.nodes if step.complete else ())
    slopes = [(run(cg.tensor(point + d)) - run(cg.tensor(point - d))).item() for d in np.eye(2) * h]
    np.testing.assert_allclose(steps.gradients["x"], np.array(slopes) / (2 * h), 1e-5, 1e-6)


def test_fused_ops_open_by_name_or_all_at_once():
    model, x, y = nn.MLP([2, 3, 2], activation="sigmoid"), cg.randn(4, 2), cg.tensor([0, 1, 1, 0])
    loss = nn.functional.cross_entropy(model(x), y)

    def ops(open):
        return {step.through[0].op.name for step in viz.explain(loss, open=open).forward[1:]}

    assert ops(False) == {"linear", "sigmoid", "cross_entropy"}
    assert ops("sigmoid") == {"linear", "neg", "exp", "add", "div", "cross_entropy"}
    assert {"matmul", "log_softmax", "sigmoid"} <= ops(["linear", "cross_entropy"])
    assert not ops(True) & {"linear", "sigmoid", "cross_entropy", "log_softmax"}
    with pytest.raises(InputError, match="Choose from cross_entropy, linear, sigmoid"):
        ops("tanh")


def test_a_models_parameters_get_letters_and_a_key():
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 1))
    loss = model(cg.ones(3, 2)).sum()
    steps = viz.explain(loss)
    assert "∂loss/∂W₂" in steps.text and re.search(r"W₂ is \S*2.weight", said(steps))
    assert any(name.endswith("2.weight") for name in steps.gradients)
    assert "∂loss/∂V" in viz.explain(loss, names={"V": model[2].weight}).text


def test_a_function_class_shows_only_the_tensors_that_it_was_given():
    class Scaled(cg.autograd.Function):
        @staticmethod
        def forward(ctx, x, factor):
            ctx.save_for_backward(x)
            ctx.factor = factor
            return factor * x * x

        @staticmethod
        def backward(ctx, upstream):
            return upstream * 2 * ctx.factor * ctx.saved_tensors[0], None

    x = leaf(2.0)
    y = Scaled.apply(x, 3)
    steps = viz.explain(y)
    assert said(steps[0]) == "1. The inputs x = 2"
    assert "Back through y = Scaled(x), to x ∂y/∂x = ∂y/∂y · 6x = 1 · 6 · 2 = 1 · 12 = 12" in said(
        steps
    )


def test_a_hook_that_changes_a_gradient_is_a_step():
    x = leaf(1.0)
    h = x * 2
    h.register_hook(lambda gradient: gradient * 10)
    steps = viz.explain(h * 3)
    assert [step.gradient for step in steps if step.kind == "hook"] == [30]
    assert steps.gradients["x"] == 60


def test_after_backward_large_numbers_are_missing_and_never_made_up():
    W, x = leaf(np.full((40, 40), 0.01)), cg.tensor(np.ones((40, 40)))
    z = x @ W
    L = z.tanh().sum()
    before = viz.explain(L)
    L.backward()
    after = viz.explain(L)
    assert "z" in before.gradients and "z" not in after.gradients
    assert "= not computed" in after.text and "∂L/∂W = xᵀ · ∂L/∂z" in after.text
    assert "W" not in after.gradients and "explain before it" in said(after)


@pytest.mark.parametrize("retain_graph", [False, True])
@pytest.mark.parametrize("limit", [0, None])
def test_the_gradients_of_earlier_passes_are_never_reported(retain_graph, limit):
    W, x = cg.ones(40, 40, requires_grad=True), cg.ones(40, requires_grad=True)
    for _ in range(2):
        L = ((W @ x) ** 2).sum()
        L.backward(retain_graph=retain_graph)
    gradient = viz.explain(L, limit=limit).gradients.get("x")
    assert (gradient == 2 * 40 * 40).all() if retain_graph else gradient is None


def test_an_op_opens_without_an_input_that_its_gradient_does_not_need():
    layer = nn.Linear(64, 32)
    loss = (layer(cg.randn(50, 64)) ** 2).sum()
    steps = viz.explain(loss, open=True, names={"W": layer.weight})
    assert "norm" not in str(steps[2])  # the product of x with a stand-in for W
    loss.backward()
    np.testing.assert_allclose(steps.gradients["W"], layer.weight.grad.numpy(), 1e-4, 1e-4)


def test_the_first_infinite_gradient_is_pointed_out():
    x = leaf(0.0)
    steps = viz.explain((x * 2).sqrt())
    assert [step.name for step in steps if "stops being finite" in said(step)] == ["v₁"]


def test_a_lone_leaf_and_an_empty_tensor_are_explained():
    x, nothing = leaf(2.0), leaf(np.zeros((0, 3)))
    assert "∂x/∂x = 1" in viz.explain(x).text
    assert viz.explain((nothing * 2).sum()).gradients["nothing"].shape == (0, 3)


@pytest.mark.parametrize(
    "call, error, mend",
    [
        (lambda y: viz.explain(y), GradientError, r"\.sum\(\)"),
        (lambda y: viz.explain(y.detach().sum()), GradientError, "requires_grad=True"),
        (lambda y: viz.explain(y.sum().item()), InputError, r"not its \.item\(\)"),
        (lambda y: viz.explain(y, [1.0]), ShapeError, r"\(2,\)"),
        (lambda y: viz.explain(y.sum(), names={y: "y"}), InputError, "a tensor for each name"),
        (lambda y: viz.explain(y.sum(), limit="all"), InputError, "a number of ops, or None"),
        (lambda y: viz.explain(y.sum()).save("steps.png"), InputError, r"\.tex"),
    ],
)
def test_a_mistake_is_told_its_mend(call, error, mend):
    with pytest.raises(error, match=mend):
        call(leaf([1.0, 2.0]) * 2)


def test_saving_goes_by_the_suffix(tmp_path):
    steps = viz.explain(neuron()[0])
    starts = {"TXT": "Forward pass", "md": "### Forward", "tex": r"\documentclass", "html": "<!DOC"}
    for suffix, start in starts.items():
        assert steps.save(tmp_path / f"a.{suffix}").read_text(encoding="utf-8").startswith(start)


def test_awkward_names_stay_text_in_the_terminal_and_in_markdown():
    steps = awkward()
    assert all(name in steps.text for name in AWKWARD[:3]) and "\x1b" not in steps.text
    markdown_it = pytest.importorskip("markdown_it")
    page = markdown_it.MarkdownIt().render(steps.markdown)
    assert set(re.findall(r"<(\w+)", page)) <= {"h3", "p", "strong", "em", "br"}
    assert "`" not in steps.markdown and steps._repr_markdown_() == steps.markdown


def test_documents_compile_and_stay_within_the_margins(tmp_path):
    model = nn.MLP([3, 4, 2])
    loss = nn.functional.cross_entropy(model(cg.randn(2, 3)), cg.tensor([0, 1]))
    others = [viz.explain(loss, open=True), viz.explain(loss, limit=1)]
    more = "\n\n".join(steps.latex_body for steps in others) + r"\end{document}"
    source = viz.explain(neuron()[0]).latex.replace(r"\end{document}", more)
    assert "Overfull" not in compile_latex(source, tmp_path)


def test_awkward_names_stay_text_in_latex(tmp_path):
    source = awkward().latex
    assert r"\input" not in source
    assert "Missing character" not in compile_latex(source, tmp_path)


def test_a_factor_of_one_is_still_shown_as_a_factor():
    w = cg.tensor(3.0, requires_grad=True)
    u = 2 - w
    z = u + 4
    L = z**2
    last, plus, minus = (" ".join(str(step).split()) for step in viz.explain(L)[-4:-1])
    assert "∂L/∂z = ∂L/∂L · 2z = 1 · 2 · 3 = 1 · 6 = 6" in last
    assert "∂L/∂u = ∂L/∂z · ∂z/∂u = ∂L/∂z = 6 · 1 = 6" in plus
    assert "= 6 · (−1) = −6" in minus


def test_an_input_that_the_program_does_not_have_is_accounted_for():
    a, y = cg.tensor(0.5, requires_grad=True), cg.tensor(1.0)
    assert "computed without a gradient: c₁." in str(viz.explain((1 - y) * a)[0])
