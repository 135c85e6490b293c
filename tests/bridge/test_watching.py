"""PyTorch's own code, drawn and explained. PyTorch's own gradients are the expected values."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chalkgrad as cg
from chalkgrad import viz
from chalkgrad.autograd import history
from chalkgrad.viz.running import run


@pytest.fixture
def nn(torch):
    torch.manual_seed(0)
    return torch.nn


def without_formula(torch, loss, *leaves):
    """Check the explained gradients against PyTorch's, and name the steps that have no formula."""
    steps = viz.explain(loss, limit=0, names={f"leaf{i}": x for i, x in enumerate(leaves)})
    nodes = history(run(loss).results[0].node)
    for i, expected in enumerate(torch.autograd.grad(loss(), leaves)):
        np.testing.assert_allclose(steps.gradients[f"leaf{i}"], expected, rtol=1e-3, atol=1e-5)
    return [x.op.name for x in nodes if x.op and "observed" in x.options]


def first(output):
    return output[0] if isinstance(output, tuple) else output


LAYERS = {
    "convolution": lambda nn: nn.Sequential(
        nn.Conv1d(4, 4, 3), nn.BatchNorm1d(4), nn.ReLU(inplace=True), nn.MaxPool1d(2), nn.Softmax(1)
    ),
    "instance norm": lambda nn: nn.InstanceNorm1d(4, affine=True),
    "written view": lambda nn: nn.Sequential(nn.Linear(6, 5), nn.ReLU(inplace=True)),
    "dropout": lambda nn: nn.Sequential(nn.Linear(6, 5), nn.Dropout(), nn.Dropout1d(0.3)),
    "lstm": lambda nn: nn.LSTM(6, 5, 2, dropout=0.3, bidirectional=True, batch_first=True),
    "gru": lambda nn: nn.GRU(6, 5, 2, bias=False, dropout=0.3),
    "rnn": lambda nn: nn.RNN(6, 5, nonlinearity="relu"),
    "lstm cell": lambda nn: nn.Sequential(nn.Flatten(), nn.LSTMCell(24, 5)),
    "gru cell": lambda nn: nn.Sequential(nn.Flatten(), nn.GRUCell(24, 5, bias=False)),
    "rnn cell": lambda nn: nn.Sequential(nn.Flatten(), nn.RNNCell(24, 5)),
    "transformer": lambda nn: nn.TransformerEncoderLayer(6, 2, 8, batch_first=True),
}


@pytest.mark.parametrize("name", LAYERS)
def test_ordinary_layers_have_formulas_and_pytorchs_gradients(torch, nn, name):
    model, x = LAYERS[name](nn), torch.randn(3, 4, 6)
    assert not without_formula(torch, lambda: first(model(x)).sin().mean(), *model.parameters())


def test_packed_sequences_have_formulas(torch, nn):
    lstm, x, rnn = nn.LSTM(2, 3), torch.randn(4, 3, 2, requires_grad=True), nn.utils.rnn

    def loss():
        out, (h, _) = lstm(rnn.pack_padded_sequence(x, [2, 4, 1], enforce_sorted=False))
        return rnn.pad_packed_sequence(out)[0].sum() + h.square().sum()

    assert not without_formula(torch, loss, x, *lstm.parameters())


def test_masks_and_noise_add_nothing_to_a_picture(torch, nn):
    attention, x = nn.MultiheadAttention(4, 2), torch.randn(3, 4)
    future = torch.ones(3, 3).triu(1).bool()

    def loss():
        scores = attention(x, x, x, attn_mask=future)[0] + 1 / torch.empty(4).uniform_(1, 2)
        return nn.functional.cross_entropy(scores, torch.arange(3))

    ran = [node.op for node in history(run(loss, constants=True).results[0].node) if node.op]
    assert [op.name for op in ran[-3:]] == ["div", "add", "cross_entropy"]
    assert not {"uniform", "baddbmm"} & {op.name for op in ran}
    assert "∞ inside" not in viz.draw(loss, depth=0).dot


def test_a_loss_of_a_gradient_has_formulas(torch, nn):
    model, x = nn.Sequential(nn.Linear(1, 4), nn.Tanh()), torch.randn(5, 1, requires_grad=True)

    def loss():
        return torch.autograd.grad(model(x).sum(), x, create_graph=True)[0].square().mean()

    assert not without_formula(torch, loss, *model.parameters())


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), min_size=1, max_size=4))
def test_views_and_writes(torch, program):
    w = torch.linspace(-1, 2, 9).reshape(3, 3).requires_grad_()

    def loss():
        a = w * 2
        column = a[:, 1]
        for kind, i in program:
            if kind == 0:
                a[i] += w[0]
            elif kind == 1:
                a.T[i].mul_(3)
            elif kind == 2:
                a[i, 1] = w[i, 0] ** 2
            elif kind == 3:
                a.view(-1).add_(w.sum())
            else:
                column.sub_(w[i])
        return a.sin().sum() + column.cos().sum()

    assert not without_formula(torch, loss, w)


def test_an_op_that_we_lack_is_a_step_with_numbers(torch, nn):
    w = (torch.rand(3, 3) + torch.eye(3)).requires_grad_()

    def loss():
        q, r = torch.linalg.qr(w * 2)
        r = r + 0.5
        r[0].lgamma_()
        return (q * r).sum() + torch.fft.rfft(w).abs().sum()

    assert without_formula(torch, loss, w) == ["linalg_qr", "lgamma", "unwatched"]
    assert "linalg_qr(" in viz.explain(loss).text


def test_a_function_shows_what_its_own_backward_gives(torch):
    class Wrong(torch.autograd.Function):
        @staticmethod
        def forward(ctx, a, b):
            ctx.save_for_backward(a)
            return a * b, a + b

        @staticmethod
        def backward(ctx, product, total):
            return 7 * product, ctx.saved_tensors[0] * total

    a, b = torch.tensor([1.0, 2], requires_grad=True), torch.tensor([3.0, 5], requires_grad=True)
    assert without_formula(torch, lambda: torch.dot(*Wrong.apply(a, b)), a, b) == ["Wrong"]
    with cg.watch():
        loss = torch.dot(*Wrong.apply(a, b))
    loss.backward()
    torch.optim.SGD([a, b], 1).step()
    assert viz.explain(loss).gradients["b"].tolist() == b.grad.tolist() == [3, 20]


def test_hooks_count_and_run_once(torch):
    w, calls = torch.tensor(3.0, requires_grad=True), []
    w.register_hook(lambda gradient: gradient + 1)
    with cg.watch():
        h = w * 2
        loss = h**2
    h.register_hook(lambda gradient: calls.append(1) or -gradient)
    loss.backward()
    steps = viz.explain(loss)
    assert steps.gradients["w"] == w.grad.item() == -23
    assert "A hook replaces the gradient of h" in steps.text
    assert "−23" in viz.draw(loss).dot
    assert len(calls) == 1


def test_a_network_of_a_watched_loss_counts_hooks(torch, nn):
    layer = nn.Linear(1, 1)
    layer.bias.register_hook(lambda gradient: 731 * gradient)
    with cg.watch():
        loss = layer(torch.ones(1, 1)).sum()
    assert "731" in viz.draw_network(loss).svg


def test_a_modules_backward_hook_counts(torch, nn):
    model, x = nn.Sequential(nn.Linear(2, 2), nn.Tanh()), torch.randn(3, 2)
    model[1].register_full_backward_hook(lambda _, inputs, outputs: (inputs[0] * 5,))
    without_formula(torch, lambda: model(x).sum(), *model.parameters())


@pytest.mark.parametrize("show", [viz.draw, viz.explain, viz.find_nan])
@pytest.mark.parametrize("scale", [1, 1e-12])
def test_gradients_that_are_not_pytorchs_are_refused(torch, show, scale):
    def loss(w):
        h = (w * scale).exp()
        h.grad_fn.register_hook(lambda inputs, _: (inputs[0] * 1.01,))
        return h.sum() / 2

    with pytest.raises(cg.GradientError, match="not PyTorch's.*input of exp"):
        show(loss, torch.ones(2, requires_grad=True))


def test_gradients_that_are_all_rounding_are_not_refused(torch, nn):
    norm, x = nn.Sequential(nn.Linear(4, 9), nn.BatchNorm1d(9)), torch.randn(50, 4)
    scores = (torch.randn(4, 100) + 19 * torch.eye(4, 100)).requires_grad_()
    for loss in (
        lambda: norm(x).sum(),
        lambda: norm(x).softmax(1).sum(),
        lambda: nn.functional.cross_entropy(scores, torch.arange(4)),
    ):
        found = run(loss).gradients
        assert (
            max(np.abs(g).max() for node, g in found.items() if not node.op and g.ndim == 2) < 1e-3
        )


def test_a_freed_graph_is_explained_only_if_pytorch_has_vouched_for_it(torch):
    w = torch.tensor(3.0, requires_grad=True)
    with cg.watch():
        square, other = w**2, w.lgamma()
        (5 * square + 5 * other).backward()
    assert viz.explain(square).gradients["w"] == 6
    with pytest.raises(cg.GradientError, match="explain the tensor before"):
        viz.explain(other)


def test_explaining_before_backward_changes_no_gradient(torch):
    w = torch.tensor([1.0, 2.0], requires_grad=True)
    with cg.watch():
        h = w * 3
        h.retain_grad()
        y = h * h
    assert viz.explain(y, torch.tensor([1.0, 0])).gradients["w"].tolist() == [18, 0]
    assert w.grad is None
    y.sum().backward()
    assert h.grad.tolist() == [6, 12]


@pytest.mark.parametrize("show", [viz.draw, viz.explain, viz.find_nan, viz.plot_gradients])
def test_a_training_step_leaves_no_mark(torch, nn, show):
    if show is viz.plot_gradients:
        pytest.importorskip("matplotlib").use("agg")
    model, x = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Dropout()), torch.randn(4, 2)
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    model[0].bias.grad = torch.ones(3)

    def step():
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        schedule.step()
        model.eval()
        return loss

    def state():
        gradients = [p.grad is None or p.grad.tolist() for p in model.parameters()]
        values = [x.tolist() for x in (*model.state_dict().values(), torch.get_rng_state())]
        return values, gradients, len(optimizer.state), schedule.get_last_lr(), model.training

    before = state()
    show(step)
    assert state() == before


def test_watching_changes_no_result_and_keeps_no_graph(torch, nn):
    model, x = nn.Sequential(nn.Linear(2, 3), nn.Dropout()), torch.randn(4, 2)
    torch.manual_seed(1)
    expected = model(x), torch.rand(1)
    torch.manual_seed(1)
    with cg.watch():
        out = model(x)
        assert out.equal(expected[0]) and torch.rand(1).equal(expected[1])
        out.sum().backward()
        with torch.no_grad():
            assert not model[0].weight[0].zero_().any()
        kept = weakref.ref(viz.running.to_draw([out]).results[0].node.values[-1])
        del out
        gc.collect()
        assert kept() is None


def test_the_users_names_and_modules_are_shown(torch, nn):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.hidden = nn.Linear(2, 2)

        def forward(self, x):
            scale = torch.tensor(2.0, requires_grad=True)
            score = self.hidden(x)
            return (scale * score).sum()

    net, batch = Net(), torch.ones(1, 2)
    assert {"scale", "score", "hidden.weight"} <= set(viz.explain(net, batch).gradients)
    dot = viz.draw(net, batch, depth=1).dot
    assert all(word in dot for word in ("batch", "hidden", "Linear"))
    assert (
        "Linear"
        in viz.draw(nn.Sequential(net.hidden).requires_grad_(False), np.ones(2), depth=1).dot
    )


@pytest.mark.parametrize("show", [viz.draw, viz.explain])
def test_a_bare_loss_gets_both_ways(torch, show):
    with pytest.raises(cg.InputError, match=r"(?s)draw\(model, x\).*watch\(\)"):
        show(torch.ones(2, requires_grad=True).sum())


def test_bfloat16_is_converted_and_complex_numbers_are_refused(torch, nn):
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 1)).bfloat16()
    x = torch.randn(4).bfloat16()
    expected = torch.autograd.grad(model(x), model[0].weight)[0].float()
    steps = viz.explain(model, x)
    np.testing.assert_allclose(steps.gradients["model.0.weight"], expected, atol=2**-7)
    with pytest.raises(cg.DTypeError, match="complex"):
        viz.draw(torch.fft.fft, torch.ones(2))


def test_find_nan_names_the_op_and_the_line(torch):
    def loss(w):
        root = w.sqrt()
        root.sum().backward()

    with cg.watch():
        report = viz.find_nan(loss, torch.tensor([0.0, 1.0], requires_grad=True))
    assert (report.op, report.phase, report.line.text) == ("sqrt", "backward", "root = w.sqrt()")
    report = viz.find_nan(lambda x: (x / x).relu(), torch.zeros(2))
    assert (report.op, report.phase) == ("div", "forward")
    assert not viz.find_nan(torch.nn.Linear(2, 2), torch.ones(2))


def test_summary_takes_a_module_or_a_function(torch, nn):
    body, head = nn.Sequential(nn.LazyLinear(3), nn.BatchNorm1d(3)).double(), nn.Linear(3, 1)
    table = viz.summary(body, (2, 4))
    assert (table.parameters, table.layers[1].shapes, body.training) == (21, [(2, 3)], True)
    table = viz.summary(lambda x: head(body(x).float()), torch.ones(2, 4).double())
    assert [row.name for row in table.layers] == ["body", "body.0", "body.1", "head"]


def test_the_plots_take_pytorchs_objects(torch, nn):
    pytest.importorskip("matplotlib").use("agg")
    model, x, conv = nn.Sequential(nn.Linear(2, 2)), torch.randn(6, 2), nn.Conv2d(1, 2, 3)
    losses = [model(x).square().mean() * k for k in (1, 2)]
    assert viz.plot_losses(losses).lines[0].get_ydata().tolist() == [x.item() for x in losses]
    heights = viz.plot_gradients(lambda: model(x).square().mean()).lines[0].get_ydata()
    losses[0].backward()
    size = torch.cat([p.grad.flatten() for p in model.parameters()]).square().mean().sqrt()
    assert heights.tolist() == pytest.approx([size.item()])
    assert viz.plot_gradients(model).lines[0].get_ydata() == pytest.approx(heights)
    assert viz.plot_decision_boundary(model, x, torch.arange(6) % 2, resolution=5).collections
    assert viz.plot_paths(lambda p: torch.sum(p**2), list(x), resolution=4).lines
    assert np.allclose(viz.plot_filters(conv).images[0].get_array(), conv.weight[0, 0].detach())
    image = torch.randn(1, 5, 5)
    shown = viz.plot_feature_maps(conv, image).images[1].get_array()
    assert np.allclose(shown, conv(image)[1].detach())


def test_pytorch_is_imported_only_by_the_user():
    program = (
        "import sys, chalkgrad as cg\n"
        "with cg.watch(): cg.viz.explain(lambda w: w * w, cg.ones(1, requires_grad=True))\n"
        "assert not {'torch', 'chalkgrad.bridge'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
